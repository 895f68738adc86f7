/*
 * Judges by tests of stdin and stdout, or by calls. Each runs in a clean VM that never sees what is expected.
 */
#include "grader/formats/source.h"
#include "grader/judges/checker.h"
#include "grader/judges/compare.h"
#include "grader/judges/compiled.h"
#include "grader/judges/judge.h"

/* A larger input goes on the job's own stdin, since the guest keeps a message for as long as the job runs. */
#define INPUT_IN_MESSAGE_MAX (1 << 20)

/* A sample, ready to run. One of the two is used. */
struct entrant {
    struct buffer bytecode;
    struct program program;
};

static bool is_right(struct grading *grading, size_t index, struct mayfly_bytes actual)
{
    const struct problem *problem = grading->problem;
    struct comparison how = compare_rule(problem, grading->options);
    if (problem->kind == PROBLEM_CALLS)
        return compare_values(problem->tests[index].output, actual, &how);
    if (problem->checker.size)
        return checker_accepts(grading, index, actual);
    return compare_text(problem->tests[index].output, actual, &how);
}

/* Returns false if the job ended without an answer. */
static bool find_answer(const struct problem *problem, const struct mayfly_result *result,
                        struct mayfly_bytes *answer)
{
    if (problem->kind == PROBLEM_STDIN) {
        *answer = result->output;
        return result->status == MAYFLY_OK && !guest_reply(result, "failed", 1);
    }
    const struct mayfly_message *reply = guest_reply(result, "value", 2);
    *answer = reply ? reply->fields[1] : bytes_of_string("");
    return reply != NULL;
}

static bool streams_input(const struct grading *grading, size_t index)
{
    const struct problem *problem = grading->problem;
    return grading->language ||
           (problem->kind == PROBLEM_STDIN && problem->tests[index].input.size > INPUT_IN_MESSAGE_MAX);
}

/* The guest keeps the input in this many files. They get room of their own, as on a judge's disk. */
static struct mayfly_job make_job(const struct grading *grading, size_t index, size_t input_copies)
{
    const struct problem *problem = grading->problem;
    struct mayfly_job job = {.limits = guest_test_limits(grading, index),
                             .files = problem->files,
                             .file_count = problem->file_count};
    if (streams_input(grading, index)) {
        job.input = problem->tests[index].input;
        uint32_t ceiling_mib = grading->options->max_memory_mib ?: MAYFLY_MEMORY_MIB_MAX;
        size_t mib = mayfly_limits_complete(job.limits).memory_mib + (input_copies * job.input.size >> 20);
        job.limits.memory_mib = mib < ceiling_mib ? mib : ceiling_mib;
    }
    return job;
}

static bool run_job(struct grading *grading, size_t index, const struct entrant *entrant,
                    struct mayfly_job job, struct mayfly_result *result)
{
    if (grading->language)
        return compiled_run(grading, &entrant->program, grading->pool, &job, result);
    const struct problem *problem = grading->problem;
    const struct problem_test *test = &problem->tests[index];
    struct mayfly_bytes compiled = buffer_bytes(&entrant->bytecode);
    struct mayfly_bytes function = test->function.size ? test->function : problem->entry_point;
    struct mayfly_bytes input = streams_input(grading, index) ? bytes_of_string("") : test->input;
    job.request = problem->kind == PROBLEM_STDIN
                      ? GUEST_MESSAGE("grade.stdin", grading->source, compiled, input)
                      : GUEST_MESSAGE("grade.call", grading->source, compiled, function, test->input,
                                      guest_flag(problem->integer_keys));
    return guest_run_job(grading, &job, result);
}

/* Runs a program that may use the problem's two files. If it writes the second, that becomes its output. */
static bool run_with_files(struct grading *grading, size_t index, const struct entrant *entrant,
                           struct mayfly_result *result)
{
    const struct problem *problem = grading->problem;
    struct buffer files = {0};
    buffer_append(&files, problem->files, problem->file_count * sizeof *problem->files);
    struct mayfly_file input = {.path = problem->input_file, .content = problem->tests[index].input};
    if (input.path)
        buffer_append(&files, &input, sizeof input);
    struct mayfly_job job = make_job(grading, index, input.path ? 2 : 1);
    job.files = (const struct mayfly_file *)files.data;
    job.file_count = files.size / sizeof input;
    job.fetch_files = (const char *const[]){problem->output_file, NULL};
    bool ran = run_job(grading, index, entrant, job, result);
    buffer_free(&files);
    if (!ran)
        return false;
    guest_charge(grading, &job.limits, result);
    if (result->file_count || problem->files_are_fallback)
        result->output = result->file_count ? result->files[0].content : bytes_of_string("");
    if (result->output.size > mayfly_limits_complete(job.limits).max_output_bytes)
        result->status = MAYFLY_OUTPUT_LIMIT;
    return true;
}

/* A program that names no text file would only fail again, and most failing programs name none. */
static bool may_have_wanted_files(const struct grading *grading, const struct mayfly_result *result)
{
    bool raised = result->status == MAYFLY_ERROR || guest_reply(result, "failed", 1);
    return grading->problem->kind == PROBLEM_STDIN && grading->problem->files_are_fallback && raised &&
           source_contains(grading->source, ".txt");
}

static bool run_sample(struct grading *grading, size_t index, const struct entrant *entrant,
                       struct mayfly_result *result)
{
    const struct problem *problem = grading->problem;
    if ((problem->input_file || problem->output_file) && !problem->files_are_fallback)
        return run_with_files(grading, index, entrant, result);
    struct mayfly_job job = make_job(grading, index, 1);
    if (!run_job(grading, index, entrant, job, result))
        return false;
    guest_charge(grading, &job.limits, result);
    if (!may_have_wanted_files(grading, result))
        return true;
    mayfly_result_free(result);
    return run_with_files(grading, index, entrant, result);
}

static void run_test(struct grading *grading, size_t index, const struct entrant *entrant)
{
    const struct problem *problem = grading->problem;
    const struct problem_test *test = &problem->tests[index];
    struct outcome *outcome = &grading->outcome;
    struct mayfly_result result;
    if (!run_sample(grading, index, entrant, &result))
        return;

    struct mayfly_bytes answer;
    if (!find_answer(problem, &result, &answer))
        guest_record_failure(outcome, &result, index + 1);
    else if (is_right(grading, index, answer))
        outcome->tests_passed++;
    else
        outcome_fail(outcome, VERDICT_WRONG_ANSWER, index + 1, "wrong answer on test %zu", index + 1);

    if (outcome->failed_test == index + 1) {
        outcome_detail(outcome, DETAIL_INPUT, test->input);
        outcome_detail(outcome, DETAIL_EXPECTED, test->output);
        outcome_detail(outcome, DETAIL_ACTUAL, answer);
    }
    mayfly_result_free(&result);
}

/* A program that prints nothing passes each test that expects nothing. */
static size_t count_free_tests(const struct problem *problem)
{
    size_t count = 0;
    for (size_t i = 0; problem->kind == PROBLEM_STDIN && i < problem->test_count; i++)
        count += source_trimmed(problem->tests[i].output).size == 0;
    return count;
}

void judge_contest(struct grading *grading)
{
    const struct problem *problem = grading->problem;
    if (!problem->checker.size)
        grading->outcome.tests_free = count_free_tests(problem);
    else if (!checker_prepare(grading))
        return;
    struct entrant entrant = {0};
    if (grading->language
            ? compiled_build_sample(grading, &entrant.program, "contest",
                                    (struct program_source){.code = grading->source})
            : judge_compile(grading, problem->kind == PROBLEM_STDIN ? "stdin" : "call", &entrant.bytecode)) {
        for (size_t index = 0; judge_goes_on(grading, index); index++)
            run_test(grading, index, &entrant);
    }
    buffer_free(&entrant.bytecode);
    program_free(&entrant.program);
}
