/* The mayfly command: finds the subcommand and runs it. */
#include "common/buffer.h"
#include "common/options.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/init.h"
#include "frontends/mcp/mcp.h"
#include "frontends/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command {
    const char *name;
    int (*main)(int argc, char **argv); /* argv[0] is the name */
    const char *summary;
} commands[] = {
    {"run", run_main, "Run a program, in Python or another language, in a clean VM"},
    {"exec", exec_main, "Run a command in a clean VM"},
    {"shell", shell_main, "Open an interactive shell in a clean VM"},
    {"grade", grade_main, "Grade a file of samples against their tests"},
    {"check", check_main, "Find the problems that cannot be won, and those that are won for free"},
    {"serve", serve_main, "Serve the HTTP API, with sandboxes that keep their state"},
    {"sandbox", sandbox_main, "List a server's sandboxes, kill one, or open a shell in one"},
    {"mcp", mcp_main, "Serve the Model Context Protocol on stdin and stdout"},
    {"image", image_main, "Import, pull, build, install, list and remove images"},
    {"doctor", doctor_main, "Check what this machine can do, and say how to mend what it can't"},
    {0},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: mayfly COMMAND [ARG...]\n\n"
          "Runs untrusted code in clean KVM virtual machines.\n\nCommands:\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        fprintf(stream, "  %-8s %s\n", command->name, command->summary);
    fputs("\n'mayfly COMMAND --help' describes a command, and 'mayfly --version' prints the version.\n",
          stream);
}

/* What stands in for a closed stdout cannot be written, even by one who opens /dev/fd/1 anew. */
static int open_stand_in(int fd)
{
    if (fd != STDOUT_FILENO)
        return open("/dev/null", O_RDWR);
    int full = open("/dev/full", O_RDONLY);
    return full >= 0 ? full : open("/dev/null", O_RDONLY);
}

/* If one were closed, the next file opened would take its number, and a job would read or write that file. */
static void open_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && errno == EBADF && open_stand_in(fd) != fd)
            _exit(EXIT_INTERNAL);
    }
}

/* Help and the doctor's findings go through stdio, which only remembers that a write has failed. */
static void check_printed(void)
{
    bool flushed = fflush(stdout) == 0;
    if (flushed && !ferror(stdout))
        return;
    report("cannot write the output%s%s", flushed ? "" : ": ", flushed ? "" : strerror(errno));
    _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    buffer_on_exhausted = report_exhausted;
    open_standard_descriptors();
    init_if_first_process(argv);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* passing a limit on file size then fails a write, as a full disk does */
    atexit(check_printed);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("mayfly %s\n", mayfly_version());
        return 0;
    }
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(argv[1], command->name) == 0)
            return command->main(argc - 1, argv + 1);
    }
    report("there is no command '%s'\nTry 'mayfly --help'.", argv[1]);
    return EXIT_USAGE;
}
