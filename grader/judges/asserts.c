/*
 * Judges by tests that are Python and run in the sample's VM. The host sends a random token with each job,
 * and the guest sends it back only at the end of the test, so a sample that exits early cannot pass. A sample
 * that searches its VM's memory can find the token. Only --strict stops that.
 */
#include "grader/judges/judge.h"
#include "grader/judges/strict.h"

#include <ctype.h>
#include <string.h>
#include <sys/random.h>

#define COUNT_DIGITS_MAX 7

static struct mayfly_bytes test_style(const struct problem *problem)
{
    static const char *const styles[] = {
        [TEST_SCRIPT] = "script",           [TEST_GUARDED_SCRIPT] = "humaneval",
        [TEST_ASSERTION_LIST] = "mbpp",     [TEST_UNITTEST_CLASS] = "unittest",
        [TEST_GIVEN_THE_SOURCE] = "ds1000",
    };
    return bytes_of_string(styles[problem->shape]);
}

static bool same_bytes(struct mayfly_bytes first, struct mayfly_bytes second)
{
    return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

static size_t read_count(struct mayfly_bytes field)
{
    const unsigned char *digits = field.data;
    size_t count = 0;
    for (size_t i = 0; i < field.size && i < COUNT_DIGITS_MAX && isdigit(digits[i]); i++)
        count = count * 10 + (digits[i] - '0');
    return count;
}

static void read_total(struct grading *grading, struct mayfly_bytes field)
{
    if (grading->problem->shape == TEST_UNITTEST_CLASS && read_count(field))
        grading->outcome.tests_total = read_count(field);
}

static void record(struct grading *grading, const struct mayfly_result *result, struct mayfly_bytes token)
{
    struct outcome *outcome = &grading->outcome;
    const struct mayfly_message *passed = guest_reply(result, "passed", 3);
    if (passed && same_bytes(passed->fields[1], token) && !guest_reply(result, "failed", 1)) {
        read_total(grading, passed->fields[2]);
        outcome->tests_passed = outcome->tests_total;
        return;
    }
    guest_record_failure(outcome, result, 0);
    const struct mayfly_message *counted = guest_reply(result, "failed", 9);
    if (counted && same_bytes(counted->fields[6], token)) {
        read_total(grading, counted->fields[8]);
        size_t count = read_count(counted->fields[7]);
        outcome->tests_passed = count < outcome->tests_total ? count : outcome->tests_total - 1;
    }
}

static bool prepare(struct grading *grading)
{
    const struct problem *problem = grading->problem;
    struct mayfly_message request =
        GUEST_MESSAGE("grade.prepare", test_style(problem), problem->test, problem->helpers);
    return guest_prepare(grading, request, "the test");
}

static void judge_strictly(struct grading *grading, struct mayfly_bytes token,
                           struct mayfly_bytes whole_entry)
{
    const struct problem *problem = grading->problem;
    struct mayfly_bytes style = test_style(problem);
    /* The solution's VM gets the helpers as source, because their compiled form includes the tests. */
    struct mayfly_bytes helpers = whole_entry.size ? problem->helpers : bytes_of_string("");
    struct strict_job job = {
        .limits = guest_test_limits(grading, 0),
        .solution =
            GUEST_MESSAGE("grade.serve", style, helpers, grading->source, whole_entry, problem->entry_point),
        .tests = GUEST_MESSAGE("grade.judge", token, style, problem->test, buffer_bytes(&problem->prepared),
                               problem->entry_point),
    };
    struct strict_end end;
    if (!strict_run(grading, &job, &end))
        return;
    if (end.by_tests)
        record(grading, &end.result, token);
    else
        guest_record_failure(&grading->outcome, &end.result, 0);
    strict_end_free(&end);
}

void judge_asserts(struct grading *grading)
{
    const struct problem *problem = grading->problem;
    uint64_t secret;
    if (getrandom(&secret, sizeof secret, 0) != sizeof secret) {
        outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "the host gives no random bytes");
        return;
    }
    struct mayfly_bytes token = {&secret, sizeof secret};
    bool needs_helpers = grading->lacks_prompt && problem->shares_helpers && problem->helpers.size;
    struct mayfly_bytes whole_entry = needs_helpers ? problem->entry_point : bytes_of_string("");

    bool ahead = problem->shared || needs_helpers || grading->options->strict;
    if (ahead && !prepare(grading))
        return;
    if (grading->options->strict) {
        judge_strictly(grading, token, whole_entry);
        return;
    }
    struct mayfly_limits limits = guest_test_limits(grading, 0);
    struct mayfly_message request =
        GUEST_MESSAGE("grade.test", token, test_style(problem), problem->test,
                      buffer_bytes(&problem->prepared), grading->source, whole_entry);
    struct mayfly_result result;
    if (!guest_run(grading, &limits, request, &result))
        return;
    guest_charge(grading, &limits, &result);
    record(grading, &result, token);
    mayfly_result_free(&result);
    if (!ahead && grading->outcome.verdict == VERDICT_SYNTAX_ERROR)
        prepare(grading); /* finds out whether the syntax error is the test's own */
}
