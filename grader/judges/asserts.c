/*
 * Judges by tests that are Python. The host sends a random token with each job, and the guest sends it back
 * only after the last test, so a sample that exits early cannot pass. A sample that shares its VM with the
 * tests can search its memory for the token. Only --strict stops that.
 */
#include "grader/judges/judge.h"
#include "grader/judges/plan.h"
#include "grader/judges/shortcut.h"
#include "grader/judges/strict.h"

#include <ctype.h>
#include <sys/random.h>

/* One run of a plan against the sample. */
struct run {
    const struct plan *plan;
    const struct problem_test *test; /* the case, or NULL if the problem has none */
    size_t index;
    struct mayfly_bytes token;
};

/* Returns whether the plan's tests all passed. */
static bool record_counts(struct grading *grading, const struct run *run, const struct mayfly_result *result,
                          struct plan_counts *counts)
{
    struct outcome *outcome = &grading->outcome;
    size_t case_number = run->test ? run->index + 1 : 0;
    if (!plan_read_counts(result, run->token, counts) || !counts->all_passed) {
        guest_record_failure(outcome, result, case_number ?: counts->first_failed);
        outcome_note_missing(outcome, counts->missing_module);
        return false;
    }
    outcome_note_missing(outcome, counts->missing_module);
    if (counts->missing_module.size)
        outcome_warn(outcome, "some tests were skipped for want of a module");
    /* If the tests do not all skip themselves when there is no answer, the answer has made them. */
    if (counts->total || run->plan->cannot_fail)
        return true;
    outcome_fail(outcome, VERDICT_WRONG_ANSWER, case_number, "every test was skipped");
    return false;
}

static void record(struct grading *grading, const struct run *run, const struct mayfly_result *result)
{
    struct outcome *outcome = &grading->outcome;
    struct plan_counts counts = {0};
    bool passed = record_counts(grading, run, result, &counts);
    if (!run->test) {
        outcome->tests_total = counts.total ?: outcome->tests_total;
        outcome->tests_passed = passed ? outcome->tests_total : counts.passed;
    } else if (passed && plan_output_is_right(grading, run->test, result->output)) {
        outcome->tests_passed++;
    } else if (passed && outcome_fail(outcome, VERDICT_WRONG_ANSWER, run->index + 1,
                                      "wrong answer on test %zu", run->index + 1)) {
        outcome_detail(outcome, DETAIL_EXPECTED, run->test->output);
        outcome_detail(outcome, DETAIL_ACTUAL, result->output);
    }
}

static bool runs_helpers_first(const struct grading *grading)
{
    return grading->lacks_prompt && grading->problem->shares_helpers && grading->problem->helpers.size;
}

static void run_strictly(struct grading *grading, const struct run *run, struct mayfly_pool *pool)
{
    const struct problem *problem = grading->problem;
    struct mayfly_bytes traits = plan_traits(problem), none = bytes_of_string("");
    /* The solution's VM gets the helpers as source, because their compiled form includes the tests. */
    struct strict_job job = {
        .limits = guest_test_limits(grading, run->index),
        .solution =
            GUEST_MESSAGE("grade.serve", traits, runs_helpers_first(grading) ? problem->helpers : none,
                          grading->source, problem->entry_point),
        .tests = GUEST_MESSAGE("grade.judge", run->token, traits, run->plan->compiled,
                               guest_flag(grading->options->fail_fast), problem->entry_point),
        .tests_pool = pool,
        .input = run->test ? run->test->input : none,
    };
    struct strict_end end;
    if (!strict_run(grading, &job, &end))
        return;
    if (end.by_tests)
        record(grading, run, &end.result);
    else
        guest_record_failure(&grading->outcome, &end.result, run->test ? run->index + 1 : 0);
    strict_end_free(&end);
}

static void run_plainly(struct grading *grading, const struct run *run, struct mayfly_pool *pool)
{
    const struct problem *problem = grading->problem;
    struct mayfly_bytes unplanned = run->plan->compiled.size ? bytes_of_string("") : problem->test;
    struct mayfly_job job = {
        .limits = guest_test_limits(grading, run->index),
        .request = GUEST_MESSAGE("grade.test", run->token, plan_traits(problem), run->plan->compiled,
                                 unplanned, guest_flag(grading->options->fail_fast), problem->entry_point,
                                 guest_flag(runs_helpers_first(grading)), grading->source),
        .input = run->test ? run->test->input : bytes_of_string(""),
        .files = problem->files,
        .file_count = problem->file_count,
    };
    struct mayfly_result result;
    if (!guest_run_in(grading, pool, &job, &result))
        return;
    guest_charge(grading, &job.limits, &result);
    record(grading, run, &result);
    mayfly_result_free(&result);
}

static bool is_blank(struct mayfly_bytes text)
{
    const unsigned char *bytes = text.data;
    size_t at = 0;
    while (at < text.size && isspace(bytes[at]))
        at++;
    return at == text.size;
}

static void run_plan(struct grading *grading, struct run run)
{
    uint64_t secret;
    if (getrandom(&secret, sizeof secret, 0) != sizeof secret) {
        outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "the host gives no random bytes");
        return;
    }
    run.token = (struct mayfly_bytes){&secret, sizeof secret};
    struct mayfly_pool *pool = plan_pool(grading, run.plan->needs_pytest);
    if (!pool)
        return;
    /* A case with no script has nothing to keep from the solution, since the host compares its output. */
    if (grading->options->strict && !(run.test && is_blank(run.test->script)))
        run_strictly(grading, &run, pool);
    else
        run_plainly(grading, &run, pool);
}

static void judge_cases(struct grading *grading, const struct plan *plans)
{
    const struct problem *problem = grading->problem;
    struct outcome *outcome = &grading->outcome;
    for (size_t index = 0; index < problem->test_count; index++)
        outcome->tests_free += plans[index].cannot_fail;
    for (size_t index = 0; judge_goes_on(grading, index); index++) {
        run_plan(grading, (struct run){&plans[index], &problem->tests[index], .index = index});
        if (outcome->failed_test == index + 1)
            outcome_detail(outcome, DETAIL_INPUT, problem->tests[index].input);
    }
}

/* A plan would double the time of a small row whose test is its own. */
static bool needs_no_plan(const struct grading *grading)
{
    const struct problem *problem = grading->problem;
    return !problem->shared && !grading->options->strict && problem->shape == TEST_SCRIPT &&
           !problem->helpers.size && shortcut_is_one_assertion_script(problem->test);
}

void judge_asserts(struct grading *grading)
{
    if (needs_no_plan(grading)) {
        static const struct plan none;
        run_plan(grading, (struct run){.plan = &none});
        if (grading->outcome.verdict == VERDICT_SYNTAX_ERROR)
            plans_of(grading); /* finds out whether the syntax error is the test's own */
        return;
    }
    const struct plan *plan = plans_of(grading);
    if (!plan)
        return;
    if (grading->problem->shape == TEST_SCRIPT_PER_CASE) {
        judge_cases(grading, plan);
        return;
    }
    struct outcome *outcome = &grading->outcome;
    outcome->tests_total = plan->tests_total ?: outcome->tests_total;
    run_plan(grading, (struct run){.plan = plan});
    size_t most = outcome->tests_total - !plan->cannot_fail;
    outcome->tests_free = plan->cannot_fail || plan->tests_free > most ? most : plan->tests_free;
}
