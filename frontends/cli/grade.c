/* One run of `mayfly grade`: opens its files, watches the workers, and prints the summary. */
#include "common/files.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/grade_flags.h"
#include "frontends/cli/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

struct run {
    struct grade_command command;
    struct grader grader;
    int samples_fd, problems_fd, report_fd;
    struct buffer default_path;
    struct fingerprint fingerprint;
    uint64_t total_rows;
    struct results results;
};

static bool open_input(const char *path, int *fd, struct mayfly_error *error)
{
    *fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) < 0)
        return fail_invalid(error, "cannot read %s: %s", path, strerror(errno));
    return !S_ISDIR(status.st_mode) || fail_invalid(error, "cannot read %s: it is a folder", path);
}

static bool is_same_file(const char *path, int fd)
{
    struct stat named, opened;
    return (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &named) : stat(path, &named)) == 0 &&
           S_ISREG(named.st_mode) && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

static bool spares_inputs(const struct run *run, const char *path, struct mayfly_error *error)
{
    if (path && (is_same_file(path, run->samples_fd) || is_same_file(path, run->problems_fd)))
        return fail_invalid(error, "%s is an input of this run, and will not be overwritten",
                            strcmp(path, "-") == 0 ? "stdout" : path);
    return true;
}

/* A first pass counts the rows for the progress bar, and hashes them for --resume. */
static void survey_samples(struct run *run)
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

static bool choose_results_path(struct run *run, struct mayfly_error *error)
{
    const struct grade_command *command = &run->command;
    buffer_printf(&run->default_path, "%s_results.jsonl", command->samples);
    bool has_name = run->fingerprint.known && strcmp(command->samples, "/dev/stdin") != 0;
    run->results.path = command->results ?: has_name ? run->default_path.data : "-";
    struct buffer note = {0};
    buffer_printf(&note, "%s" RESUME_NOTE_SUFFIX, run->results.path);
    bool safe = spares_inputs(run, run->results.path, error) && spares_inputs(run, note.data, error) &&
                spares_inputs(run, command->report, error);
    buffer_free(&note);
    return safe;
}

static bool load_problems(struct run *run, struct mayfly_error *error)
{
    struct grade_command *command = &run->command;
    const struct format *format = command->format;
    const char *image = format ? format->image : NULL;
    const char *never_strict = format && format->never_strict ? format->name : NULL;
    if (command->problems) {
        struct mayfly_error cause;
        struct problem_set *set = run->grader.problems = problem_set_load(run->problems_fd, format, &cause);
        if (!set)
            return mayfly_fail(error, cause.kind, "cannot use %s: %s", command->problems, cause.message);
        run->fingerprint.problems = problem_set_facts(set).hash;
        image = problem_set_facts(set).image;
        never_strict = problem_set_facts(set).never_strict;
    }
    if (command->options.strict && never_strict)
        return fail_invalid(error, "--strict cannot grade %s: its tests need the solution's own objects",
                            never_strict);
    command->shared.pool.image = command->shared.pool.image ?: image;
    return true;
}

/* The report is opened now, so that the user hears of a wrong path before the run and not after it. */
static bool open_report(struct run *run, struct mayfly_error *error)
{
    const char *path = run->command.report;
    if (!path)
        return true;
    run->report_fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (run->report_fd < 0)
        return fail_invalid(error, "cannot write %s: %s", path, strerror(errno));
    run->results.html = html_new(run->grader.problems != NULL);
    return !is_same_file(run->results.path, run->report_fd) ||
           fail_invalid(error, "the results and the report cannot both go to %s", path);
}

static bool set_up(struct run *run, struct mayfly_error *error)
{
    struct grade_command *command = &run->command;
    if (!open_input(command->samples, &run->samples_fd, error) ||
        (command->problems && !open_input(command->problems, &run->problems_fd, error)))
        return false;
    survey_samples(run);
    if (!choose_results_path(run, error) || !load_problems(run, error) || !open_report(run, error))
        return false;
    run->fingerprint.options = grade_command_hash(command);
    run->grader.options = command->options;
    run->grader.format = command->format;
    command->shared.pool.idle_max = 2 * command->jobs + 2;
    run->grader.pools.usual = mayfly_pool_open(&command->shared.pool, error);
    if (!run->grader.pools.usual)
        return false;
    summary_start(&run->results.summary, run->grader.problems, command->options.k);
    return results_open(&run->results, &run->fingerprint, command->resume, error);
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
static _Noreturn void give_up(const struct run *run, struct pipeline *pipeline, const char *reason,
                              int status)
{
    pipeline_halt(pipeline);
    report("%s", reason);
    if (run->results.is_file && run->fingerprint.known)
        report("%s has %" PRIu64 " results; the same command with --resume grades the rest",
               run->results.path, pipeline_progress(pipeline).samples);
    _exit(status);
}

static bool grade_rows(struct run *run, struct mayfly_error *error)
{
    int signal_fd = catch_interrupts();
    struct rows *rows = rows_open(run->samples_fd);
    struct pipeline *pipeline = pipeline_start(&run->grader, rows, &run->results, run->command.jobs, error);
    if (!pipeline)
        return false;
    struct progress progress;
    progress_start(&progress, run->total_rows, isatty(run->results.fd));
    struct pollfd events[] = {{.fd = pipeline_fd(pipeline), .events = POLLIN},
                              {.fd = signal_fd, .events = POLLIN}};
    while (poll(events, 2, progress_interval_ms(&progress)) <= 0)
        progress_show(&progress, pipeline_progress(pipeline));
    progress_clear(&progress);

    struct signalfd_siginfo received;
    if (!events[0].revents && read(signal_fd, &received, sizeof received) > 0)
        give_up(run, pipeline, "interrupted", 128 + received.ssi_signo);
    if (!pipeline_finish(pipeline, error))
        give_up(run, pipeline, error->message, EXIT_FAILURE);
    rows_close(rows);
    return true;
}

/* The file is written in place, so that it keeps its owner, its mode and its links. */
static bool write_report(const struct run *run)
{
    struct buffer page = {0};
    html_write(&page, run->results.html, &run->results.summary, run->command.samples);
    bool written = (ftruncate(run->report_fd, 0) == 0 || errno == EINVAL) &&
                   files_write_all(run->report_fd, buffer_bytes(&page)) && close(run->report_fd) == 0;
    if (!written)
        report("cannot write %s: %s", run->command.report, strerror(errno));
    buffer_free(&page);
    return written;
}

static bool print_summary(const struct run *run)
{
    const struct results *results = &run->results;
    struct buffer text = {0};
    if (run->command.json) {
        summary_write_json(&text, &results->summary);
        buffer_append_byte(&text, '\n');
    } else {
        summary_write_table(&text, &results->summary);
        if (results->is_file)
            buffer_printf(&text, "\nResults: %s\n", results->path);
    }
    bool aside = !run->command.json && results->fd == STDOUT_FILENO;
    bool written = files_write_all(aside ? STDERR_FILENO : STDOUT_FILENO, buffer_bytes(&text));
    if (!written)
        report("cannot write the summary: %s", strerror(errno));
    buffer_free(&text);
    return written;
}

static bool conclude(struct run *run)
{
    struct mayfly_error error;
    struct summary *summary = &run->results.summary;
    bool complete = results_close(&run->results, &error);
    if (!complete)
        report("%s", error.message);
    summary_finish(summary);
    complete &= !run->command.report || write_report(run);
    complete &= print_summary(run);
    if (summary->first_unjudged[0])
        report("%" PRIu64 " of the rows could not be judged. The first: %s",
               summary->samples - summary_judged(summary), summary->first_unjudged);
    return complete && summary_judged(summary) == summary->samples;
}

/* Each VM takes descriptors, and a high -j would pass the usual soft limit. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int grade_main(int argc, char **argv)
{
    static struct run run = {.problems_fd = -1, .report_fd = -1};
    grade_command_parse(&run.command, argc, argv);
    signal(SIGXFSZ, SIG_IGN); /* passing a limit on file size then fails a write, as a full disk does */
    raise_descriptor_limit();
    struct mayfly_error error;
    if (!set_up(&run, &error) || !grade_rows(&run, &error))
        return report_error(&error);
    bool complete = conclude(&run);
    mayfly_pool_close(run.grader.pools.usual);
    problem_set_free(run.grader.problems);
    html_free(run.results.html);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
