/* Runs a problem's checker. */
#include "grader/judges/checker.h"

#include <math.h>

/* A checker may never end when it is given no output. The tests that it has accepted by then still count. */
#define NO_OUTPUT_TIMEOUT_S 10

/* One VM asks the checker about an empty output for every test. */
static bool count_free_tests(struct grading *grading)
{
    struct problem *problem = grading->problem;
    struct buffer tests = {0};
    buffer_append_byte(&tests, '[');
    for (size_t i = 0; i < problem->test_count; i++) {
        buffer_append_string(&tests, i ? ",[" : "[");
        json_write_string(&tests, problem->tests[i].input, 0);
        buffer_append_byte(&tests, ',');
        json_write_string(&tests, problem->tests[i].output, 0);
        buffer_append_byte(&tests, ']');
    }
    buffer_append_byte(&tests, ']');
    struct mayfly_limits limits = guest_trusted_limits(grading, 0);
    limits.timeout_s = fmin(limits.timeout_s, NO_OUTPUT_TIMEOUT_S);
    struct mayfly_result result;
    bool ran =
        guest_run(grading, &limits,
                  GUEST_MESSAGE("grade.check_no_output", problem->checker, buffer_bytes(&tests)), &result);
    buffer_free(&tests);
    if (!ran)
        return false;
    for (size_t i = 0; i < result.message_count && problem->tests_free < problem->test_count; i++)
        problem->tests_free += mayfly_message_is(&result.messages[i], "accepted");
    mayfly_result_free(&result);
    return true;
}

bool checker_prepare(struct grading *grading)
{
    struct problem *problem = grading->problem;
    if (!guest_prepare(grading, GUEST_MESSAGE("grade.check", problem->checker), "the checker"))
        return false;
    pthread_mutex_lock(&problem->lock);
    bool is_counted = problem->has_tests_free = problem->has_tests_free || count_free_tests(grading);
    grading->outcome.tests_free = problem->tests_free;
    pthread_mutex_unlock(&problem->lock);
    return is_counted;
}

/*
 * If the checker fails on an output, the answer is wrong. An invalid row would let a sample escape its zero.
 */
bool checker_accepts(struct grading *grading, size_t index, struct mayfly_bytes actual)
{
    const struct problem *problem = grading->problem;
    const struct problem_test *test = &problem->tests[index];
    struct mayfly_limits limits = guest_trusted_limits(grading, index);
    struct mayfly_result result;
    if (!guest_run(grading, &limits,
                   GUEST_MESSAGE("grade.check", problem->checker, test->input, test->output, actual),
                   &result))
        return false;
    bool accepted = guest_reply(&result, "accepted", 1);
    if (!accepted && !guest_reply(&result, "rejected", 1)) {
        grading->spent_s += result.usage.cpu_ms / 1000;
        struct outcome cause = {0};
        guest_record_failure(&cause, &result, 0);
        outcome_fail(&grading->outcome, VERDICT_WRONG_ANSWER, index + 1,
                     "the checker failed on the output: %s", cause.details[DETAIL_MESSAGE].data ?: "");
        outcome_note_missing(&grading->outcome, buffer_bytes(&cause.missing_module));
        outcome_free(&cause);
    }
    mayfly_result_free(&result);
    return accepted;
}
