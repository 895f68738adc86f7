/* One run of `mayfly check`: checks each problem of a file, and prints the summary. */
#include "grader/check.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/file_run.h"
#include "grader/report/findings.h"

#include <stdlib.h>

struct checking {
    struct file_run run;
    struct checker checker;
    struct findings findings;
};

static void *read_problem(void *context, const struct row *row, size_t *entries)
{
    *entries = 1;
    return check_read(&((struct checking *)context)->checker, row);
}

static void check_problem(void *context, const void *check, size_t entry, struct buffer *row)
{
    (void)context, (void)entry;
    check_run(check, row);
}

static void free_problem(void *check)
{
    check_free(check);
}

static bool add_finding(void *findings, yyjson_val *row)
{
    return findings_add(findings, row);
}

static struct pipeline_progress count_findings(void *context)
{
    const struct findings *findings = &((const struct checking *)context)->findings;
    return (struct pipeline_progress){.samples = findings->problems, .passed = findings->counts[FINDING_OK]};
}

int check_main(int argc, char **argv)
{
    static struct checking checking = {.checker.grader = &checking.run.grader,
                                       .run.results = {.count = add_finding, .context = &checking.findings}};
    static const struct pipeline_steps steps = {read_problem,   check_problem, free_problem,
                                                count_findings, &checking,     NULL};
    struct file_run *run = &checking.run;
    struct findings *findings = &checking.findings;
    grade_command_parse(&run->command, true, argc, argv);
    findings_start(findings);
    struct mayfly_error error;
    const char *image = run->command.format ? run->command.format->image : NULL;
    if (!file_run_open(run, &error) || !file_run_prepare(run, image, &error) ||
        !file_run_rows(run, &steps, &error))
        return file_run_fail(run, &error);
    checker_free(&checking.checker);
    if (!findings->problems) {
        report("%s holds no problems", run->command.samples);
        return EXIT_USAGE;
    }
    struct buffer summary = {0};
    (run->command.json ? findings_write_json : findings_write_table)(&summary, findings);
    bool complete = file_run_finish(run, &summary);
    return complete && findings->counts[FINDING_OK] == findings->problems ? EXIT_SUCCESS : EXIT_FAILURE;
}
