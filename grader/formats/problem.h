/* A problem's tests in the grader's own terms. The formats are translated into these and go no further. */
#ifndef GRADER_FORMATS_PROBLEM_H
#define GRADER_FORMATS_PROBLEM_H

#include "common/json.h"

#include <pthread.h>

enum problem_kind {
    PROBLEM_ASSERTS,  /* Python that passes by reaching its end */
    PROBLEM_STDIN,    /* text in, text out */
    PROBLEM_CALLS,    /* a JSON list of arguments in, a JSON value out */
    PROBLEM_EVALPLUS, /* a JSON list of arguments in; the reference solution says what is right */
};

struct problem_test {
    struct mayfly_bytes input, output;
    _Atomic uint64_t accepted; /* EvalPlus: the hash of an answer that was found right, or 0 */
    _Atomic float reference_s; /* EvalPlus: the reference's time, or 0 */
};

struct problem {
    const struct format *format;
    enum problem_kind kind;
    struct mayfly_bytes prompt;      /* what a completion continues */
    struct mayfly_bytes preamble;    /* goes before every sample */
    struct mayfly_bytes entry_point; /* MBPP may have several, with spaces between */

    const char *style; /* of an assert-style test: see mayfly_guest/grade/asserts.py */
    struct mayfly_bytes test;
    struct mayfly_bytes helpers; /* Python that the test may rely on */

    struct problem_test *tests;
    size_t test_count, test_capacity; /* the count is set for assert-style tests too */
    double tolerance;
    struct mayfly_bytes checker;
    bool trim_start;   /* blank lines before the output mean nothing */
    bool apps_values;  /* an expected value may be wrapped in a list, and keys may be integers */
    size_t base_count; /* EvalPlus: the tests after these are the plus tests */
    struct mayfly_bytes task_id, reference;

    /* What is done once for all the samples, such as compiling the test. */
    bool shared;
    pthread_mutex_t lock;
    bool is_prepared;
    struct buffer prepared;

    struct problem_storage *storage;
};

void problem_free(struct problem *problem);

/* ---- For the formats ---- */

struct mayfly_bytes problem_keep(struct problem *problem, struct buffer *text); /* takes the text over */
void problem_add_test(struct problem *problem, struct mayfly_bytes input, struct mayfly_bytes output);
struct mayfly_bytes problem_keep_json(struct problem *problem, yyjson_val *value); /* its text */
yyjson_val *problem_parse(struct problem *problem, struct mayfly_bytes text, const char *name,
                          struct mayfly_error *error);

/* A member of `row` that must be a string. */
bool problem_get_string(yyjson_val *row, const char *key, struct mayfly_bytes *string,
                        struct mayfly_error *error);

/* A member that must be of `type`, or a string that holds such JSON. NULL on failure. */
yyjson_val *problem_get_nested(struct problem *problem, yyjson_val *row, const char *key, yyjson_type type,
                               struct mayfly_error *error);

#define problem_fail(error, ...) (mayfly_fail(error, MAYFLY_ERROR_INVALID, __VA_ARGS__), false)

#endif
