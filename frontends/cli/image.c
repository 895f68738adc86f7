/* Hands `mayfly image` to the Python program in libexec/mayfly/image: its work is files, archives and pip. */
#include "common/files.h"
#include "common/report.h"
#include "common/string_list.h"
#include "frontends/cli/commands.h"

#include <errno.h>
#include <unistd.h>

#define SYSTEM_PYTHON "/usr/bin/python3"

int image_main(int argc, char **argv)
{
    char program[PATH_MAX];
    path_format(program, "%s/libexec/mayfly/image", mayfly_prefix());
    const char *python = access(SYSTEM_PYTHON, X_OK) == 0 ? SYSTEM_PYTHON : "python3";
    const char *first[] = {python, "-I", "-B", program, mayfly_prefix(), mayfly_data_directory()};
    struct string_list arguments = {0};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        string_list_add(&arguments, first[i]);
    for (int i = 1; i < argc; i++)
        string_list_add(&arguments, argv[i]);
    execvp(python, (char **)arguments.items);
    report("image needs Python 3.10 or later, but cannot run %s: %s", python, strerror(errno));
    string_list_free(&arguments);
    return EXIT_INTERNAL;
}
