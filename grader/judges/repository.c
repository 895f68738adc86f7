/*
 * Judges a patch. A VM that has nothing of the sample's first shows that the problem is sound. After that,
 * whatever goes wrong is the sample's doing. The tests share the VM with the patched code, so even a pass is
 * only as true as docs/repositories.md says.
 */
#include "grader/formats/repository.h"

#include "grader/judges/judge.h"
#include "grader/judges/junit.h"
#include "grader/judges/plan_cache.h"
#include "grader/judges/protect.h"
#include "grader/judges/repository_job.h"

#include <math.h>

#define DEFAULT_PROCESSES 1024
#define DEFAULT_DISK_MIB 10240
#define LOG_TAIL_BYTES 1000
#define CAUSE_BYTES_MAX 400
#define NAMED_PATHS_MAX 10

/* A shell has these statuses for a program that it could not start, or that a signal ended. */
#define FIRST_ABNORMAL_STATUS 126
#define STATUS_NOT_FOUND 127

static void warn_of_path(struct outcome *outcome, size_t *count, const char *what, struct range path)
{
    struct buffer text = {0};
    if (++*count > NAMED_PATHS_MAX)
        buffer_printf(&text, "%s more files", what);
    else
        buffer_printf(&text, "%s %.*s", what, (int)range_size(path), path.start);
    outcome_warn(outcome, text.data);
    buffer_free(&text);
}

static void warn_of_undoing(struct outcome *outcome, size_t *count, struct range path)
{
    warn_of_path(outcome, count, "undid the patch's change to", path);
}

/* Returns what the script said of the step that failed, or else what the host says of the job. */
static struct range cause_of(const struct repository_job *job)
{
    struct range said = range_trim(range_of(job->result.output));
    if (range_size(said) > CAUSE_BYTES_MAX)
        said.end = said.start + CAUSE_BYTES_MAX;
    return range_size(said) ? said : range_of(bytes_of_string(job->result.detail));
}

static bool has_failed_at(const struct repository_job *job, const char *step)
{
    struct range notes = job->notes, name;
    return repository_take_note(&notes, "failed ", &name) && range_is(name, step);
}

static void record_broken(struct outcome *outcome, const struct repository_job *job)
{
    if (job->result.status != MAYFLY_ERROR) {
        guest_record_broken(outcome, &job->result, "the repository");
        return;
    }
    struct range cause = cause_of(job);
    outcome_fail(outcome, VERDICT_INVALID, 0, "%s: %.*s",
                 has_failed_at(job, "test_patch")  ? "\"test_patch\" does not apply"
                 : has_failed_at(job, "directory") ? "\"directory\" cannot be used"
                 : has_failed_at(job, "junit")     ? "\"junit\" cannot be used"
                                                   : "the image cannot run a patch row",
                 (int)range_size(cause), cause.start);
}

/*
 * Rows that each bring the same problem, as its rollouts do, share what was learnt with no patch. The problem
 * is sound if the cache has an entry. With a network, the same command may do something else next time.
 */
struct findings {
    size_t has_tests_free, tests_free;
};

static void remember(const struct grading *grading)
{
    const struct problem *problem = grading->problem;
    const struct findings findings = {problem->has_tests_free && !grading->limits.network,
                                      problem->tests_free};
    struct plan_key key = plan_cache_key(grading);
    plan_cache_put(&key, (struct mayfly_bytes){(const char *)&findings, sizeof findings});
}

static void recall(const struct grading *grading)
{
    struct problem *problem = grading->problem;
    struct plan_key key = plan_cache_key(grading);
    struct buffer entry = {0};
    if (!plan_cache_get(&key, &entry))
        return;
    const struct findings *findings = (const struct findings *)entry.data;
    problem->is_prepared = true;
    problem->has_tests_free = findings->has_tests_free && !grading->limits.network;
    problem->tests_free = problem->has_tests_free ? findings->tests_free : 0;
    buffer_free(&entry);
}

static bool check_problem(struct grading *grading, const struct diff *test_patch)
{
    struct problem *problem = grading->problem;
    pthread_mutex_lock(&problem->lock);
    struct mayfly_limits limits = guest_trusted_limits(grading, 0);
    struct repository_job job = {.test_patch = test_patch};
    if (!problem->is_prepared)
        recall(grading);
    if (!problem->is_prepared && repository_job_run(&job, grading, &limits)) {
        problem->is_prepared = job.is_ready;
        if (job.is_ready)
            remember(grading);
        else
            record_broken(&grading->outcome, &job);
    }
    bool is_sound = problem->is_prepared;
    pthread_mutex_unlock(&problem->lock);
    repository_job_free(&job);
    return is_sound;
}

static bool read_test_patch(struct grading *grading, struct diff *diff)
{
    struct range text = range_of(grading->problem->repository->test_patch);
    struct mayfly_error error;
    if (!diff_read(diff, text, &error))
        return !outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "in \"test_patch\", %s", error.message);
    const char *flaw = !diff->count && range_size(range_trim(text)) ? "holds no unified diff"
                       : diff->has_stray_lines ? "has a hunk with more lines than it counts"
                                               : NULL;
    for (size_t i = 0; i < diff->count; i++)
        flaw =
            diff->files[i].lacks_data ? "names a binary file without its data: use git diff --binary" : flaw;
    if (flaw)
        outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "\"test_patch\" %s", flaw);
    return !flaw;
}

static bool read_patch(struct grading *grading, struct diff *diff)
{
    struct outcome *outcome = &grading->outcome;
    struct range text = range_of(grading->source);
    struct mayfly_error error;
    if (!diff_read(diff, text, &error))
        outcome_fail(outcome, VERDICT_SYNTAX_ERROR, 0, "the patch does not apply: %s", error.message);
    else if (!range_size(range_trim(text)))
        outcome_warn(outcome, "the patch is empty");
    else if (!diff->count)
        outcome_fail(outcome, VERDICT_SYNTAX_ERROR, 0, "the patch does not apply: it holds no unified diff");
    else if (diff->has_stray_lines)
        outcome_warn(outcome, "a hunk has more lines than it counts, and the rest were ignored");
    return outcome->verdict == VERDICT_PASSED;
}

/* Drops the changes that may not be made, and returns how many files were protected. */
static size_t protect(struct grading *grading, struct diff *patch, struct repository_job *job)
{
    const struct protect_rules rules = {.test_patch = job->test_patch,
                                        .patterns = grading->problem->repository->protect,
                                        .has_usual = !grading->options->keep_test_changes};
    size_t undone = 0, without_data = 0;
    for (size_t i = 0; i < patch->count; i++) {
        struct diff_file *file = &patch->files[i];
        const char *path;
        enum protection protection = protect_decide(&rules, file, &path);
        file->is_dropped = protection == PROTECT_FILE || file->lacks_data;
        if (protection == PROTECT_FILE)
            warn_of_undoing(&grading->outcome, &undone, range_of(bytes_of_string(path)));
        else if (file->lacks_data)
            warn_of_path(&grading->outcome, &without_data, "the patch lacks the binary data of",
                         range_of(bytes_of_string(path)));
        else if (protection == PROTECT_SETTINGS)
            buffer_printf(&job->settings, "%s\n", path);
    }
    return undone;
}

static void record_status(struct outcome *outcome, int status)
{
    if (status)
        outcome_fail(outcome, status < FIRST_ABNORMAL_STATUS ? VERDICT_WRONG_ANSWER : VERDICT_RUNTIME_ERROR,
                     1, "the command exited with status %d", status);
}

static void record_named_tests(struct outcome *outcome, const struct junit *junit, yyjson_val *names)
{
    static const char *const words[JUNIT_RESULT_COUNT] = {"is not in the report", "", "was skipped",
                                                          "failed"};
    size_t index, count;
    yyjson_val *name;
    yyjson_arr_foreach (names, index, count, name) {
        if (junit->results[index] == JUNIT_PASSED)
            outcome->tests_passed++;
        else
            outcome_fail(outcome, VERDICT_WRONG_ANSWER, index + 1, "%.500s %s", yyjson_get_str(name),
                         words[junit->results[index]]);
    }
}

static void record_reports(struct outcome *outcome, const struct repository *repository,
                           const struct mayfly_result *result)
{
    struct junit junit;
    junit_start(&junit, repository->must_pass);
    const char *flaw = NULL;
    for (size_t i = 0; i < result->file_count && !flaw; i++)
        flaw = junit_add(&junit, result->files[i].content);
    if (!result->file_count)
        outcome_fail(outcome, VERDICT_RUNTIME_ERROR, 0,
                     "the command exited with status %d, and wrote no %.200s", result->exit_code,
                     repository->junit);
    else if (flaw)
        outcome_fail(outcome, VERDICT_RUNTIME_ERROR, 0, "the JUnit report cannot be read: %s", flaw);
    else if (repository->must_pass)
        record_named_tests(outcome, &junit, repository->must_pass);
    else if (junit.counts[JUNIT_FAILED] || !junit.counts[JUNIT_PASSED])
        outcome_fail(outcome, VERDICT_WRONG_ANSWER, 1, "in the report, %zu tests failed and %zu passed",
                     junit.counts[JUNIT_FAILED], junit.counts[JUNIT_PASSED]);
    else
        record_status(outcome, result->exit_code);
    junit_free(&junit);
}

static void record_end(struct outcome *outcome, const struct repository *repository,
                       const struct repository_job *job)
{
    const struct mayfly_result *result = &job->result;
    struct range cause = cause_of(job), log = range_of(result->output);
    if (result->status != MAYFLY_OK && result->status != MAYFLY_ERROR)
        guest_record_failure(outcome, result, 0);
    else if (!job->is_ready)
        outcome_fail(outcome, VERDICT_SYNTAX_ERROR, 0, "%s: %.*s",
                     has_failed_at(job, "test_patch") ? "\"test_patch\" does not apply after the patch"
                                                      : "the patch does not apply",
                     (int)range_size(cause), cause.start);
    else if (*repository->junit)
        record_reports(outcome, repository, result);
    else
        record_status(outcome, result->exit_code);

    if (job->is_ready && result->exit_code == STATUS_NOT_FOUND)
        outcome_warn(outcome, "the command names a program that was not found");
    if (repository->keeps_log)
        range_append(&outcome->log, log);
    if (range_size(log) > LOG_TAIL_BYTES)
        log.start = log.end - LOG_TAIL_BYTES;
    /* Most of a repository's tests pass without any patch, so a share of them says nothing. */
    outcome->earns_nothing = outcome->verdict != VERDICT_PASSED;
    if (outcome->verdict == VERDICT_PASSED)
        outcome->tests_passed = outcome->tests_total;
    else
        outcome_detail(outcome, DETAIL_STDERR,
                       (struct mayfly_bytes){log.start, job->is_ready ? range_size(log) : 0});
}

static void test(struct grading *grading, const struct diff *test_patch, struct diff *patch)
{
    struct repository_job job = {.test_patch = test_patch, .patch = patch};
    size_t undone = protect(grading, patch, &job);
    struct mayfly_limits limits = guest_test_limits(grading, 0);
    if (repository_job_run(&job, grading, &limits)) {
        guest_charge(grading, &limits, &job.result);
        for (struct range notes = job.notes, path; repository_take_note(&notes, "undone ", &path);)
            warn_of_undoing(&grading->outcome, &undone, path);
        record_end(&grading->outcome, grading->problem->repository, &job);
    }
    repository_job_free(&job);
}

/* A command that passes with no patch would pay for any. That takes a run, so only a pass is followed by one.
 */
static void count_free_tests(struct grading *grading, const struct diff *test_patch)
{
    struct problem *problem = grading->problem;
    pthread_mutex_lock(&problem->lock);
    if (!problem->has_tests_free)
        recall(grading);
    if (!problem->has_tests_free) {
        struct grading alone = *grading;
        alone.spent_s = 0;
        alone.outcome = (struct outcome){.tests_total = grading->outcome.tests_total};
        test(&alone, test_patch, &(struct diff){0});
        problem->has_tests_free = verdict_is_judged(alone.outcome.verdict);
        problem->tests_free = alone.outcome.verdict == VERDICT_PASSED ? alone.outcome.tests_total : 0;
        outcome_free(&alone.outcome);
        remember(grading);
    }
    grading->outcome.tests_free = problem->tests_free;
    pthread_mutex_unlock(&problem->lock);
}

void judge_repository(struct grading *grading)
{
    struct mayfly_limits *limits = &grading->limits;
    limits->max_processes = limits->max_processes ?: DEFAULT_PROCESSES;
    limits->disk_mib = limits->disk_mib ?: fmin(DEFAULT_DISK_MIB, grading->options->max_disk_mib);
    if (grading->options->strict)
        outcome_warn(&grading->outcome, "a patch cannot be graded strictly: its tests ran in its own VM");
    struct diff test_patch = {0}, patch = {0};
    if (read_test_patch(grading, &test_patch) && check_problem(grading, &test_patch) &&
        read_patch(grading, &patch))
        test(grading, &test_patch, &patch);
    /* Whoever keeps the log judges by that, and not by the command's status. */
    if (grading->outcome.verdict == VERDICT_PASSED && !grading->problem->repository->keeps_log)
        count_free_tests(grading, &test_patch);
    diff_free(&test_patch);
    diff_free(&patch);
}
