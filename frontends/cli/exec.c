/* `mayfly exec`: one program of the image, started without the image's runner. */
#include "frontends/cli/commands.h"
#include "frontends/cli/foreground.h"

int exec_main(int argc, char **argv)
{
    /* These are static so that what they hold stays reachable until the process ends. */
    static struct foreground run;
    static struct string_list operands;
    const struct flag flags[] = {
        {"user", 0, "NAME", "a user in the image's /etc/passwd, or a number (default: user)",
         .string = &run.program.user},
        {"cwd", 0, "DIR", "the guest's folder to start in (default: /home/user)",
         .string = &run.program.directory},
        {0},
    };
    const struct command_line line = {
        .name = "exec",
        .usage = "[FLAGS] -- PROGRAM [ARG...]",
        .description =
            "Runs a command in a clean VM. PROGRAM is a path in the guest, or a name in the guest's PATH.\n"
            "No shell reads the words: for pipes and wildcards, run `sh -c 'COMMAND'`.",
        .epilogue =
            "It exits with the program's status, or 127 if there is no such program, 126 if it cannot be\n"
            "started, 124 on a timeout, 137 on a memory or output limit, 139 on a crash, 125 on a fault\n"
            "of Mayfly's own or if the output cannot be written, and 2 on wrong usage.",
        .flags = flags,
    };
    operands = foreground_parse(&run, line, argc, argv);
    if (!operands.count || !*operands.items[0])
        options_fail(&line, "give a PROGRAM to run");
    run.program.name = operands.items[0];
    run.job = (struct mayfly_job){.arguments = operands.items + 1, .input_from_fd = true};
    return foreground_run(&run);
}
