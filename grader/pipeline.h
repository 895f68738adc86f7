/* Grades or checks a file's rows on several threads, and hands the results over in the rows' order. */
#ifndef GRADER_PIPELINE_H
#define GRADER_PIPELINE_H

#include "grader/formats/rows.h"
#include "grader/report/results.h"

struct pipeline;

struct pipeline_progress {
    uint64_t samples, passed; /* the results so far, those of an earlier run included */
    double rows;              /* how many rows of the input those results cover */
};

/* What is done with each row. Reading makes an item of it, and each of the item's entries gives a result. */
struct pipeline_steps {
    void *(*read)(void *context, const struct row *row, size_t *entries); /* in order, one at a time */
    void (*run)(void *context, const void *item, size_t entry, struct buffer *result);
    void (*free)(void *item);
    struct pipeline_progress (*count)(void *context); /* the results that were added; `rows` is not used */
    void *context;
    int64_t (*code_index)(const void *item, size_t entry); /* NULL if every item has one entry */
};

/*
 * Skips the entries that `results` already has from an earlier run, and fails if they are numbered otherwise
 * than that run's results. The arguments must outlive the pipeline.
 */
struct pipeline *pipeline_start(const struct pipeline_steps *steps, struct rows *rows,
                                struct results *results, unsigned threads, struct mayfly_error *error);

/* Returns a descriptor that becomes readable when every result is written, or when one could not be. */
int pipeline_fd(const struct pipeline *pipeline);

struct pipeline_progress pipeline_progress(struct pipeline *pipeline);

/* Frees the pipeline. If it fails, threads may still be grading, and the caller must exit the process. */
bool pipeline_finish(struct pipeline *pipeline, struct mayfly_error *error);

/* Lets no further row be written, so that the process can exit. */
void pipeline_halt(struct pipeline *pipeline);

#endif
