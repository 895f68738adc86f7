/* Makes a job of a submission, and runs it as often as the submission asks. */
#include "common/embed.h"
#include "common/result.h"
#include "frontends/judge0/archive.h"
#include "frontends/judge0/submission.h"
#include "service/runtime/work.h"

#include <stdio.h>

EMBED_TEXT(judge0_limits, "frontends/judge0/limits.sh");
EMBED_TEXT(judge0_project, "frontends/judge0/project.sh");

#define PROJECT_FILES "/tmp/mayfly-files/" /* where project.sh looks for them */

struct attempt {
    struct submission *submission;
    struct job job;
    struct archive archive;
    struct string_list wrapper, flags;
    char stack_kib[24], file_blocks[24];
    enum verdict verdict;
};

static bool prepare(void *context, struct mayfly_error *error)
{
    struct attempt *attempt = context;
    struct submission *submission = attempt->submission;
    struct mayfly_bytes zip = buffer_bytes(&submission->texts[TEXT_ARCHIVE]);
    submission->verdict = VERDICT_PROCESSING;
    if (zip.size && !attempt->archive.files.count &&
        !archive_unpack(&attempt->archive, submission->caller.owner, zip,
                        submission->offer.id == CATALOG_MULTI_FILE ? PROJECT_FILES : "", error))
        return false;
    attempt->job.spec.files = attempt->archive.files.items;
    attempt->job.spec.file_count = attempt->archive.files.count;
    return true;
}

static void set_limits(struct mayfly_limits *limits, const struct submission *submission)
{
    const double *asked = submission->limits;
    limits->timeout_s = asked[LIMIT_CPU_S];
    limits->wall_timeout_s = asked[LIMIT_WALL_S];
    limits->memory_mib = ceil(asked[LIMIT_MEMORY_KIB] / 1024);
    limits->max_processes = asked[LIMIT_PROCESSES] + 1; /* an image's runner is one */
    /* Judge0 limits each stream, so verdict_judge has the last word. */
    limits->max_output_bytes = 2 * asked[LIMIT_FILE_KIB] * 1024 + 1;
}

/* What only a process can do to itself is left to limits.sh. Most submissions ask for none of it. */
static void make_wrapper(struct attempt *attempt)
{
    const struct submission *submission = attempt->submission;
    if (submission->is_asked[LIMIT_STACK_KIB])
        snprintf(attempt->stack_kib, sizeof attempt->stack_kib, "%.0f", submission->limits[LIMIT_STACK_KIB]);
    if (submission->is_asked[LIMIT_FILE_KIB])
        snprintf(attempt->file_blocks, sizeof attempt->file_blocks, "%.0f",
                 2 * submission->limits[LIMIT_FILE_KIB]);
    const char *join = submission->joins_streams ? "join" : "";
    const char *words[] = {"sh", "-c", judge0_limits, "sh", attempt->stack_kib, attempt->file_blocks, join};
    for (size_t i = 0;
         (*attempt->stack_kib || *attempt->file_blocks || *join) && i < sizeof words / sizeof *words; i++)
        string_list_add(&attempt->wrapper, words[i]);
}

static bool make_job(struct attempt *attempt, struct mayfly_error *error)
{
    const struct submission *submission = attempt->submission;
    const struct offer *offer = &submission->offer;
    bool is_multi_file = offer->id == CATALOG_MULTI_FILE;
    make_wrapper(attempt);
    if (strcmp(offer->language.name, "rust") == 0) /* Judge0 does not optimise, so an overflow panics there */
        string_list_add(&attempt->flags, "-Cdebug-assertions=on");
    for (size_t i = 0; i < submission->flags.count; i++)
        string_list_add(&attempt->flags, submission->flags.items[i]);

    struct job *job = &attempt->job;
    *job = (struct job){.code = buffer_bytes(&submission->texts[is_multi_file ? TEXT_ARCHIVE : TEXT_SOURCE]),
                        .spec = {.filename = offer->filename,
                                 .arguments = submission->arguments.items,
                                 .input = buffer_bytes(&submission->texts[TEXT_INPUT])},
                        .source.flags = attempt->flags.items,
                        .wrapper = attempt->wrapper.items,
                        .is_offline = !submission->has_network,
                        .is_promised = true,
                        .finish_by_s = FIBER_NEVER,
                        .prepare = prepare,
                        .context = attempt};
    job->spec.code = is_multi_file ? bytes_of_string(judge0_project) : job->code;
    if (!settings_read_limits(NULL, &job->asked, error))
        return false;
    set_limits(&job->asked.limits, submission);
    job->asked.image = offer->language.image;
    return (offer->is_python && !job->wrapper) || job_use_language(job, &offer->language, error);
}

static void judge(void *argument)
{
    struct attempt *attempt = argument;
    attempt->verdict = verdict_judge(attempt->submission, &attempt->job);
    mayfly_result_free(&attempt->job.result);
}

static void free_archive(void *archive)
{
    archive_free(archive);
}

enum verdict submission_run(struct submission *submission)
{
    struct attempt attempt = {.submission = submission, .verdict = VERDICT_ACCEPTED};
    struct job *job = &attempt.job;
    struct mayfly_error error;
    struct mayfly_usage sum = {0};
    unsigned runs = 0;
    bool is_sound = make_job(&attempt, &error);
    for (; is_sound && attempt.verdict == VERDICT_ACCEPTED && runs < submission->limits[LIMIT_RUNS]; runs++) {
        is_sound = job_run(job, &submission->caller, &error);
        if (is_sound) {
            sum.cpu_ms += job->result.usage.cpu_ms;
            sum.wall_ms += job->result.usage.wall_ms;
            sum.memory_kib += job->result.usage.memory_kib;
            work_run_if_large(result_size(&job->result) + submission->texts[TEXT_EXPECTED].size +
                                  program_message(&job->built).size,
                              judge, &attempt);
        }
        job_free(job);
    }
    work_run_if_large(result_size(&attempt.archive.unpacking), free_archive, &attempt.archive);
    string_list_free(&attempt.wrapper);
    string_list_free(&attempt.flags);
    if (runs)
        submission->usage =
            (struct mayfly_usage){sum.cpu_ms / runs, sum.wall_ms / runs, sum.memory_kib / runs};
    if (is_sound)
        return attempt.verdict;
    buffer_append_string(&submission->texts[TEXT_MESSAGE], error.message);
    return VERDICT_INTERNAL_ERROR;
}
