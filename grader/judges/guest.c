/* Runs jobs, repeats them after Mayfly's own faults, and turns the way that a job ended into a verdict. */
#include "grader/judges/guest.h"

#include "common/hash.h"

#include <math.h>
#include <unistd.h>

#define TRUSTED_TIMEOUT_S 60
#define TRUSTED_MEMORY_MIB 1024

/* A "failed" message has its name, a verdict, an exception, a message, a traceback and a missing module. */
#define FAILED_FIELDS 6

uint64_t guest_mix_seed(uint64_t seed, uint64_t position)
{
    return hash64(&position, sizeof position, seed);
}

struct mayfly_limits guest_test_limits(const struct grading *grading, size_t test)
{
    struct mayfly_limits limits = grading->limits;
    limits.seed = guest_mix_seed(limits.seed, test);
    if (grading->budget_s > 0)
        limits.timeout_s = fmax(fmin(limits.timeout_s, grading->budget_s - grading->spent_s), 0.001);
    return limits;
}

struct mayfly_limits guest_trusted_limits(const struct grading *grading, size_t test)
{
    struct mayfly_limits limits = {.seeded = grading->limits.seeded,
                                   .seed = guest_mix_seed(grading->limits.seed, ~test),
                                   .timeout_s = fmax(grading->limits.timeout_s, TRUSTED_TIMEOUT_S),
                                   .memory_mib = fmax(grading->limits.memory_mib, TRUSTED_MEMORY_MIB),
                                   .disk_mib = grading->limits.disk_mib,
                                   .max_processes = grading->limits.max_processes};
    const struct grade_options *options = grading->options;
    if (options->max_timeout_s > 0)
        limits.timeout_s = fmin(limits.timeout_s, options->max_timeout_s);
    if (options->max_memory_mib)
        limits.memory_mib = fmin(limits.memory_mib, options->max_memory_mib);
    return limits;
}

void guest_wait_to_retry(unsigned attempt)
{
    if (attempt > 1) /* the host may be short of something that another job will give back */
        usleep(10000 << attempt);
}

bool guest_run(struct grading *grading, const struct mayfly_limits *limits, struct mayfly_message request,
               struct mayfly_result *result)
{
    struct mayfly_job job = {.limits = *limits,
                             .request = request,
                             .files = grading->problem->files,
                             .file_count = grading->problem->file_count};
    return guest_run_job(grading, &job, result);
}

bool guest_run_job(struct grading *grading, const struct mayfly_job *job, struct mayfly_result *result)
{
    return guest_run_in(grading, grading->pool, job, result);
}

struct run {
    struct mayfly_pool *pool;
    const struct mayfly_job *job;
};

static bool run_once(void *context, struct mayfly_result *result, struct mayfly_error *error)
{
    const struct run *run = context;
    return mayfly_run(run->pool, run->job, result, error);
}

bool guest_run_in(struct grading *grading, struct mayfly_pool *pool, const struct mayfly_job *job,
                  struct mayfly_result *result)
{
    return guest_persist(grading, run_once, &(struct run){pool, job}, result);
}

bool guest_persist(struct grading *grading,
                   bool (*attempt)(void *context, struct mayfly_result *result, struct mayfly_error *error),
                   void *context, struct mayfly_result *result)
{
    struct mayfly_error error;
    for (unsigned number = 0; number < GUEST_ATTEMPTS; number++) {
        guest_wait_to_retry(number);
        if (!attempt(context, result, &error))
            continue;
        if (result->status != MAYFLY_INTERNAL_ERROR)
            return true;
        mayfly_fail(&error, MAYFLY_ERROR_INTERNAL, "%s", result->detail);
        mayfly_result_free(result);
    }
    outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "%s", error.message);
    return false;
}

void guest_charge(struct grading *grading, const struct mayfly_limits *limits,
                  const struct mayfly_result *result)
{
    grading->outcome.cpu_ms += result->usage.cpu_ms;
    /* A test that slept through its limit has used the budget too. */
    grading->spent_s +=
        fmax(result->usage.cpu_ms / 1000, result->status == MAYFLY_TIMEOUT ? limits->timeout_s : 0);
}

const struct mayfly_message *guest_message(const struct mayfly_result *result, const char *name, size_t count)
{
    for (size_t i = 0; i < result->message_count; i++) {
        if (result->messages[i].count >= count && mayfly_message_is(&result->messages[i], name))
            return &result->messages[i];
    }
    return NULL;
}

const struct mayfly_message *guest_reply(const struct mayfly_result *result, const char *name, size_t count)
{
    return result->status == MAYFLY_OK ? guest_message(result, name, count) : NULL;
}

static bool record_message(struct outcome *outcome, const struct mayfly_message *failed, size_t test)
{
    outcome_note_missing(outcome, failed->fields[5]);
    enum verdict verdict = verdict_named(failed->fields[1]);
    if (verdict != VERDICT_WRONG_ANSWER && verdict != VERDICT_SYNTAX_ERROR && verdict != VERDICT_MEMORY_LIMIT)
        verdict = VERDICT_RUNTIME_ERROR;
    if (!outcome_fail(outcome, verdict, test, "%s", ""))
        return false;
    outcome_detail(outcome, DETAIL_ERROR, failed->fields[2]);
    outcome_detail(outcome, DETAIL_MESSAGE, failed->fields[3]);
    outcome_detail(outcome, DETAIL_TRACEBACK, failed->fields[4]);
    outcome_detail(outcome, DETAIL_MISSING_MODULE, failed->fields[5]);
    return true;
}

static bool record_status(struct outcome *outcome, const struct mayfly_result *result, size_t test)
{
    switch (result->status) {
    case MAYFLY_TIMEOUT:
        return outcome_fail(outcome, VERDICT_TIMEOUT, test, "the time limit was passed");
    case MAYFLY_MEMORY_LIMIT:
        return outcome_fail(outcome, VERDICT_MEMORY_LIMIT, test, "the memory limit was passed");
    case MAYFLY_OUTPUT_LIMIT:
        return outcome_fail(outcome, VERDICT_OUTPUT_LIMIT, test, "the output limit was passed");
    case MAYFLY_CRASHED:
        return outcome_fail(outcome, VERDICT_RUNTIME_ERROR, test, "crashed: %s", result->detail);
    default:
        break;
    }
    const struct mayfly_message *failed = guest_message(result, "failed", FAILED_FIELDS);
    if (failed)
        return record_message(outcome, failed, test);
    if (result->detail[0])
        return outcome_fail(outcome, VERDICT_RUNTIME_ERROR, test, "%s", result->detail);
    return outcome_fail(outcome, VERDICT_RUNTIME_ERROR, test, "exited with status %d%s", result->exit_code,
                        result->exit_code ? "" : " before the test ended");
}

bool guest_record_failure(struct outcome *outcome, const struct mayfly_result *result, size_t test)
{
    if (!record_status(outcome, result, test))
        return false;
    outcome_detail(outcome, DETAIL_STDERR, result->error_output);
    return true;
}

void guest_record_broken(struct outcome *outcome, const struct mayfly_result *result, const char *what)
{
    struct outcome cause = {0};
    guest_record_failure(&cause, result, 0);
    const struct buffer *name = &cause.details[DETAIL_ERROR];
    if (outcome_fail(outcome, VERDICT_INVALID, 0, "%s is broken: %s%s%s", what, name->size ? name->data : "",
                     name->size ? ": " : "", cause.details[DETAIL_MESSAGE].data ?: ""))
        outcome_detail(outcome, DETAIL_MISSING_MODULE, buffer_bytes(&cause.details[DETAIL_MISSING_MODULE]));
    outcome_free(&cause);
}

bool guest_prepare(struct grading *grading, struct mayfly_message request, const char *what)
{
    struct problem *problem = grading->problem;
    pthread_mutex_lock(&problem->lock);
    struct mayfly_limits limits = guest_trusted_limits(grading, 0);
    struct mayfly_result result;
    if (!problem->is_prepared && guest_run(grading, &limits, request, &result)) {
        const struct mayfly_message *reply = guest_reply(&result, "code", 2);
        problem->is_prepared = reply != NULL;
        if (reply)
            buffer_append(&problem->prepared, reply->fields[1].data, reply->fields[1].size);
        else
            guest_record_broken(&grading->outcome, &result, what);
        mayfly_result_free(&result);
    }
    bool is_prepared = problem->is_prepared;
    pthread_mutex_unlock(&problem->lock);
    return is_prepared;
}
