/* Grades a file's rows on several threads, and hands the results over in the rows' order. */
#ifndef GRADER_PIPELINE_H
#define GRADER_PIPELINE_H

#include "grader/grader.h"
#include "grader/report/results.h"

struct pipeline;

struct pipeline_progress {
    uint64_t samples, passed; /* the results so far, those of an earlier run included */
    double rows;              /* of the input that they cover */
};

/* Skips as many samples as `results` has already. The arguments must outlive the pipeline. */
struct pipeline *pipeline_start(const struct grader *grader, struct rows *rows, struct results *results,
                                unsigned threads, struct mayfly_error *error);

/* A descriptor that becomes readable when every result is written, or when one could not be. */
int pipeline_fd(const struct pipeline *pipeline);

struct pipeline_progress pipeline_progress(struct pipeline *pipeline);

/* After a failure, threads may still be grading: all that is left to do is to exit. */
bool pipeline_finish(struct pipeline *pipeline, struct mayfly_error *error);

/* Lets no further row be written, so that the process can exit. */
void pipeline_halt(struct pipeline *pipeline);

#endif
