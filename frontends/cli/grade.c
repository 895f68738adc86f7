/* One run of `mayfly grade`: loads its problems, grades its samples, and writes the summary and report. */
#include "common/files.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/file_run.h"
#include "grader/report/result_row.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool load_problems(struct file_run *run, const char **image, struct mayfly_error *error)
{
    const struct grade_command *command = &run->command;
    const struct format *format = command->format;
    *image = format ? format->image : NULL;
    const char *never_strict = format && format->never_strict ? format->name : NULL;
    if (command->problems) {
        struct mayfly_error cause;
        struct problem_set *set = run->grader.problems = problem_set_load(run->problems_fd, format, &cause);
        if (!set)
            return mayfly_fail(error, cause.kind, "cannot use %s: %s", command->problems, cause.message);
        run->fingerprint.problems = problem_set_facts(set).hash;
        *image = problem_set_facts(set).image;
        never_strict = problem_set_facts(set).never_strict;
    }
    if (command->options.strict && never_strict)
        return fail_invalid(error, "--strict cannot grade %s: its tests need the solution's own objects",
                            never_strict);
    return true;
}

/* The report is opened now, so that the user hears of a wrong path before the run and not after it. */
static bool open_report(struct file_run *run, int *fd, struct mayfly_error *error)
{
    const char *path = run->command.report;
    if (!path)
        return true;
    *fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (*fd < 0)
        return fail_invalid(error, "cannot write %s: %s", path, strerror(errno));
    run->results.html = html_new(run->grader.problems != NULL);
    return !file_run_same_file(run->results.path, *fd) ||
           fail_invalid(error, "the results and the report cannot both go to %s", path);
}

static bool set_up(struct file_run *run, int *report_fd, struct mayfly_error *error)
{
    const char *image;
    if (!file_run_open(run, error) || !load_problems(run, &image, error) ||
        !open_report(run, report_fd, error))
        return false;
    summary_start(&run->results.summary, run->grader.problems, run->command.options.k);
    return file_run_prepare(run, image, error);
}

static void *read_sample(void *context, const struct row *row, size_t *entries)
{
    const struct file_run *run = context;
    struct sample *sample = allocated(malloc(sizeof *sample));
    grader_read(&run->grader, row, sample);
    *entries = sample->count;
    return sample;
}

static void grade_entry(void *context, const void *sample, size_t entry, struct buffer *result)
{
    const struct file_run *run = context;
    grader_grade(&run->grader, sample, entry, result);
}

static int64_t code_index_of(const void *sample, size_t entry)
{
    return result_row_code_index(sample, entry);
}

static void free_sample(void *sample)
{
    sample_free(sample);
    free(sample);
}

static struct pipeline_progress count_results(void *context)
{
    const struct summary *summary = &((const struct file_run *)context)->results.summary;
    return (struct pipeline_progress){.samples = summary->samples,
                                      .passed = summary->verdicts[VERDICT_PASSED]};
}

/* The file is written in place, so that it keeps its owner, its mode and its links. */
static bool write_report(const struct file_run *run, int fd)
{
    struct buffer page = {0};
    html_write(&page, run->results.html, &run->results.summary, run->command.samples);
    bool written = (ftruncate(fd, 0) == 0 || errno == EINVAL) && files_write_all(fd, buffer_bytes(&page)) &&
                   close(fd) == 0;
    if (!written)
        report("cannot write %s: %s", run->command.report, strerror(errno));
    buffer_free(&page);
    return written;
}

static bool conclude(struct file_run *run, int report_fd)
{
    struct summary *summary = &run->results.summary;
    summary_finish(summary);
    bool complete = !run->command.report || write_report(run, report_fd);
    struct buffer text = {0};
    (run->command.json ? summary_write_json : summary_write_table)(&text, summary);
    complete &= file_run_finish(run, &text);
    if (summary->first_unjudged[0])
        report("%" PRIu64 " of the rows could not be judged. The first: %s",
               summary->samples - summary_judged(summary), summary->first_unjudged);
    return complete && summary_judged(summary) == summary->samples;
}

int grade_main(int argc, char **argv)
{
    static struct file_run run;
    static const struct pipeline_steps steps = {read_sample,   grade_entry, free_sample,
                                                count_results, &run,        code_index_of};
    grade_command_parse(&run.command, false, argc, argv);
    struct mayfly_error error;
    int report_fd = -1;
    if (!set_up(&run, &report_fd, &error) || !file_run_rows(&run, &steps, &error))
        return file_run_fail(&run, &error);
    bool complete = conclude(&run, report_fd);
    problem_set_free(run.grader.problems);
    html_free(run.results.html);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
