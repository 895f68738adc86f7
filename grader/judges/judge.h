/*
 * There is one judge for each kind of problem. It runs a sample's tests and fills in the grading's outcome.
 */
#ifndef GRADER_JUDGES_JUDGE_H
#define GRADER_JUDGES_JUDGE_H

#include "grader/judges/guest.h"

/* Sets the limits from the options and the problem, and calls the judge for the problem's kind. */
void judge(struct grading *grading, uint64_t row_index, size_t entry);

void judge_asserts(struct grading *grading);
void judge_contest(struct grading *grading);
void judge_reference(struct grading *grading);

/* ---- What they share ---- */

/* Says whether to run another test. Records a timeout if the sample has used all its time. */
bool judge_goes_on(struct grading *grading, size_t test);

/* Compiles the sample in a VM that runs none of it, so that no test can leave anything for the next. */
bool judge_compile(struct grading *grading, const char *kind, struct buffer *compiled);

/* Returns the guest's name for the shape of a problem's test. */
struct mayfly_bytes judge_test_style(const struct problem *problem);

/* Records how the job of a Python test ended. The test has passed only if the job sent `token` back. */
void judge_record_asserts(struct grading *grading, const struct mayfly_result *result,
                          struct mayfly_bytes token);

/* `whole_entry` is empty, or names the entry point of a solution that needs the problem's helpers run first.
 */
void judge_strictly(struct grading *grading, struct mayfly_bytes token, struct mayfly_bytes whole_entry);

#endif
