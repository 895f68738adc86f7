/*
 * Hands a subcommand to the Python program of its name in libexec/mayfly. The work of `image` is files,
 * archives and pip, and that of `sandbox` is HTTP and TLS, which would slow every start of this command.
 */
#include "common/files.h"
#include "common/report.h"
#include "common/string_list.h"
#include "frontends/cli/commands.h"

#include <errno.h>
#include <unistd.h>

#define SYSTEM_PYTHON "/usr/bin/python3"

/* The program's first arguments are `settings`, which ends with NULL. */
static int run_in_python(int argc, char **argv, const char *const *settings)
{
    char program[PATH_MAX];
    path_format(program, "%s/libexec/mayfly/%s", mayfly_prefix(), argv[0]);
    const char *python = access(SYSTEM_PYTHON, X_OK) == 0 ? SYSTEM_PYTHON : "python3";
    const char *first[] = {python, "-I", "-B", program};
    struct string_list arguments = {0};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        string_list_add(&arguments, first[i]);
    for (; *settings; settings++)
        string_list_add(&arguments, *settings);
    for (int i = 1; i < argc; i++)
        string_list_add(&arguments, argv[i]);
    execvp(python, (char **)arguments.items);
    report("%s needs Python 3.10 or later, but cannot run %s: %s", argv[0], python, strerror(errno));
    string_list_free(&arguments);
    return EXIT_INTERNAL;
}

int image_main(int argc, char **argv)
{
    return run_in_python(argc, argv, (const char *[]){mayfly_prefix(), mayfly_data_directory(), NULL});
}

int sandbox_main(int argc, char **argv)
{
    return run_in_python(argc, argv, (const char *[]){NULL});
}
