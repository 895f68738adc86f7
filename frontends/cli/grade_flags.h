/* The command line of `mayfly grade`, and of `mayfly check`, which takes nearly the same flags. */
#ifndef CLI_GRADE_FLAGS_H
#define CLI_GRADE_FLAGS_H

#include "common/options.h"
#include "grader/formats/format.h"
#include "grader/judges/options.h"

struct grade_command {
    bool checks; /* the command is `check`, and `samples` is its file of problems */
    const char *samples, *problems, *results, *report; /* paths; NULL where not given */
    const struct format *format;
    struct limit_options shared;
    struct grade_options options;
    unsigned jobs;
    bool resume, json;
};

/* Exits on wrong usage. */
void grade_command_parse(struct grade_command *command, bool checks, int argc, char **argv);

/*
 * Hashes the flags that can change a result row, and the image that the run starts with. Resume notes store
 * this, so its values must not change.
 */
uint64_t grade_command_hash(const struct grade_command *command, const char *image);

#endif
