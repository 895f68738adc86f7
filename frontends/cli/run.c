/* `mayfly run`: one Python program, given as python3 would take it. */
#include "common/files.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/foreground.h"

#include <errno.h>
#include <unistd.h>

static bool read_script(struct mayfly_job *job, const char *path, struct mayfly_error *error)
{
    static struct buffer script;
    bool from_stdin = strcmp(path, "-") == 0;
    if (!(from_stdin ? files_read_rest(&script, STDIN_FILENO) : files_read_whole(&script, path)))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    job->code = buffer_bytes(&script);
    job->filename = from_stdin ? NULL : basename(path);
    job->input_from_fd = !from_stdin;
    return true;
}

int run_main(int argc, char **argv)
{
    /* These are static so that what they hold stays reachable until the process ends. */
    static struct foreground run;
    static struct string_list operands;
    const char *code = NULL;
    const struct flag flags[] = {
        {NULL, 'c', "CODE", "the program itself, in place of FILE", .string = &code, .ends_flags = true},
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
            "139 on a crash, 125 on a fault of Mayfly's own or if the output cannot be written, and 2 on\n"
            "wrong usage.",
        .flags = flags,
    };
    operands = foreground_parse(&run, line, argc, argv);
    if (!code && !operands.count)
        options_fail(&line, "give a FILE to run, or -c CODE");

    struct mayfly_error error;
    if (code)
        run.job = (struct mayfly_job){.code = bytes_of_string(code), .input_from_fd = true};
    else if (!read_script(&run.job, operands.items[0], &error))
        return report_error(&error);
    run.job.arguments = code ? operands.items : operands.items + 1;
    return foreground_run(&run);
}
