/*
 * A problem is one task's tests, in the grader's own terms. A format fills one in from a row, and it says all
 * that the other folders need, so none of them asks which format the row was in.
 */
#ifndef GRADER_FORMATS_PROBLEM_H
#define GRADER_FORMATS_PROBLEM_H

#include "grader/formats/jury_source.h"
#include "grader/formats/misspelt.h"

#include <pthread.h>

#define KNOWN_ANSWERS_MAX 5

enum problem_kind {
    PROBLEM_ASSERTS,    /* The test is source code, which passes by reaching its end. */
    PROBLEM_STDIN,      /* A test gives text on stdin and expects text on stdout. */
    PROBLEM_CALLS,      /* A test gives a JSON list of arguments and expects a JSON value. */
    PROBLEM_REFERENCE,  /* A test gives such arguments and expects what the reference solution returns. */
    PROBLEM_REPOSITORY, /* The answer is a patch, and a command tests it. */
};

/* What the `test` of a PROBLEM_ASSERTS holds. */
enum test_shape {
    TEST_SCRIPT,           /* a script that runs after the solution, as the main module */
    TEST_GUARDED_SCRIPT,   /* a script that runs with no stdin or output, and with os.system and its kin unset
                            */
    TEST_ASSERTION_LIST,   /* a JSON list of Python texts: the setup code, then one for each test */
    TEST_UNITTEST_CLASS,   /* a class named TestCases, whose methods only the guest can count */
    TEST_GIVEN_THE_SOURCE, /* a function test_execution, which takes the solution's text and runs it */
    TEST_SCRIPT_PER_CASE, /* nothing: each of `tests` has a script, which makes one program with the answer */
};

/* The limits of a data set's own harness. Zero means the grader's default. */
struct problem_limits {
    double timeout_s, suite_timeout_s; /* for one test, and for a sample's tests together */
    uint32_t memory_mib, disk_mib;
    uint64_t max_output_bytes;
};

struct problem_test {
    struct mayfly_bytes input, output;
    struct mayfly_bytes function; /* the one to call, if not the entry point */
    struct mayfly_bytes script;   /* these two are for TEST_SCRIPT_PER_CASE */
    bool ignores_output;
    const char *name;             /* or NULL */
    const char *const *arguments; /* for the checker or the interactor, after its own; or NULL */

    /* The judge of a PROBLEM_REFERENCE remembers these for later samples. Each is 0 until it is known. */
    _Atomic uint64_t accepted; /* the hash of an answer that was found right */
    _Atomic float reference_s; /* the CPU time of the reference solution */
};

/* What goes with a test in source, if that turns out not to be Python. */
struct in_source {
    struct mayfly_bytes prompt;
    bool is_inserted;        /* the prompt is the start of the test, and takes whole functions after it */
    yyjson_val *stop_tokens; /* a list of texts at which a completion is cut, or NULL */
};

struct problem {
    enum problem_kind kind;
    yyjson_val *row; /* that it was read from */
    unsigned depth;  /* of the object that is being read, where one holds another */
    struct problem_limits limits;
    struct problem_limits asked; /* the row's own, which win over `limits` */
    const char *language;        /* as the row names it, or NULL */
    const char *image;           /* the one that the row names, or NULL */
    const char *preferred_image; /* has the modules that the format's tests import; NULL if they need none */
    struct mayfly_file *files;   /* written before each test */
    size_t file_count;
    const char *never_strict; /* if the tests cannot be run strictly, what the refusal calls them */
    char warning[MISSPELT_WARNING_BYTES]; /* about a key that is ignored; or empty */

    /* How an answer becomes a program. */
    struct mayfly_bytes preamble;    /* goes before every answer */
    struct mayfly_bytes prompt;      /* goes before an answer that is a completion */
    struct mayfly_bytes entry_point; /* the names that the tests call, with spaces between them */
    bool asks_for_tags;              /* the model was told to put its code between <code> tags */

    /* The data set's own solutions, which are looked for only if they are wanted. */
    bool wants_known_answer;
    struct mayfly_bytes known_answers[KNOWN_ANSWERS_MAX];
    const char *known_answer_languages[KNOWN_ANSWERS_MAX]; /* NULL if the row does not say */
    size_t known_answer_count;
    bool known_answer_continues; /* they continue the prompt */

    /* A PROBLEM_ASSERTS has these, and a `test_count`. */
    enum test_shape shape;
    struct mayfly_bytes test;
    struct mayfly_bytes helpers; /* Python that the test may rely on */
    bool shares_helpers;         /* a solution may rely on them too, even if it leaves out the prompt */
    bool is_only_python;         /* its format is that of a data set in Python */
    struct in_source in_source;

    /* The other kinds have these. */
    struct problem_test *tests;
    size_t test_count, test_capacity;
    bool has_tolerance; /* the row gives one, so the caller's does not apply */
    double tolerance;
    double usual_tolerance; /* the harness's, which applies if neither gives one */
    bool trim_start;        /* blank lines before an output are ignored */
    bool any_case;          /* A equals a in an output */
    bool any_lines;         /* an output is compared as CodeContests does, whatever its lines */
    bool may_expect_bare;   /* an expected string may come without JSON's quotes */
    bool may_wrap_expected; /* an expected value [X] also accepts X */
    bool integer_keys;      /* a first argument that is a dict gets integer keys, if they all read as such */

    /* A PROBLEM_STDIN may have code that judges in place of the comparison, and a Kattis package the rest. */
    struct jury_source checker, interactor;
    const char *const *allowed_languages; /* NULL for all */
    yyjson_val *included;                 /* the files for each language's solutions */
    yyjson_val *scoring;                  /* its groups of tests, if it gives a score */

    /* A PROBLEM_STDIN may name files that a program can use in place of stdin and stdout. */
    const char *input_file, *output_file;
    bool files_are_fallback; /* only a program that has failed without them is given them */

    /* A PROBLEM_REFERENCE has these as well. */
    struct mayfly_bytes reference;
    struct mayfly_bytes task_id; /* picks the guest's special rules for the task, if it has any */
    size_t base_count;           /* this many tests come first and are also scored apart */

    const struct repository *repository; /* of a PROBLEM_REPOSITORY, which also has a `test_count` */

    /* The judges keep here what they make once for all the samples, such as the compiled test. */
    bool shared;          /* it is from a problems file, and not from a row that is also a sample */
    pthread_mutex_t lock; /* a twin has its own of everything from here on */
    bool is_prepared;
    struct buffer prepared;
    bool has_tests_free;
    struct buffer missing_library; /* the language that it was looked for in, a NUL, and any name */
    size_t tests_free;             /* how many tests in source, or of a repository, pass with no answer */
    uint64_t tests_hash;           /* by which the trial of its checker is remembered; 0 until it is known */
    struct problem *twin;

    struct problem_storage *storage;
};

void problem_free(struct problem *problem);

/*
 * What the judges keep is true of one image only. This returns the same problem for a second image, with
 * nothing kept yet. It lasts as long as the first.
 */
struct problem *problem_twin(struct problem *problem);

/* ---- For the formats. What these functions return lasts as long as the problem. ---- */

void problem_add_test(struct problem *problem, struct mayfly_bytes input, struct mayfly_bytes output);
struct mayfly_bytes problem_keep(struct problem *problem, struct buffer *text);    /* leaves `text` empty */
struct mayfly_bytes problem_keep_json(struct problem *problem, yyjson_val *value); /* returns its JSON text */

/* Returns its arguments one after another, with a NUL after them. */
#define PROBLEM_JOIN(problem, ...)                                                                           \
    problem_join(problem, (struct mayfly_bytes[]){__VA_ARGS__},                                              \
                 sizeof((struct mayfly_bytes[]){__VA_ARGS__}) / sizeof(struct mayfly_bytes))
struct mayfly_bytes problem_join(struct problem *problem, const struct mayfly_bytes *parts, size_t count);

/* Parses JSON that was held in the member `name`. Returns NULL on failure. */
yyjson_val *problem_parse(struct problem *problem, struct mayfly_bytes text, const char *name,
                          struct mayfly_error *error);

/* Returns a member that is of `type`, or the JSON of that type in a member that is a string; else NULL. */
yyjson_val *problem_get_nested(struct problem *problem, yyjson_val *row, const char *key, yyjson_type type,
                               struct mayfly_error *error);

/* Returns a member that is an object or the JSON text of one. Any other member counts as absent. */
yyjson_val *problem_get_object(struct problem *problem, yyjson_val *row, const char *key);

/* Fails for a fault in the user's input. */
#define fail_invalid(error, ...) (mayfly_fail(error, MAYFLY_ERROR_INVALID, __VA_ARGS__), false)

#endif
