/*
 * Grades what one request holds, and gives the result rows and a summary. The caller brings the pools and the
 * threads. If the host runs out of memory, the process exits.
 *
 * The work comes in rounds, because a row's answers cannot be counted until it has been read:
 *
 *     while ((jobs = grade_batch_next_round(batch)))
 *         call grade_batch_run once for each index below `jobs`, in any order and from any threads at once
 */
#ifndef GRADER_BATCH_H
#define GRADER_BATCH_H

#include "grader/grader.h"

struct grade_batch;

/*
 * `body` is a JSON object, and `text` is what it was parsed from. It has one of these:
 * - "samples", a list of stand-alone rows;
 * - "problem", a row with no answer, and "answers", a list of strings;
 * - "groups", a list of objects that each have a "problem" and "answers".
 *
 * Otherwise this fails with MAYFLY_ERROR_INVALID. A bad row or problem does not fail the batch: it gets
 * `invalid` results. The body, its text, the pools and the options' network must outlive the batch.
 */
struct grade_batch *grade_batch_open(const struct grade_pools *pools, const struct grade_options *options,
                                     yyjson_val *body, struct mayfly_bytes text, struct mayfly_error *error);

/* The same for a body whose "problems" are a list of rows to check. Its results are their findings. */
struct grade_batch *grade_batch_open_to_check(const struct grade_pools *pools,
                                              const struct grade_options *options, struct mayfly_bytes text,
                                              struct mayfly_error *error);

/* Returns how many jobs the next round has, or 0 at the end. All of the last round's must have been run. */
size_t grade_batch_next_round(struct grade_batch *batch);

/* Does one job and waits for it, in one VM at a time (two if strict). */
void grade_batch_run(struct grade_batch *batch, size_t index);

/* Appends {"results": [...], "summary": {...}}. Call it once, after the last round. */
void grade_batch_reply(struct grade_batch *batch, struct buffer *reply);

/* Jobs may be left undone, but none may be running. */
void grade_batch_close(struct grade_batch *batch);

#endif
