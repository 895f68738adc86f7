/* Hands `mayfly image` to the Python program in libexec/mayfly/image: its work is files, archives and pip. */
#include "frontends/cli/image.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mayfly.h"

#define SYSTEM_PYTHON "/usr/bin/python3"
#define EXIT_OWN_FAULT 125

int image_main(int argc, char **argv)
{
    char program[PATH_MAX];
    snprintf(program, sizeof(program), "%s/libexec/mayfly/image", mayfly_prefix());
    const char *python = access(SYSTEM_PYTHON, X_OK) == 0 ? SYSTEM_PYTHON : "python3";
    const char *first[] = {python, "-I", "-B", program, mayfly_prefix(), mayfly_data_directory()};
    size_t first_count = sizeof(first) / sizeof(first[0]);

    char **arguments = calloc(first_count + (size_t)argc, sizeof(*arguments));
    if (arguments) {
        memcpy(arguments, first, sizeof(first));
        memcpy(arguments + first_count, argv + 1, (size_t)(argc - 1) * sizeof(*arguments));
        execvp(python, arguments);
    }
    fprintf(stderr, "mayfly image: needs Python 3.10 or later, but cannot run %s: %s\n", python,
            strerror(errno));
    free(arguments);
    return EXIT_OWN_FAULT;
}
