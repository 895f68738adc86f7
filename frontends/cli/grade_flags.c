/* The flags of `mayfly grade` and `mayfly check`, and their help. */
#include "frontends/cli/grade_flags.h"

#include "common/hash.h"
#include "common/thread.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define JOBS_MAX 1024
#define K_VALUE_MAX 1000000
#define HELP_WIDTH 72
#define FLAGS_OF_GRADE_ALONE 3 /* they come first in the table */

static const char description[] =
    "Runs each sample against its tests in a clean VM, and writes a result row for each, in order.\n"
    "SAMPLES is JSON Lines or a JSON array, plain or gzip, or Parquet; - is stdin. With --problems a\n"
    "row is \"task_id\" and an answer, such as \"completion\", \"solution\" or \"response\". Without, it is\n"
    "an answer beside a data set's own fields, or \"code\" and one of:\n"
    "  \"test\": PYTHON (assertions, pytest or unittest)\n"
    "  \"tests\": [{\"input\": TEXT, \"output\": TEXT}]\n"
    "  \"fn_name\": NAME, \"tests\": [{\"input\": [ARG...], \"output\": VALUE}]";

static const char epilogue[] =
    "Without --image, a sample that needs a module of the image \"data\" runs there.\n"
    "Exits with 0 if every row was judged, 1 if any is invalid or grader_error, and 2 on wrong usage.";

static const char check_description[] =
    "Finds the problems that would spoil a training run. For each problem it grades the reference solution,\n"
    "an empty answer and a stub that returns nothing, and writes a row whose \"finding\" is one of:\n"
    "  ok            none of these\n"
    "  unwinnable    the reference fails\n"
    "  free          the empty answer or the stub passes\n"
    "  unreadable    the row or its test is broken, or its task was given before\n"
    "PROBLEMS is any file that 'mayfly grade --problems' takes; - is stdin. Give the flags that you will\n"
    "train with, above all --strict.";

static const char check_epilogue[] =
    "These are the flags of 'mayfly grade', but for --problems, -k and --report.\n"
    "Exits with 0 if every problem is ok, 1 if any is not, and 2 on wrong usage.";

static bool parse_k(const char *list, unsigned k[GRADE_K_MAX])
{
    for (size_t count = 0; count < GRADE_K_MAX && isdigit((unsigned char)*list); count++) {
        char *end;
        unsigned long value = strtoul(list, &end, 10);
        if (value < 1 || value > K_VALUE_MAX || (*end && *end != ','))
            return false;
        k[count] = value;
        if (!*end)
            return true;
        list = end + 1 + strspn(end + 1, " ");
    }
    return false;
}

static bool parse_tolerance(const char *text, double *tolerance)
{
    char *end;
    *tolerance = strtod(text, &end);
    return end != text && !*end && isfinite(*tolerance) && *tolerance >= 0;
}

static void describe_formats(struct buffer *help)
{
    buffer_append_string(help, "The tests' format, if not as detected:");
    size_t line_start = 0;
    for (const char *const *name = format_names(); *name; name++) {
        bool fits = help->size - line_start + strlen(*name) < HELP_WIDTH;
        line_start = fits ? line_start : help->size;
        buffer_printf(help, "%c%s%s", fits ? ' ' : '\n', *name, name[1] ? "," : "");
    }
}

void grade_command_parse(struct grade_command *command, bool checks, int argc, char **argv)
{
    *command = (struct grade_command){.checks = checks};
    struct grade_options *options = &command->options;
    const char *format = NULL, *k = NULL, *tolerance = NULL, *reward = "fraction";
    struct buffer format_help = {0};
    describe_formats(&format_help);
    uint64_t jobs = thread_count_cores();
    const struct flag flags[] = {
        {"problems", 0, "FILE",
         "The tests, in a data set's own format, or\nKattis packages: a folder, .zip or .kpp",
         .string = &command->problems},
        {NULL, 'k', "LIST", "The values of k for pass@k (1,10,100)", .string = &k},
        {"report", 0, "FILE.html", "Write a page of verdicts, timings and failures",
         .string = &command->report},
        {"format", 0, "NAME", format_help.data, .string = &format, .choices = format_names()},
        {"language", 0, "NAME", "The language of rows that name none, such as cpp or java (python)",
         .string = &options->language},
        {"code-field", 0, "PATH",
         checks ? "The field that holds the reference, with dots between nested names"
                : "The field that holds the answer, with dots between nested names",
         .string = &options->code_field},
        {"output", 'o', "RESULTS",
         checks ? "Where the rows go; - is stdout\n(PROBLEMS_findings.jsonl; stdout for a pipe)"
                : "Where the result rows go; - is stdout\n(SAMPLES_results.jsonl; stdout for a pipe)",
         .string = &command->results},
        {"jobs", 'j', "N", "Rows to work on at once (one for each core)", .count = &jobs, .minimum = 1,
         .maximum = JOBS_MAX},
        {"strict", 0, NULL, "Run Python tests in a second VM, out of the sample's reach",
         .on = &options->strict},
        {"extract", 0, NULL, "Take the code from a chat answer, leaving its reasoning and prose",
         .on = &options->extract},
        {"reward", 0, "KIND", "fraction: the share of tests passed; binary: 1 or 0 (fraction)",
         .string = &reward, .choices = (const char *const[]){"fraction", "binary", NULL}},
        {"fail-fast", 0, NULL, "Run no more of a sample's tests after one fails", .on = &options->fail_fast},
        {"keep-test-changes", 0, NULL, "Let a patch change tests and their configuration",
         .on = &options->keep_test_changes},
        {"loose", 0, NULL, "Compare stdout as leniently as APPS does", .on = &options->loose},
        {"tolerance", 0, "X", "How far a number may be off, where the problem does not say (0)",
         .string = &tolerance},
        {"sample-timeout", 0, "S", "CPU seconds for all of a sample's tests (none; EvalPlus: its own)",
         .seconds = &options->sample_timeout_s},
        {"first-index", 0, "N", "The first row's place in the file that this is a shard of, for --seed (0)",
         .count = &options->first_index, .maximum = INT64_MAX},
        {"resume", 0, NULL, "Keep the rows that RESULTS has, and do the rest", .on = &command->resume},
        {"json", 0, NULL, "Print the summary as JSON", .on = &command->json},
        {0},
    };
    const struct command_line line = {
        .name = checks ? "check" : "grade",
        .usage = checks ? "PROBLEMS [FLAGS]" : "SAMPLES [--problems FILE] [FLAGS]",
        .description = checks ? check_description : description,
        .epilogue = checks ? check_epilogue : epilogue,
        .flags = flags + (checks ? FLAGS_OF_GRADE_ALONE : 0),
        .limits = &command->shared,
        .timeout_default = "the format's own, else 6",
        .memory_default = "the format's own, else " OPTIONS_TEXT(MAYFLY_DEFAULT_MEMORY_MIB)};
    options->max_disk_mib = MAYFLY_DISK_MIB_MAX;
    struct string_list operands = options_parse(&line, argc, argv);
    buffer_free(&format_help);
    if (operands.count != 1)
        options_fail(&line, "give one file of %s, or - for stdin", checks ? "problems" : "samples");
    command->samples = operands.items[0];
    string_list_free(&operands);
    if (k && !parse_k(k, options->k))
        options_fail(&line, "-k takes up to %d numbers from 1 to %d, such as 1,10,100", GRADE_K_MAX,
                     K_VALUE_MAX);
    if (tolerance && !parse_tolerance(tolerance, &options->tolerance))
        options_fail(&line, "--tolerance must be a number that is 0 or more, such as 1e-6, not '%s'",
                     tolerance);
    if (options->code_field && !*options->code_field)
        options_fail(&line, "--code-field needs the name of a field");
    if (command->problems && strcmp(command->problems, "-") == 0 && strcmp(command->samples, "-") == 0)
        options_fail(&line, "the samples and the problems cannot both come from stdin");
    command->format = format ? format_named(format) : NULL;
    command->jobs = jobs;
    options->binary_reward = strcmp(reward, "binary") == 0;
    options->limits = command->shared.limits;
}

uint64_t grade_command_hash(const struct grade_command *command, const char *image)
{
    const struct grade_options *options = &command->options;
    const struct mayfly_limits *limits = &options->limits;
    struct buffer text = {0};
    buffer_printf(&text, "%s %s %a %a %a %u %" PRIu64 " %d %" PRIu64 " %" PRIu64 " %d%d%d%d%d", image,
                  command->format ? command->format->name : "", limits->timeout_s, limits->wall_timeout_s,
                  options->sample_timeout_s, limits->memory_mib, limits->max_output_bytes, limits->seeded,
                  limits->seed, options->first_index, options->strict, options->extract, options->fail_fast,
                  options->binary_reward, options->loose);
    for (size_t i = 0; i < command->shared.allow.count; i++)
        buffer_printf(&text, " %s", command->shared.allow.items[i]);
    if (options->tolerance > 0)
        buffer_printf(&text, "\ntolerance %a", options->tolerance);
    if (options->code_field)
        buffer_printf(&text, "\ncode-field %s", options->code_field);
    if (options->language)
        buffer_printf(&text, "\nlanguage %s", options->language);
    if (limits->disk_mib || limits->max_processes)
        buffer_printf(&text, "\ndisk %u processes %u", limits->disk_mib, limits->max_processes);
    if (options->keep_test_changes)
        buffer_append_string(&text, "\nkeep-test-changes");
    if (command->checks)
        buffer_append_string(&text, "\ncheck");
    uint64_t hash = hash64(text.data, text.size, 0);
    buffer_free(&text);
    return hash;
}
