/*
 * Grades the stand-alone rows of one request, and gives their result rows and a summary. The caller brings
 * the pools and the threads. If the host runs out of memory, the process exits.
 */
#ifndef GRADER_BATCH_H
#define GRADER_BATCH_H

#include "grader/grader.h"

struct grade_batch;

/*
 * `body` is the text of a JSON object whose member "samples" is an array of rows. The body, the pools and the
 * options' network must outlive the batch. Fails with MAYFLY_ERROR_INVALID if there is no such array. A bad
 * row does not fail the batch: it gets an `invalid` result.
 */
struct grade_batch *grade_batch_open(const struct grade_pools *pools, const struct grade_options *options,
                                     struct mayfly_bytes body, struct mayfly_error *error);
size_t grade_batch_size(const struct grade_batch *batch);

/*
 * Grades one row and waits for it, in one VM at a time (two if strict). Call it once for each index below
 * the size, in any order and from any threads at once.
 */
void grade_batch_run(struct grade_batch *batch, size_t index);

/* Call this after every row has been run. The batch owns the text, {"results": [...], "summary": {...}}. */
struct mayfly_bytes grade_batch_reply(struct grade_batch *batch);

/* Rows may be left ungraded, but none may be running. */
void grade_batch_close(struct grade_batch *batch);

#endif
