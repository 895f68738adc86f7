/*
 * Judges against a reference solution, as EvalPlus does. The sample's VM gives an answer, and a second VM
 * runs the reference and compares the two. The expected values are never kept, since they come to gigabytes.
 * The hash of an answer that was found right is kept, so most samples after the first need no second VM.
 */
#include "grader/judges/judge.h"

#include "common/hash.h"

#include <math.h>
#include <stdio.h>

#define REFERENCE_TIME_FACTOR 4
/* the lowest bit of a test's `accepted` says that the reference gave floats */
#define EXPECTS_FLOATS UINT64_C(1)

struct suite {
    struct grading *grading;
    struct mayfly_bytes compiled;
    bool after_floats; /* an earlier test expected floats, so the harness would now allow a tolerance */
};

/*
 * Has a second VM compare the answer with the reference's. If the answer is empty, it only runs the
 * reference.
 */
static bool run_judge(struct suite *suite, size_t index, struct mayfly_bytes answer,
                      struct mayfly_result *result)
{
    struct grading *grading = suite->grading;
    const struct problem *problem = grading->problem;
    char atol[32];
    snprintf(atol, sizeof atol, "%.17g",
             problem->has_tolerance ? problem->tolerance : grading->options->tolerance);
    struct mayfly_limits limits = guest_trusted_limits(grading, index);
    struct mayfly_message request =
        GUEST_MESSAGE("grade.plus_judge", problem->reference, buffer_bytes(&problem->prepared),
                      problem->task_id, problem->entry_point, problem->tests[index].input,
                      bytes_of_string(atol), guest_flag(suite->after_floats), answer);
    return guest_run(grading, &limits, request, result);
}

/* Times the reference alone, unless that was done before. Returns 0 if the row cannot be graded. */
static double reference_time_s(struct suite *suite, size_t index)
{
    struct problem_test *test = &suite->grading->problem->tests[index];
    struct mayfly_result result;
    if (test->reference_s == 0 && run_judge(suite, index, bytes_of_string(""), &result)) {
        if (guest_reply(&result, "accepted", 2))
            test->reference_s = fmax(result.usage.cpu_ms / 1000, 1e-6);
        else
            guest_record_broken(&suite->grading->outcome, &result, "the reference solution");
        mayfly_result_free(&result);
    }
    return test->reference_s;
}

static bool is_right(struct suite *suite, size_t index, struct mayfly_bytes answer)
{
    struct outcome *outcome = &suite->grading->outcome;
    struct problem_test *test = &suite->grading->problem->tests[index];
    uint64_t hash = hash64(answer.data, answer.size, suite->after_floats) & ~EXPECTS_FLOATS;
    uint64_t known = test->accepted;
    if (known && (known & ~EXPECTS_FLOATS) == hash) {
        suite->after_floats |= known & EXPECTS_FLOATS;
        return true;
    }

    struct mayfly_result result;
    if (!run_judge(suite, index, answer, &result))
        return false;
    const struct mayfly_message *accepted = guest_reply(&result, "accepted", 2);
    const struct mayfly_message *rejected = guest_reply(&result, "rejected", 4);
    if (accepted) {
        test->accepted = hash | (accepted->fields[1].size ? EXPECTS_FLOATS : 0);
        suite->after_floats |= accepted->fields[1].size > 0;
    } else if (rejected) {
        suite->after_floats |= rejected->fields[1].size > 0;
        if (outcome_fail(outcome, VERDICT_WRONG_ANSWER, index + 1, "wrong answer on test %zu", index + 1)) {
            outcome_detail(outcome, DETAIL_EXPECTED, rejected->fields[2]);
            outcome_detail(outcome, DETAIL_ACTUAL, rejected->fields[3]);
        }
    } else if (reference_time_s(suite, index) > 0) { /* the reference runs, so the answer was the trouble */
        suite->grading->spent_s += result.usage.cpu_ms / 1000;
        outcome_fail(outcome, VERDICT_WRONG_ANSWER, index + 1, "the answer to test %zu cannot be compared",
                     index + 1);
        struct outcome cause = {0};
        guest_record_failure(&cause, &result, 0);
        outcome_note_missing(outcome, buffer_bytes(&cause.missing_module));
        outcome_free(&cause);
    }
    mayfly_result_free(&result);
    return accepted != NULL;
}

/* A test may take four times as long as the reference does. The reference is timed only after a timeout. */
static bool run_sample(struct suite *suite, size_t index, struct mayfly_result *result)
{
    struct grading *grading = suite->grading;
    const struct problem *problem = grading->problem;
    struct mayfly_limits limits = guest_test_limits(grading, index);
    struct mayfly_message request =
        GUEST_MESSAGE("grade.plus_call", grading->source, suite->compiled, problem->task_id,
                      problem->entry_point, problem->tests[index].input);
    if (!guest_run(grading, &limits, request, result))
        return false;
    if (result->status == MAYFLY_TIMEOUT && grading->options->limits.timeout_s <= 0 &&
        problem->asked.timeout_s <= 0) {
        double longer_s = fmin(REFERENCE_TIME_FACTOR * reference_time_s(suite, index),
                               grading->budget_s - grading->spent_s);
        if (grading->options->max_timeout_s > 0)
            longer_s = fmin(longer_s, grading->options->max_timeout_s);
        if (longer_s > limits.timeout_s) {
            limits.timeout_s = longer_s;
            mayfly_result_free(result);
            if (!guest_run(grading, &limits, request, result))
                return false;
        }
    }
    guest_charge(grading, &limits, result);
    return true;
}

static void run_test(struct suite *suite, size_t index)
{
    struct outcome *outcome = &suite->grading->outcome;
    struct mayfly_result result;
    if (!run_sample(suite, index, &result))
        return;
    const struct mayfly_message *reply = guest_reply(&result, "value", 2);
    if (!reply || !reply->fields[1].size) /* An empty answer is refused, because run_judge would accept it. */
        guest_record_failure(outcome, &result, index + 1);
    else if (is_right(suite, index, reply->fields[1]))
        outcome->tests_passed++;
    if (outcome->failed_test == index + 1)
        outcome_detail(outcome, DETAIL_INPUT, suite->grading->problem->tests[index].input);
    mayfly_result_free(&result);
}

void judge_reference(struct grading *grading)
{
    const struct problem *problem = grading->problem;
    struct outcome *outcome = &grading->outcome;
    outcome->has_base = true;
    struct mayfly_message request =
        GUEST_MESSAGE("grade.compile", problem->reference, bytes_of_string("evalplus"));
    struct buffer compiled = {0};
    if (guest_prepare(grading, request, "the reference solution") &&
        judge_compile(grading, "evalplus", &compiled)) {
        struct suite suite = {.grading = grading, .compiled = buffer_bytes(&compiled)};
        for (size_t index = 0; judge_goes_on(grading, index); index++) {
            if (index == problem->base_count) { /* the harness starts afresh for the tests after the base */
                suite.after_floats = false;
                if (grading->options->sample_timeout_s <= 0)
                    grading->spent_s = 0;
            }
            run_test(&suite, index);
        }
        outcome->base_passed =
            outcome->verdict == VERDICT_PASSED || outcome->failed_test > problem->base_count;
    }
    buffer_free(&compiled);
}
