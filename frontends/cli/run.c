/*
 * `mayfly run`: one job, with the terminal's input, output and Ctrl-C passed through as python3 would have.
 */
#include "frontends/cli/run.h"

#include "common/files.h"
#include "common/options.h"
#include "common/result.h"
#include "frontends/cli/denials.h"
#include "frontends/cli/inputs.h"
#include "frontends/cli/out.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct run {
    struct limit_options options;
    const char *code, *out_path;
    struct string_list operands, file_arguments, environment;
    bool json;

    struct mayfly_job job;
    struct buffer script;
    struct inputs inputs;
    int out_folder;
    struct buffer kept[MAYFLY_STDERR + 1]; /* by stream, for --json */
    int write_error;                       /* the errno that ended the job */
};

static int signal_pipe[2];
static volatile sig_atomic_t interrupted;

static void parse_arguments(struct run *run, int argc, char **argv)
{
    const struct flag flags[] = {
        {NULL, 'c', "CODE", "the program itself, in place of FILE", .string = &run->code, .ends_flags = true},
        {"file", 0, "HOST[:GUEST]", "copy a file or folder in, by default to /home/user; may be repeated",
         .list = &run->file_arguments},
        {"out", 0, "DIR", "save rich results, and the files made or changed in /home/user",
         .string = &run->out_path},
        {"env", 0, "NAME=VALUE", "set a variable in the guest; may be repeated", .list = &run->environment},
        {"json", 0, NULL, "print one JSON result, and exit with 0 whenever there is one", .on = &run->json},
        {0},
    };
    const struct command_line line = {
        .name = "run",
        .usage = "[FLAGS] (FILE | -c CODE) [ARG...]",
        .description =
            "Runs a Python program in a clean VM, as python3 would. A FILE of - is read from stdin.\n"
            "Flags come first: the words after FILE or CODE are the program's own.",
        .epilogue =
            "It exits with the program's status, or 124 on a timeout, 137 on a memory or output limit,\n"
            "139 on a crash, 125 on a fault of Mayfly's own, and 2 on wrong usage.",
        .flags = flags,
        .limits = &run->options,
        .operand_ends_flags = true,
    };
    run->operands = options_parse(&line, argc, argv);
    if (!run->code && !run->operands.count)
        options_fail(&line, "give a FILE to run, or -c CODE");
    for (size_t i = 0; i < run->environment.count; i++) {
        const char *setting = run->environment.items[i];
        if (setting[0] == '=' || !strchr(setting, '='))
            options_fail(&line, "--env must be NAME=VALUE, not '%s'", setting);
    }
}

static bool take_output(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct run *run = context;
    if (stream == MAYFLY_LOG) {
        const char *line = bytes.data;
        report("guest: %.*s", (int)bytes.size - (bytes.size && line[bytes.size - 1] == '\n'), line);
    } else if (run->json) {
        buffer_append(&run->kept[stream], bytes.data, bytes.size);
    } else if (!files_write_all(stream == MAYFLY_STDOUT ? STDOUT_FILENO : STDERR_FILENO, bytes)) {
        run->write_error = errno;
    }
    return !run->write_error;
}

static bool read_program(struct run *run, struct mayfly_error *error)
{
    if (run->code) {
        run->job.code = bytes_of_string(run->code);
        run->job.arguments = run->operands.items;
        return true;
    }
    const char *path = run->operands.items[0];
    bool from_stdin = strcmp(path, "-") == 0;
    if (!(from_stdin ? files_read_rest(&run->script, STDIN_FILENO) : files_read_whole(&run->script, path)))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    run->job.code = buffer_bytes(&run->script);
    run->job.filename = from_stdin ? NULL : basename(path);
    run->job.arguments = run->operands.items + 1;
    run->job.input_from_fd = !from_stdin;
    return true;
}

static bool prepare_job(struct run *run, struct mayfly_error *error)
{
    run->job = (struct mayfly_job){
        .limits = run->options.limits,
        .environment = run->environment.items,
        .input_from_fd = true,
        .input_fd = STDIN_FILENO,
        .fetch_directory = run->out_path ? OUT_GUEST_FOLDER : NULL,
        .on_output = take_output,
        .context = run,
    };
    if (!read_program(run, error))
        return false;

    uint64_t memory_mib = mayfly_limits_complete(run->job.limits).memory_mib;
    run->inputs.room_bytes = memory_mib << 20;
    for (size_t i = 0; i < run->file_arguments.count; i++) {
        if (!inputs_add(&run->inputs, run->file_arguments.items[i], error))
            return false;
    }
    run->job.files = run->inputs.files;
    run->job.file_count = run->inputs.count;
    return !run->out_path || (run->out_folder = out_open(run->out_path, error)) >= 0;
}

static void pass_interrupt(int number)
{
    int saved = errno;
    unsigned char byte = number;
    interrupted = write(signal_pipe[1], &byte, 1) == 1;
    errno = saved;
}

/* The first Ctrl-C is the program's. The second ends this process, and with it the VM. */
static void pass_interrupts(struct mayfly_job *job)
{
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_IGN ||
        pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    action = (struct sigaction){.sa_handler = pass_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    job->signals_from_fd = true;
    job->signal_fd = signal_pipe[0];
}

static void print_json(struct run *run, struct mayfly_result result)
{
    result.output = buffer_bytes(&run->kept[MAYFLY_STDOUT]);
    result.error_output = buffer_bytes(&run->kept[MAYFLY_STDERR]);
    struct buffer line = {0};
    buffer_append_byte(&line, '{');
    result_write_members(&line, &result, 0);
    buffer_append_string(&line, "}\n");
    if (!files_write_all(STDOUT_FILENO, buffer_bytes(&line)))
        run->write_error = errno;
    buffer_free(&line);
}

/* Says what the program's own output cannot. */
static void explain(const struct run *run, const struct mayfly_result *result)
{
    static const char *const endings[MAYFLY_INTERNAL_ERROR + 1] = {
        [MAYFLY_TIMEOUT] = "the program ran out of time (see --timeout and --wall-timeout)",
        [MAYFLY_MEMORY_LIMIT] = "the program ran out of memory (see --memory)",
        [MAYFLY_OUTPUT_LIMIT] = "the program wrote too much (see --max-output)",
        [MAYFLY_CRASHED] = "the program crashed",
        [MAYFLY_INTERNAL_ERROR] = "internal error",
    };
    if (endings[result->status])
        report("%s%s%s", endings[result->status], result->detail[0] ? ": " : "", result->detail);
    else if (result->detail[0])
        report("%s", result->detail);

    size_t rich_count = 0;
    for (size_t i = 0; i < result->message_count; i++)
        rich_count += mayfly_message_is(&result->messages[i], "result");
    if (rich_count && !run->out_path)
        report("%zu rich result%s not shown: use --out DIR or --json", rich_count, rich_count > 1 ? "s" : "");
}

static int finish(struct run *run, const struct mayfly_result *result)
{
    bool saved = !run->out_path || out_write(run->out_folder, &run->job, result);
    if (run->json)
        print_json(run, *result);
    if (run->write_error == EPIPE)
        return 128 + SIGPIPE;
    if (run->write_error) {
        report("cannot write the output: %s", strerror(run->write_error));
        return EXIT_INTERNAL;
    }
    if (!run->json)
        explain(run, result);
    if (!saved)
        return EXIT_INTERNAL;
    return run->json ? 0 : result->exit_code;
}

static int run_job(struct run *run)
{
    struct mayfly_error error;
    if (!prepare_job(run, &error) || !denials_report(&run->job.limits, &error))
        return report_error(&error);
    struct mayfly_pool *pool = mayfly_pool_open(&run->options.pool, &error);
    if (!pool)
        return report_error(&error);

    pass_interrupts(&run->job);
    struct mayfly_result result = {0};
    int status = mayfly_run(pool, &run->job, &result, &error) ? finish(run, &result) : report_error(&error);
    mayfly_result_free(&result);
    mayfly_pool_close(pool);
    return status;
}

int run_main(int argc, char **argv)
{
    /* Static, so that what it holds stays reachable until the process ends. */
    static struct run run;
    parse_arguments(&run, argc, argv);
    run.options.pool.fresh_vm = true; /* no job follows, so a reset would be wasted */
    int status = run_job(&run);

    /* A shell stops a loop or a script only if its child died of the signal. */
    if (interrupted && status == 128 + SIGINT)
        raise(SIGINT);
    return status;
}
