/* Chooses a sample's limits and its judge, and holds the steps that the judges share. */
#include "grader/judges/judge.h"

#include "grader/judges/modules.h"

#include <math.h>

#define DEFAULT_TIMEOUT_S 6

/* For a test in another language, which is not optimised and may need a JVM. The time is MultiPL-E's. */
#define IN_SOURCE_TIMEOUT_S 15
#define IN_SOURCE_MEMORY_MIB 1024

/* Returns the lower of two limits, where zero is one that was not given. */
static double lower(double first, double second)
{
    return first > 0 && second > 0 ? fmin(first, second) : fmax(first, second);
}

static void choose_limits(struct grading *grading)
{
    const struct grade_options *options = grading->options;
    const struct problem_limits *own = &grading->problem->limits, *asked = &grading->problem->asked;
    struct mayfly_limits *limits = &grading->limits;
    *limits = options->limits;
    bool is_in_source = grading->language && grading->problem->kind == PROBLEM_ASSERTS;
    double usual_s = is_in_source ? IN_SOURCE_TIMEOUT_S : DEFAULT_TIMEOUT_S;
    double usual_mib = is_in_source ? IN_SOURCE_MEMORY_MIB : MAYFLY_DEFAULT_MEMORY_MIB;
    double timeout_s = lower(asked->timeout_s, limits->timeout_s) ?: own->timeout_s ?: usual_s;
    double memory_mib = lower(asked->memory_mib, limits->memory_mib) ?: own->memory_mib ?: usual_mib;
    limits->timeout_s = lower(timeout_s, options->max_timeout_s);
    limits->memory_mib = lower(memory_mib, options->max_memory_mib);
    limits->disk_mib = fmin(lower(asked->disk_mib, limits->disk_mib), options->max_disk_mib);
    limits->max_output_bytes = limits->max_output_bytes ?: own->max_output_bytes;
    grading->budget_s = options->sample_timeout_s > 0 ? options->sample_timeout_s : own->suite_timeout_s;
}

void judge(struct grading *grading, uint64_t row_index, size_t entry)
{
    const struct problem *problem = grading->problem;
    if (grading->options->strict && problem->never_strict) {
        outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "%s tests cannot be run strictly",
                     problem->never_strict);
        return;
    }
    choose_limits(grading);
    grading->limits.seed = guest_mix_seed(guest_mix_seed(grading->limits.seed, row_index), entry);
    grading->outcome.tests_total = problem->test_count;
    if (grading->language && problem->kind == PROBLEM_ASSERTS)
        judge_in_source(grading);
    else if (problem->kind == PROBLEM_ASSERTS)
        judge_asserts(grading);
    else if (problem->kind == PROBLEM_REFERENCE)
        judge_reference(grading);
    else if (problem->kind == PROBLEM_REPOSITORY)
        judge_repository(grading);
    else
        judge_contest(grading);

    struct outcome *outcome = &grading->outcome;
    if (outcome->tests_free && verdict_is_judged(outcome->verdict))
        outcome_warn(outcome, outcome->tests_free < outcome->tests_total
                                  ? "some tests cannot fail: they need no answer, or ignore their checks"
                                  : "the tests cannot fail: they need no answer, or ignore their checks");
}

bool judge_goes_on(struct grading *grading, size_t test)
{
    enum verdict verdict = grading->outcome.verdict;
    if (test == grading->problem->test_count || !verdict_is_judged(verdict))
        return false;
    if (verdict != VERDICT_PASSED && grading->options->fail_fast)
        return false;
    if (verdict != VERDICT_PASSED && grading->options->stops_for_data &&
        modules_in_data(buffer_bytes(&grading->outcome.missing_module)))
        return false;
    if (grading->budget_s <= 0 || grading->spent_s < grading->budget_s)
        return true;
    outcome_fail(&grading->outcome, VERDICT_TIMEOUT, test + 1, "the sample's time limit was passed");
    return false;
}

bool judge_compile(struct grading *grading, const char *kind, struct buffer *compiled)
{
    if (grading->problem->test_count == 1)
        return true;
    struct mayfly_limits limits = guest_test_limits(grading, 0);
    limits.max_output_bytes = 0; /* the compiled code must not count as the sample's output */
    struct mayfly_result result;
    if (!guest_run(grading, &limits, GUEST_MESSAGE("grade.compile", grading->source, bytes_of_string(kind)),
                   &result))
        return false;
    guest_charge(grading, &limits, &result);
    const struct mayfly_message *reply = guest_reply(&result, "code", 2);
    if (reply)
        buffer_append(compiled, reply->fields[1].data, reply->fields[1].size);
    else
        guest_record_failure(&grading->outcome, &result, 1);
    mayfly_result_free(&result);
    return reply != NULL;
}

bool judge_ask(struct grading *grading, struct mayfly_message request, struct buffer *text,
               struct mayfly_error *error)
{
    struct mayfly_limits limits = guest_trusted_limits(grading, 0);
    struct mayfly_result result;
    if (guest_run(grading, &limits, request, &result)) {
        const struct mayfly_message *reply = guest_reply(&result, "text", 2);
        if (reply)
            buffer_append(text, reply->fields[1].data, reply->fields[1].size);
        else
            guest_record_failure(&grading->outcome, &result, 0);
        mayfly_result_free(&result);
    }
    bool replied = grading->outcome.verdict == VERDICT_PASSED;
    if (!replied)
        mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s",
                    buffer_data(&grading->outcome.details[DETAIL_MESSAGE]));
    outcome_free(&grading->outcome);
    return replied;
}
