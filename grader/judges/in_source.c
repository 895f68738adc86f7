/*
 * Judges by a test that is source in a language other than Python. The `tests` variant of the language's row
 * builds the answer and the test into one program. That program takes a random token out of a file before any
 * of the answer runs, and writes it to another only at the test's end, so a sample that exits early cannot
 * pass. docs/language-tests.md describes the files, and what a sample can still do.
 */
#include "common/fields.h"
#include "grader/formats/source.h"
#include "grader/judges/compiled.h"
#include "grader/judges/judge.h"
#include "grader/judges/libraries.h"
#include "grader/judges/reading.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#define FOLDER "/tmp/mayfly-test/"

/* One test, in the language that it is in. */
struct trial {
    struct language language;
    struct scaffold scaffold;
    bool stands_alone; /* it compiles with no answer */
};

/* Lists the problem's files and the test's own. A program that has been compiled is not given the test. */
static size_t list_files(struct buffer *files, const struct problem *problem, const struct trial *trial,
                         struct mayfly_bytes token)
{
    const struct mayfly_file texts[] = {{FOLDER "test", range_bytes(trial->scaffold.test), 0},
                                        {FOLDER "prompt", range_bytes(trial->scaffold.prompt), 0}};
    buffer_append(files, problem->files, problem->file_count * sizeof *problem->files);
    if (!token.size || !language_get(&trial->language, "compile"))
        buffer_append(files, texts, sizeof texts);
    if (token.size)
        buffer_append(files, &(struct mayfly_file){FOLDER "token", token, 0}, sizeof *texts);
    return files->size / sizeof *texts;
}

/* Finds the line of an output that has one of the row's signs of a failed assertion. */
static bool find_assertion(const struct language *language, struct mayfly_bytes output, struct range *line)
{
    for (struct range rest = range_of(output); rest.start < rest.end;) {
        *line = range_trim(range_take_line(&rest));
        if (reading_has_any(*line, language_get(language, "wrong_answer")))
            return true;
    }
    return false;
}

static void record_failure(struct outcome *outcome, const struct language *language,
                           const struct mayfly_result *result)
{
    struct range line;
    bool has_failed = result->status == MAYFLY_ERROR || result->status == MAYFLY_CRASHED;
    if (!has_failed || !(find_assertion(language, result->error_output, &line) ||
                         find_assertion(language, result->output, &line))) {
        guest_record_failure(outcome, result, 1);
    } else if (outcome_fail(outcome, VERDICT_WRONG_ANSWER, 1, "%s", "")) {
        outcome_detail(outcome, DETAIL_MESSAGE, range_bytes(line));
        outcome_detail(outcome, DETAIL_STDERR, result->error_output);
        outcome_detail(outcome, DETAIL_ACTUAL, result->output);
    }
}

static void run(struct grading *grading, const struct trial *trial, const struct program *program,
                struct buffer *library)
{
    uint64_t secret;
    if (getrandom(&secret, sizeof secret, 0) != sizeof secret) {
        outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "the host gives no random bytes");
        return;
    }
    char token[2 * sizeof secret + 1];
    snprintf(token, sizeof token, "%016" PRIx64, secret);
    SCOPED(buffer_free) struct buffer files = {0};
    struct mayfly_job job = {.limits = guest_test_limits(grading, 0),
                             .file_count =
                                 list_files(&files, grading->problem, trial, bytes_of_string(token)),
                             .fetch_files = (const char *const[]){FOLDER "passed", NULL}};
    job.files = (const struct mayfly_file *)files.data;
    struct mayfly_result result;
    if (!compiled_run(grading, program, grading->pool, &job, &result))
        return;
    guest_charge(grading, &job.limits, &result);
    if (result.status == MAYFLY_OK && result.file_count &&
        bytes_equal_string(source_trimmed(result.files[0].content), token))
        grading->outcome.tests_passed = 1;
    else
        record_failure(&grading->outcome, &trial->language, &result);
    if (result.status == MAYFLY_ERROR)
        libraries_find_missing(&trial->language, result.error_output, library);
    mayfly_result_free(&result);
}

/* `library` gets the name of any that a failure blames. */
static void build_and_run(struct grading *grading, const struct trial *trial, struct buffer *library)
{
    SCOPED(buffer_free) struct buffer files = {0};
    struct program_source source = {.code = grading->source,
                                    .file_count =
                                        list_files(&files, grading->problem, trial, bytes_of_string(""))};
    source.files = (const struct mayfly_file *)files.data;
    struct program program;
    if (compiled_build_sample(grading, &program, "tests", source))
        run(grading, trial, &program, library);
    else if (grading->outcome.verdict == VERDICT_SYNTAX_ERROR)
        libraries_find_missing(&trial->language, program_message(&program), library);
    program_free(&program);
}

/* Runs the test in VMs that have nothing of the sample's, with or without the prompt's imports and helpers.
 */
static struct outcome run_alone(const struct grading *grading, const struct trial *trial, bool has_helpers,
                                struct buffer *library)
{
    struct grading alone = *grading;
    SCOPED(buffer_free) struct buffer helpers = {0};
    if (has_helpers)
        scaffold_append_whole(&helpers, &trial->scaffold, range_of(bytes_of_string("")));
    alone.source = buffer_bytes(&helpers);
    alone.lacks_answer = false;
    alone.spent_s = 0;
    alone.outcome = (struct outcome){0};
    build_and_run(&alone, trial, library);
    return alone.outcome;
}

/* A sample's failure blames a library. The row is invalid only if it lacks one without the sample too. */
static void probe_libraries(struct grading *grading, const struct trial *trial)
{
    struct problem *problem = grading->problem;
    struct buffer *known = &problem->missing_library;
    const char *language = trial->language.name;
    size_t name_offset = strlen(language) + 1;
    pthread_mutex_lock(&problem->lock);
    if (!known->size || strcmp(buffer_data(known), language) != 0) {
        SCOPED(buffer_free) struct buffer library = {0};
        struct outcome alone = run_alone(grading, trial, true, &library);
        buffer_truncate(known, 0);
        if (alone.verdict == VERDICT_GRADER_ERROR) {
            outcome_fail(&grading->outcome, alone.verdict, 0, "%s",
                         buffer_data(&alone.details[DETAIL_MESSAGE]));
        } else {
            buffer_append(known, language, name_offset);
            buffer_append(known, library.data, library.size);
        }
        outcome_free(&alone);
    }
    const char *name = known->size ? buffer_data(known) + name_offset : "";
    /* What is missing may be the very function that the answer must define. */
    if (*name && !range_equals(trial->scaffold.function, (struct range){name, name + strcspn(name, ",")}))
        outcome_fail(
            &grading->outcome, VERDICT_INVALID, 0,
            "the test or its prompt needs a library that the image lacks, or has in another version: %s",
            name);
    pthread_mutex_unlock(&problem->lock);
}

/* Runs the test with no answer. A problem remembers that it needs none, or that it fails as it should. */
static void probe(struct grading *grading, const struct trial *trial)
{
    struct problem *problem = grading->problem;
    pthread_mutex_lock(&problem->lock);
    if (!bytes_equal_string(buffer_bytes(&problem->prepared), trial->language.name)) {
        SCOPED(buffer_free) struct buffer library = {0};
        struct outcome alone = run_alone(grading, trial, !trial->stands_alone, &library);
        enum verdict verdict = alone.verdict;
        const char *message = buffer_data(&alone.details[DETAIL_MESSAGE]);
        if (verdict == VERDICT_GRADER_ERROR) {
            outcome_fail(&grading->outcome, verdict, 0, "%s", message);
        } else if (verdict == VERDICT_SYNTAX_ERROR && trial->stands_alone) {
            outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "the test is not valid %s: %s",
                         trial->language.name, message);
        } else {
            buffer_truncate(&problem->prepared, 0);
            buffer_append_string(&problem->prepared, trial->language.name);
            problem->tests_free = verdict == VERDICT_PASSED;
        }
        outcome_free(&alone);
    }
    grading->outcome.tests_free |= problem->tests_free;
    pthread_mutex_unlock(&problem->lock);
}

static bool can_be_judged(struct grading *grading, const struct trial *trial)
{
    struct outcome *outcome = &grading->outcome;
    const char *name = trial->language.name;
    yyjson_val *starts = language_get(&trial->language, "starts");
    if (!yyjson_is_obj(language_get(grading->language, "tests"))) {
        outcome_fail(outcome, VERDICT_INVALID, 0,
                     "%s can be graded only by tests of stdin, since its row has no \"tests\"", name);
    } else if (!reading_can_start(&trial->scaffold, starts)) {
        outcome_fail(outcome, VERDICT_INVALID, 0, "the test is not %s that Mayfly can start: it has no `%s`",
                     name, yyjson_get_str(yyjson_arr_get_first(starts)) ?: "");
    } else if (grading->options->strict) {
        outcome_fail(outcome, VERDICT_INVALID, 0,
                     "tests in %s cannot be run strictly, since they share the answer's process", name);
        outcome_detail(outcome, DETAIL_ERROR, bytes_of_string(OUTCOME_SHARES_PROCESS));
    }
    return outcome->verdict == VERDICT_PASSED;
}

/* Later errors often follow from the first. Some compilers give its place on the next line. */
static struct range first_error(struct range message)
{
    struct range rest = message, line = {0};
    while (range_size(rest) && !(line.start && range_find(line, "error")))
        line = range_take_line(&rest);
    if (!line.start || !range_find(line, "error"))
        return message;
    return (struct range){line.start, range_size(rest) ? range_take_line(&rest).end : line.end};
}

/* Only a right answer could show whether the fault is the test's, so the verdict stands, with a warning. */
static bool may_be_the_tests_fault(const struct outcome *outcome, const struct trial *trial)
{
    yyjson_val *signs = language_get(&trial->language, "blames_test");
    if (trial->stands_alone) /* its syntax has been tried with no answer */
        return reading_has_any(range_of(buffer_bytes(&outcome->details[DETAIL_STDERR])), signs);
    return outcome->verdict == VERDICT_SYNTAX_ERROR &&
           reading_has_any(first_error(range_of(buffer_bytes(&outcome->details[DETAIL_MESSAGE]))), signs);
}

void judge_in_source(struct grading *grading)
{
    struct trial trial = {*grading->language, .scaffold = scaffold_of(grading->problem, grading->language)};
    trial.language.variant = "tests";
    trial.stands_alone = yyjson_is_true(language_get(&trial.language, "stands_alone"));
    if (!can_be_judged(grading, &trial))
        return;
    struct outcome *outcome = &grading->outcome;
    outcome->tests_free =
        !grading->problem->file_count && !reading_can_fail(&trial.scaffold, &trial.language);
    SCOPED(buffer_free) struct buffer library = {0};
    build_and_run(grading, &trial, &library);

    /* A probe costs a compilation, so it is made only where it could tell something new. */
    if (library.size)
        probe_libraries(grading, &trial);
    if (outcome->verdict == VERDICT_PASSED ? trial.stands_alone || !reading_calls_function(&trial.scaffold)
                                           : trial.stands_alone && outcome->verdict == VERDICT_SYNTAX_ERROR)
        probe(grading, &trial);
    if (verdict_is_judged(outcome->verdict) && (library.size || may_be_the_tests_fault(outcome, &trial)))
        outcome_warn(outcome,
                     "the fault may be the test's or the image's: if no answer passes, run `mayfly check`");
}
