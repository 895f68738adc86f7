/* What `mayfly run`, `exec` and `shell` share: one job, with this process's input, output and Ctrl-C. */
#ifndef CLI_FOREGROUND_H
#define CLI_FOREGROUND_H

#include "common/files.h"
#include "common/options.h"
#include "frontends/cli/inputs.h"
#include "languages/program.h"

struct foreground {
    /* These come from the flags. */
    struct limit_options options;
    const char *out_path;
    struct string_list file_arguments, environment;
    bool json;

    /* The command fills in the job's code, arguments and input_from_fd, and `program` if it has no code. */
    bool is_program;
    const char *changes_path;
    struct mayfly_job job;
    struct mayfly_program program;
    const struct language *language; /* of the code; NULL for Python */
    struct program_source source;    /* gives its compiler's flags and limits */

    struct program built;
    struct inputs inputs;
    int out_folder;
    struct draft changes;
    struct buffer kept[MAYFLY_STDERR + 1]; /* by stream, for --json */
    int write_error;                       /* the errno that ended the job */
};

/* Like options_parse, with the flags that all three commands have after the line's own. */
struct string_list foreground_parse(struct foreground *run, struct command_line line, int argc, char **argv);

/* Runs the job and returns the command's exit status. If Ctrl-C killed the job, it kills this process too. */
int foreground_run(struct foreground *run);

#endif
