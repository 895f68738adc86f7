/* A problem's `prepared` holds its plans as an array, and then the compiled tests to which they point. */
#include "grader/judges/plan.h"

#include "grader/judges/compare.h"
#include "grader/judges/plan_cache.h"

#include <string.h>

#define PYTEST_PRELOAD "mayfly_guest.grade.suites.warm_pytest"

/* A "failed" message that counts tests has these fields after the usual six. */
enum {
    FAILED_TOKEN = 6,
    FAILED_COUNTS,
    FAILED_MISSING_MODULE,
    FAILED_FIELDS
};

struct mayfly_bytes plan_traits(const struct problem *problem)
{
    static const char *const traits[] = {
        [TEST_SCRIPT] = "main",
        [TEST_GUARDED_SCRIPT] = "silent guarded joined",
        [TEST_ASSERTION_LIST] = "silent list",
        [TEST_UNITTEST_CLASS] = "silent imported",
        [TEST_GIVEN_THE_SOURCE] = "silent given-source",
        [TEST_SCRIPT_PER_CASE] = "main program",
    };
    return bytes_of_string(traits[problem->shape]);
}

struct mayfly_pool *plan_pool(struct grading *grading, bool needs_pytest)
{
    if (!needs_pytest)
        return grading->pool;
    struct mayfly_error error;
    struct mayfly_pool *pool = mayfly_pool_preloading(grading->pool, PYTEST_PRELOAD, &error);
    if (!pool)
        outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "%s", error.message);
    return pool;
}

bool plan_output_is_right(const struct grading *grading, const struct problem_test *test,
                          struct mayfly_bytes output)
{
    struct comparison how = compare_rule(grading->problem, grading->options);
    return test->ignores_output || compare_text(test->output, output, &how);
}

static bool same_bytes(struct mayfly_bytes first, struct mayfly_bytes second)
{
    return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

/* Reads the numbers of a field that holds up to three, each of up to seven digits. */
static void read_numbers(struct mayfly_bytes field, size_t numbers[3])
{
    const char *text = field.data;
    for (size_t at = 0, number = 0; at < field.size && number < 3; at++) {
        if (text[at] < '0' || text[at] > '9')
            number++;
        else if (numbers[number] < 1000000)
            numbers[number] = numbers[number] * 10 + (text[at] - '0');
    }
}

bool plan_read_counts(const struct mayfly_result *result, struct mayfly_bytes token,
                      struct plan_counts *counts)
{
    size_t numbers[3] = {0};
    const struct mayfly_message *passed = guest_reply(result, "passed", 3);
    if (passed && same_bytes(passed->fields[1], token) && !guest_reply(result, "failed", 1)) {
        read_numbers(passed->fields[2], numbers);
        *counts = (struct plan_counts){.all_passed = true, .passed = numbers[0], .total = numbers[0]};
        if (passed->count > 3)
            counts->missing_module = passed->fields[3];
        return true;
    }
    const struct mayfly_message *failed = guest_reply(result, "failed", FAILED_FIELDS);
    if (!failed || !same_bytes(failed->fields[FAILED_TOKEN], token))
        return false;
    read_numbers(failed->fields[FAILED_COUNTS], numbers);
    size_t total = numbers[1] ?: 1;
    *counts = (struct plan_counts){.passed = numbers[0] < total ? numbers[0] : total - 1,
                                   .total = total,
                                   .first_failed = numbers[2],
                                   .missing_module = failed->fields[FAILED_MISSING_MODULE]};
    return true;
}

/* The run with no answer has a sample's limits, and is the same whichever sample comes first. */
static struct mayfly_limits trial_limits(const struct grading *grading)
{
    return (struct mayfly_limits){.timeout_s = grading->limits.timeout_s,
                                  .wall_timeout_s = grading->limits.wall_timeout_s,
                                  .memory_mib = grading->limits.memory_mib,
                                  .disk_mib = grading->limits.disk_mib,
                                  .max_processes = grading->limits.max_processes,
                                  .seeded = true};
}

/* Only the guest can tell. A right guess saves a job. */
static bool seems_to_need_pytest(struct mayfly_bytes source)
{
    static const char *const signs[] = {"import pytest", "\ndef test_"};
    for (size_t i = 0; source.size && i < sizeof signs / sizeof *signs; i++) {
        if (memmem(source.data, source.size, signs[i], strlen(signs[i])))
            return true;
    }
    return false;
}

/* Runs the job that makes a plan, and again if it asks for pytest or has too little room to compile the test.
 */
static bool run_planning(struct grading *grading, struct mayfly_bytes source, struct mayfly_bytes input,
                         struct mayfly_bytes paths, struct mayfly_result *result)
{
    const struct problem *problem = grading->problem;
    struct mayfly_job job = {
        .limits = trial_limits(grading),
        .request = GUEST_MESSAGE("grade.prepare", plan_traits(problem), source, problem->helpers,
                                 problem->entry_point, paths),
        .input = input,
        .files = problem->files,
        .file_count = problem->file_count,
    };
    for (bool with_pytest = seems_to_need_pytest(source), has_room = false;; mayfly_result_free(result)) {
        struct mayfly_pool *pool = plan_pool(grading, with_pytest);
        if (!pool || !guest_run_in(grading, pool, &job, result))
            return false;
        if (!with_pytest && guest_reply(result, "pytest", 1)) {
            with_pytest = true;
        } else if (!has_room && result->status != MAYFLY_OK && !guest_message(result, "code", 1)) {
            has_room = true;
            job.limits = guest_trusted_limits(grading, 0);
            job.limits.seeded = true;
            job.limits.seed = 0;
        } else {
            return true;
        }
    }
}

/* `test` is a case, or NULL. */
static bool make_plan(struct grading *grading, const struct problem_test *test, struct plan *plan,
                      struct buffer *compiled)
{
    const struct problem *problem = grading->problem;
    struct buffer paths = {0};
    for (size_t i = 0; i < problem->file_count; i++)
        buffer_append(&paths, problem->files[i].path, strlen(problem->files[i].path) + 1);
    struct mayfly_result result;
    bool ran = run_planning(grading, test ? test->script : problem->test,
                            test ? test->input : bytes_of_string(""), buffer_bytes(&paths), &result);
    buffer_free(&paths);
    if (!ran)
        return false;
    const struct mayfly_message *code = guest_message(&result, "code", 3);
    const struct mayfly_message *refusal = guest_reply(&result, "refused", 3);
    bool made = code && !refusal;
    struct plan_counts counts = {0};
    if (made) {
        plan_read_counts(&result, bytes_of_string(""), &counts);
        buffer_append(compiled, code->fields[1].data, code->fields[1].size);
        *plan = (struct plan){
            .compiled.size = code->fields[1].size,
            .needs_pytest = code->fields[2].size > 0,
            .tests_total = counts.total,
            .tests_free = counts.passed,
            .cannot_fail = counts.all_passed && (!test || plan_output_is_right(grading, test, result.output)),
        };
    } else if (!refusal) {
        guest_record_broken(&grading->outcome, &result, "the test");
    } else if (outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "%s", "")) {
        outcome_detail(&grading->outcome, DETAIL_MESSAGE, refusal->fields[1]);
        outcome_detail(&grading->outcome, DETAIL_MISSING_MODULE, refusal->fields[2]);
    }
    mayfly_result_free(&result);
    return made;
}

static bool make_plans(struct grading *grading, size_t count, struct buffer *plans)
{
    const struct problem *problem = grading->problem;
    struct buffer compiled = {0};
    bool made = true;
    for (size_t i = 0; made && i < count; i++) {
        struct plan plan = {0};
        made = make_plan(grading, problem->shape == TEST_SCRIPT_PER_CASE ? &problem->tests[i] : NULL, &plan,
                         &compiled);
        buffer_append(plans, &plan, sizeof plan);
    }
    buffer_append(plans, compiled.data, compiled.size);
    buffer_free(&compiled);
    if (!made)
        buffer_free(plans);
    return made;
}

static bool prepare(struct grading *grading)
{
    struct problem *problem = grading->problem;
    size_t count = problem->shape == TEST_SCRIPT_PER_CASE ? problem->test_count : 1;
    struct plan_key key = plan_cache_key(grading);
    if (!plan_cache_get(&key, &problem->prepared)) {
        if (!make_plans(grading, count, &problem->prepared))
            return false;
        plan_cache_put(&key, buffer_bytes(&problem->prepared));
    }
    struct plan *plans = (struct plan *)problem->prepared.data;
    const char *compiled = (const char *)(plans + count);
    for (size_t i = 0; i < count; compiled += plans[i++].compiled.size)
        plans[i].compiled.data = compiled;
    return true;
}

const struct plan *plans_of(struct grading *grading)
{
    struct problem *problem = grading->problem;
    pthread_mutex_lock(&problem->lock);
    bool is_prepared = problem->is_prepared = problem->is_prepared || prepare(grading);
    pthread_mutex_unlock(&problem->lock);
    return is_prepared ? (const struct plan *)problem->prepared.data : NULL;
}
