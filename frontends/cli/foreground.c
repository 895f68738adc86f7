/* Runs one job for a command line, and reports its end as a shell expects. */
#include "frontends/cli/foreground.h"

#include "common/result.h"
#include "frontends/cli/denials.h"
#include "frontends/cli/out.h"
#include "frontends/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static int signal_pipe[2];
static volatile sig_atomic_t interrupted;

struct string_list foreground_parse(struct foreground *run, struct command_line line, int argc, char **argv)
{
    const struct flag shared_flags[] = {
        {"file", 0, "HOST[:GUEST]",
         "copy a file or folder in, by default to the working folder; may be repeated",
         .list = &run->file_arguments},
        {"out", 0, "DIR", "save rich results, and the files made or changed in the working folder",
         .string = &run->out_path},
        {"env", 0, "NAME=VALUE", "set a variable in the guest; may be repeated", .list = &run->environment},
        {"json", 0, NULL, "print one JSON result, and exit with 0 whenever there is one", .on = &run->json},
        {0},
    };
    struct buffer flags = {0};
    for (const struct flag *flag = line.flags; flag->name || flag->letter; flag++)
        buffer_append(&flags, flag, sizeof *flag);
    buffer_append(&flags, shared_flags, sizeof shared_flags);
    line.flags = (const struct flag *)flags.data;
    line.limits = &run->options;
    line.operand_ends_flags = true;
    struct string_list operands = options_parse(&line, argc, argv);
    for (size_t i = 0; i < run->environment.count; i++) {
        const char *setting = run->environment.items[i];
        if (setting[0] == '=' || !strchr(setting, '='))
            options_fail(&line, "--env must be NAME=VALUE, not '%s'", setting);
    }
    buffer_free(&flags);
    return operands;
}

static bool take_output(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct foreground *run = context;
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

/* The changes go to a draft, so that a failed job leaves no half of a layer and spoils no earlier file. */
static bool open_changes(struct foreground *run, struct mayfly_error *error)
{
    char directory[PATH_MAX];
    if (!run->changes_path)
        return true;
    if (!path_directory(directory, run->changes_path) || !draft_create(&run->changes, directory, error))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot write %s: %s", run->changes_path,
                           strerror(errno));
    run->program.changes_to_fd = true;
    run->program.changes_fd = run->changes.fd;
    return true;
}

static bool prepare_job(struct foreground *run, struct mayfly_error *error)
{
    run->job.limits = run->options.limits;
    run->job.environment = run->environment.items;
    run->job.input_fd = STDIN_FILENO;
    run->job.fetch_directory = run->out_path ? "." : NULL;
    run->job.fetch_only_changed = true;
    run->job.on_output = take_output;
    run->job.context = run;

    struct mayfly_limits limits = mayfly_limits_complete(run->job.limits);
    run->inputs.on_disk = limits.disk_mib;
    run->inputs.room_bytes = (uint64_t)(limits.disk_mib ?: limits.memory_mib) << 20;
    for (size_t i = 0; i < run->file_arguments.count; i++) {
        if (!inputs_add(&run->inputs, run->file_arguments.items[i], error))
            return false;
    }
    run->job.files = run->inputs.files;
    run->job.file_times_ns = run->inputs.times_ns;
    run->job.file_count = run->inputs.count;
    return (!run->out_path || (run->out_folder = out_open(run->out_path, error)) >= 0) &&
           open_changes(run, error);
}

static void pass_signal(int number)
{
    int saved = errno;
    unsigned char byte = number;
    interrupted = write(signal_pipe[1], &byte, 1) == 1 && number == SIGINT;
    errno = saved;
}

/*
 * The first Ctrl-C is the program's. The second ends this process, and with it the VM. A guest's terminal
 * gets Ctrl-C as a key, and needs only to hear of a new size.
 */
static void pass_signals(struct foreground *run)
{
    int number = run->program.terminal ? SIGWINCH : SIGINT;
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN ||
        pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    action = (struct sigaction){.sa_handler = pass_signal,
                                .sa_flags = SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0)};
    sigaction(number, &action, NULL);
    run->job.signals_from_fd = true;
    run->job.signal_fd = signal_pipe[0];
}

static void print_json(struct foreground *run, struct mayfly_result result)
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
static void explain(const struct foreground *run, const struct mayfly_result *result)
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

static int finish(struct foreground *run, const struct mayfly_result *result)
{
    bool saved = !run->out_path || out_write(run->out_folder, &run->job, result);
    struct mayfly_error error;
    if (run->changes_path && result->status == MAYFLY_OK &&
        !draft_commit(&run->changes, run->changes_path, &error)) {
        report("%s", error.message);
        saved = false;
    }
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

/* A compiler is not given Ctrl-C, so the first one stops it from here. */
static bool goes_on(void *context, struct mayfly_vm *vm, double cpu_ms)
{
    (void)vm, (void)cpu_ms;
    return !interrupted || ((struct foreground *)context)->built.was_compiled ||
           !language_get(((struct foreground *)context)->language, "compile");
}

static bool start_and_wait(struct foreground *run, struct mayfly_pool *pool, struct mayfly_result *result,
                           struct mayfly_error *error)
{
    if (run->is_program)
        return mayfly_exec(pool, &run->program, &run->job, result, error);
    if (!run->language)
        return mayfly_run(pool, &run->job, result, error);
    run->job.on_tick = goes_on;
    bool ran = program_build_and_run(&run->built, run->language, pool, run->source, &run->job, result, error);
    if (interrupted && !program_is_ready(&run->built))
        result->exit_code = 128 + SIGINT;
    run->job.filename = run->built.filename; /* so that --out knows the source */
    run->job.code = buffer_bytes(&run->built.code);
    return ran;
}

static int run_job(struct foreground *run)
{
    struct mayfly_error error;
    if (!prepare_job(run, &error) || !denials_report(&run->job.limits, &error))
        return report_error(&error);
    struct mayfly_pool *pool = mayfly_pool_open(&run->options.pool, &error);
    if (!pool)
        return report_error(&error);

    pass_signals(run);
    if (run->program.terminal)
        terminal_make_raw();
    struct mayfly_result result = {0};
    bool ran = start_and_wait(run, pool, &result, &error);
    if (run->program.terminal)
        terminal_restore();
    int status = ran ? finish(run, &result) : report_error(&error);
    mayfly_result_free(&result);
    mayfly_pool_close(pool);
    return status;
}

int foreground_run(struct foreground *run)
{
    run->options.pool.fresh_vm = true; /* no job follows, so a reset would be wasted */
    mayfly_exit_soon();
    int status = run_job(run);
    if (run->program.changes_to_fd)
        draft_discard(&run->changes);

    /* A shell stops a loop or a script only if its child died of the signal. */
    if (interrupted && status == 128 + SIGINT)
        raise(SIGINT);
    return status;
}
