/* A run over a file of rows, as `mayfly grade` and `mayfly check` both make. Call the steps in this order. */
#ifndef CLI_FILE_RUN_H
#define CLI_FILE_RUN_H

#include "frontends/cli/grade_flags.h"
#include "grader/grader.h"
#include "grader/pipeline.h"

struct file_run {
    struct grade_command command;
    struct grader grader;
    int samples_fd, problems_fd;
    struct buffer default_path;
    struct fingerprint fingerprint;
    uint64_t total_rows;
    struct results results;
};

/* Opens the inputs that the command names, and chooses the results' path. */
bool file_run_open(struct file_run *run, struct mayfly_error *error);

/* Opens the pools and the results. `format_image` is one that the problems are known to need, or NULL. */
bool file_run_prepare(struct file_run *run, const char *format_image, struct mayfly_error *error);

/* Shows the progress until every row is done. Exits after a signal, or if a result cannot be written. */
bool file_run_rows(struct file_run *run, const struct pipeline_steps *steps, struct mayfly_error *error);

/* Closes the results and the pools, and prints and frees the summary. Reports its own failures. */
bool file_run_finish(struct file_run *run, struct buffer *summary);

/* Says whether `path`, where "-" is stdout, is the regular file that `fd` has open. */
bool file_run_same_file(const char *path, int fd);

/* Reports an error of the steps above, and returns the exit status. */
int file_run_fail(const struct file_run *run, const struct mayfly_error *error);

#endif
