/* The VMs come from the same list of pools as the server's, since a run may need several images. */
#include "frontends/cli/file_run.h"

#include "common/files.h"
#include "frontends/cli/progress.h"
#include "grader/formats/converter.h"
#include "languages/language.h"
#include "service/jobs/pools.h"
#include "service/runtime/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

static bool open_input(const char *path, int *fd, struct mayfly_error *error)
{
    *fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) < 0)
        return fail_invalid(error, "cannot read %s: %s", path, strerror(errno));
    return !S_ISDIR(status.st_mode) || fail_invalid(error, "cannot read %s: it is a folder", path);
}

static bool open_problems(const char *path, int *fd, struct mayfly_error *error)
{
    bool are_packages = strcmp(path, "-") != 0 && converter_takes_as_packages(path);
    return (are_packages ? converter_read_packages : open_input)(path, fd, error);
}

bool file_run_same_file(const char *path, int fd)
{
    struct stat named, opened;
    return (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &named) : stat(path, &named)) == 0 &&
           S_ISREG(named.st_mode) && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

static bool spares_inputs(const struct file_run *run, const char *path, struct mayfly_error *error)
{
    const char *packages = run->command.checks ? run->command.samples : run->command.problems;
    int archive_fd = packages ? open(packages, O_PATH | O_CLOEXEC) : -1;
    bool is_input =
        path && (file_run_same_file(path, archive_fd) || file_run_same_file(path, run->samples_fd) ||
                 file_run_same_file(path, run->problems_fd));
    if (archive_fd >= 0)
        close(archive_fd);
    if (is_input)
        return fail_invalid(error, "%s is an input of this run, and will not be overwritten",
                            strcmp(path, "-") == 0 ? "stdout" : path);
    return true;
}

/* A first pass counts the rows for the progress bar, and hashes them for --resume. */
static void survey_rows(struct file_run *run)
{
    struct stat status;
    if (run->samples_fd == STDIN_FILENO || fstat(run->samples_fd, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    struct rows *rows = rows_open(run->samples_fd);
    for (struct row row; rows_next(rows, &row); run->total_rows++)
        run->fingerprint.samples = row_hash(&row, run->fingerprint.samples);
    rows_close(rows);
    lseek(run->samples_fd, 0, SEEK_SET);
    run->fingerprint.known = true;
}

static bool choose_results_path(struct file_run *run, struct mayfly_error *error)
{
    const struct grade_command *command = &run->command;
    int size = strlen(command->samples);
    while (size > 1 && command->samples[size - 1] == '/') /* the results go beside a folder */
        size--;
    buffer_printf(&run->default_path, "%.*s_%s.jsonl", size, command->samples,
                  command->checks ? "findings" : "results");
    bool has_name = run->fingerprint.known && strcmp(command->samples, "/dev/stdin") != 0;
    run->results.path = command->results ?: has_name ? run->default_path.data : "-";
    struct buffer note = {0};
    buffer_printf(&note, "%s" RESUME_NOTE_SUFFIX, run->results.path);
    bool safe = spares_inputs(run, run->results.path, error) && spares_inputs(run, note.data, error) &&
                spares_inputs(run, command->report, error);
    buffer_free(&note);
    return safe;
}

bool file_run_open(struct file_run *run, struct mayfly_error *error)
{
    const struct grade_command *command = &run->command;
    files_raise_descriptor_limit();
    run->problems_fd = -1;
    if (!(command->checks ? open_problems : open_input)(command->samples, &run->samples_fd, error) ||
        (command->problems && !open_problems(command->problems, &run->problems_fd, error)))
        return false;
    survey_rows(run);
    return choose_results_path(run, error);
}

static struct mayfly_pool *get_pool(const void *unused, const char *image, struct mayfly_error *error)
{
    (void)unused;
    return pools_get(image, error);
}

bool file_run_prepare(struct file_run *run, const char *format_image, struct mayfly_error *error)
{
    const struct grade_command *command = &run->command;
    const char *named = command->shared.pool.image, *image = named ?: format_image ?: USUAL_IMAGE;
    struct language language;
    struct language_query query = {.name = command->options.language, .image = named};
    if (!language_is_python(query.name) && !language_find(&language, &query, error))
        return false;
    run->fingerprint.options = grade_command_hash(command, image);
    run->grader.options = command->options;
    run->grader.format = command->format;
    settings.defaults.pool = command->shared.pool;
    settings.defaults.pool.idle_max = 2 * command->jobs + 2;
    run->grader.pools = (struct grade_pools){pools_get(named ?: USUAL_IMAGE, error), named, .get = get_pool};
    return run->grader.pools.usual && pools_get(image, error) &&
           results_open(&run->results, &run->fingerprint, command->resume, error);
}

int file_run_fail(const struct file_run *run, const struct mayfly_error *error)
{
    int status = report_error(error);
    return run->results.unwritable ? EXIT_FAILURE : status;
}

/* Returns a descriptor that receives the signals. Call it before starting threads, which inherit the mask. */
static int catch_interrupts(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (fd >= 0)
        pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return fd;
}

/* The VMs end with the process, so there is no need to wait for the samples that are running. */
static _Noreturn void give_up(const struct file_run *run, struct pipeline *pipeline, const char *reason,
                              int status)
{
    pipeline_halt(pipeline);
    report("%s", reason);
    if (run->results.is_file && run->fingerprint.known)
        report("%s has %" PRIu64 " results; the same command with --resume %s the rest", run->results.path,
               pipeline_progress(pipeline).samples, run->command.checks ? "checks" : "grades");
    _exit(status);
}

bool file_run_rows(struct file_run *run, const struct pipeline_steps *steps, struct mayfly_error *error)
{
    int signal_fd = catch_interrupts();
    struct rows *rows = rows_open(run->samples_fd);
    struct pipeline *pipeline = pipeline_start(steps, rows, &run->results, run->command.jobs, error);
    if (!pipeline)
        return false;
    struct progress progress;
    progress_start(&progress, run->total_rows, run->command.checks, isatty(run->results.fd));
    struct pollfd events[] = {{.fd = pipeline_fd(pipeline), .events = POLLIN},
                              {.fd = signal_fd, .events = POLLIN}};
    while (poll(events, 2, progress_interval_ms(&progress)) <= 0)
        progress_show(&progress, pipeline_progress(pipeline));
    progress_clear(&progress);

    struct signalfd_siginfo received;
    if (!events[0].revents && read(signal_fd, &received, sizeof received) > 0)
        give_up(run, pipeline, "interrupted", 128 + received.ssi_signo);
    if (!pipeline_finish(pipeline, error)) {
        if (error->kind == MAYFLY_ERROR_INVALID) /* it could not be resumed, so no row was begun */
            exit(report_error(error));
        give_up(run, pipeline, error->message, EXIT_FAILURE);
    }
    rows_close(rows);
    return true;
}

bool file_run_finish(struct file_run *run, struct buffer *summary)
{
    struct results *results = &run->results;
    struct mayfly_error error;
    bool closed = results_close(results, &error);
    if (!closed)
        report("%s", error.message);
    if (run->command.json)
        buffer_append_byte(summary, '\n');
    else if (results->is_file)
        buffer_printf(summary, "\nResults: %s\n", results->path);
    bool aside = !run->command.json && results->fd == STDOUT_FILENO;
    bool written = files_write_all(aside ? STDERR_FILENO : STDOUT_FILENO, buffer_bytes(summary));
    if (!written)
        report("cannot write the summary: %s", strerror(errno));
    buffer_free(summary);
    pools_close();
    return closed && written;
}
