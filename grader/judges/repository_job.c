#include "grader/judges/repository_job.h"

#include "common/embed.h"
#include "common/report.h"
#include "common/string_list.h"
#include "grader/formats/repository.h"
#include "grader/formats/words.h"

#include <stdlib.h>
#include <sys/stat.h>

EMBED_TEXT(repository_script, "grader/judges/repository.sh");

/* Every image has /dev/shm, and every user may write there. */
#define WORK "/dev/shm/mayfly-patch"

enum own_file {
    OWN_PATCH,
    OWN_PATCH_CRLF,
    OWN_TEST_PATCH,
    OWN_TEST_PATCH_CRLF,
    OWN_PATHS,
    OWN_SETTINGS,
    OWN_NEEDS_GIT,
    OWN_SCRIPT,
    OWN_COMMAND,
    OWN_COUNT
};

static const char *const own_paths[OWN_COUNT] = {
    WORK "/patch",    WORK "/patch.crlf", WORK "/test_patch",    WORK "/test_patch.crlf", WORK "/paths",
    WORK "/settings", WORK "/needs_git",  WORK "/repository.sh", WORK "/command",
};

static void write_both_ways(struct buffer texts[2], const struct diff *diff)
{
    diff_write(&texts[0], diff, false);
    diff_write(&texts[1], diff, true);
}

static bool is_below(const struct buffer *path, const struct buffer *folder)
{
    return path->size > folder->size && path->data[folder->size] == '/' &&
           memcmp(path->data, folder->data, folder->size) == 0;
}

/* Whether the diff has a path below a link of its own making. What is renamed or copied may be a link. */
static bool may_follow_own_link(const struct diff *diff)
{
    for (const struct diff_file *link = diff->files; link < diff->files + diff->count; link++) {
        for (size_t i = 0; (S_ISLNK(link->new_mode) || link->action >= DIFF_RENAME) && i < diff->count; i++) {
            if (is_below(&diff->files[i].path, &link->path) || is_below(&diff->files[i].source, &link->path))
                return true;
        }
    }
    return false;
}

static void write_own_files(struct buffer texts[OWN_COUNT], const struct repository_job *job,
                            const char *command)
{
    write_both_ways(&texts[OWN_TEST_PATCH], job->test_patch);
    buffer_append_string(&texts[OWN_SCRIPT], repository_script);
    if (!job->patch)
        return;
    write_both_ways(&texts[OWN_PATCH], job->patch);
    for (size_t i = 0; i < job->patch->count; i++) {
        const struct diff_file *file = &job->patch->files[i];
        if (!file->is_dropped)
            buffer_printf(&texts[OWN_PATHS], "%s\n%s\n", file->path.data,
                          file->action >= DIFF_RENAME ? file->source.data : "");
    }
    buffer_append(&texts[OWN_SETTINGS], job->settings.data, job->settings.size);
    buffer_append_string(&texts[OWN_NEEDS_GIT], may_follow_own_link(job->patch) ? "yes" : "");
    text_append_as_on_linux(&texts[OWN_COMMAND], bytes_of_string(command));
}

bool repository_take_note(struct range *notes, const char *word, struct range *rest)
{
    while (range_size(*notes)) {
        struct range line = range_take_line(notes);
        if (range_starts_with(line, word)) {
            *rest = range_trim((struct range){line.start + strlen(word), line.end});
            return true;
        }
    }
    return false;
}

static void read_notes(struct repository_job *job)
{
    struct range after = job->notes = range_of(job->result.error_output), ignored;
    job->is_ready = repository_take_note(&after, "ready", &ignored);
    job->notes.end = after.start;
}

static bool is_wanted(void *context, struct mayfly_vm *vm, double cpu_ms)
{
    (void)vm, (void)cpu_ms;
    const struct grading *grading = context;
    return !*grading->options->abandoned;
}

struct run {
    struct mayfly_pool *pool;
    struct mayfly_program shell;
    const struct mayfly_job *job;
};

static bool run_once(void *context, struct mayfly_result *result, struct mayfly_error *error)
{
    const struct run *run = context;
    return mayfly_exec(run->pool, &run->shell, run->job, result, error);
}

bool repository_job_run(struct repository_job *job, struct grading *grading,
                        const struct mayfly_limits *limits)
{
    const struct problem *problem = grading->problem;
    const struct repository *repository = problem->repository;
    struct buffer texts[OWN_COUNT] = {0};
    write_own_files(texts, job, repository->command);

    struct mayfly_file *files = allocated(calloc(problem->file_count + OWN_COUNT, sizeof *files));
    SCOPED(string_list_free_all) struct string_list paths = {0};
    size_t count = 0;
    for (; count < problem->file_count; count++) {
        struct buffer path = {0};
        buffer_printf(&path, "%s/%s", repository->directory, problem->files[count].path);
        string_list_add(&paths, path.data);
        files[count] = (struct mayfly_file){.path = path.data, .content = problem->files[count].content};
    }
    for (enum own_file own = 0; own < (job->patch ? OWN_COUNT : OWN_COMMAND); own++)
        files[count++] = (struct mayfly_file){.path = own_paths[own], .content = buffer_bytes(&texts[own])};

    const struct mayfly_job spec = {
        .limits = *limits,
        .arguments = LIST(own_paths[OWN_SCRIPT], WORK, repository->directory, repository->junit),
        .files = files,
        .file_count = count,
        .on_tick = grading->options->abandoned ? is_wanted : NULL,
        .context = grading,
        .fetch_directory = job->patch && *repository->junit ? WORK "/reports" : NULL};
    struct run run = {grading->pool, {.name = "/bin/sh", .user = repository->user}, &spec};
    bool has_run = guest_persist(grading, run_once, &run, &job->result);
    if (has_run)
        read_notes(job);
    for (enum own_file own = 0; own < OWN_COUNT; own++)
        buffer_free(&texts[own]);
    free(files);
    return has_run;
}

void repository_job_free(struct repository_job *job)
{
    buffer_free(&job->settings);
    mayfly_result_free(&job->result);
}
