/* `mayfly exec` and `mayfly shell`: one program of the image, started without the image's runner. */
#include "common/job_limits.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/foreground.h"

#include <stdlib.h>
#include <unistd.h>

#define SHELL_CHOICE "if command -v bash >/dev/null; then exec bash; fi; exec sh"

/* These are static so that what they hold stays reachable until the process ends. */
static struct foreground run = {.is_program = true, .job.input_from_fd = true};
static struct string_list operands;

static const struct flag flags[] = {
    {"user", 0, "NAME[:GROUP]", "names in the image, or numbers (default: the image's USER, else user)",
     .string = &run.program.user},
    {"cwd", 0, "DIR", "the guest's folder to start in (default: the image's WORKDIR, else /home/user)",
     .string = &run.program.directory},
    {"changes", 0, "FILE", "if it exits with 0, save all that it changed, as the tar of an OCI layer",
     .string = &run.changes_path},
    {0},
};

int exec_main(int argc, char **argv)
{
    const struct command_line line = {
        .name = "exec",
        .usage = "[FLAGS] [-- PROGRAM [ARG...]]",
        .description =
            "Runs a command in a clean VM. PROGRAM is a path in the guest, or a name in the guest's PATH.\n"
            "No shell reads the words: for pipes and wildcards, run `sh -c 'COMMAND'`.\n"
            "With no PROGRAM, it runs a Docker image's ENTRYPOINT and CMD.",
        .epilogue =
            "It exits with the program's status, or 127 if there is no such program, 126 if it cannot be\n"
            "started, 124 on a timeout, 137 on a memory or output limit, 139 on a crash, 125 on a fault\n"
            "of Mayfly's own or if the output cannot be written, and 2 on wrong usage.",
        .flags = flags,
    };
    operands = foreground_parse(&run, line, argc, argv);
    if (operands.count && !*operands.items[0])
        options_fail(&line, "give a PROGRAM to run");
    if (operands.count) {
        run.program.name = operands.items[0];
        run.job.arguments = operands.items + 1;
    }
    return foreground_run(&run);
}

/* The guest's terminal is of the user's kind, unless --env says otherwise. */
static void pass_terminal_type(void)
{
    static struct buffer setting;
    struct string_list settings = {0};
    buffer_printf(&setting, "TERM=%s", getenv("TERM") ?: "xterm");
    string_list_add(&settings, setting.data);
    for (size_t i = 0; i < run.environment.count; i++)
        string_list_add(&settings, run.environment.items[i]);
    string_list_free(&run.environment);
    run.environment = settings;
}

int shell_main(int argc, char **argv)
{
    const struct command_line line = {
        .name = "shell",
        .description =
            "Opens a shell in a clean VM: the image's bash, or else its sh. The VM ends with the shell.\n"
            "If stdin is not a terminal, the shell reads its commands from there.",
        .flags = flags,
        .timeout_default = "none",
        .output_default = "no limit",
    };
    run.options.limits = (struct mayfly_limits){.timeout_s = -1, .max_output_bytes = LIMIT_OUTPUT_BYTES_MAX};
    foreground_parse(&run, line, argc, argv);
    run.program.name = "/bin/sh";
    run.job.arguments = (const char *[]){"-c", SHELL_CHOICE, NULL};
    run.program.terminal = isatty(STDIN_FILENO) && !run.json;
    if (run.program.terminal)
        pass_terminal_type();
    return foreground_run(&run);
}
