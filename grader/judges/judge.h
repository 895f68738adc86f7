/* The ways to judge a sample, one for each kind of problem. Each fills in the grading's outcome. */
#ifndef GRADER_JUDGES_JUDGE_H
#define GRADER_JUDGES_JUDGE_H

#include "grader/judges/guest.h"

/* Sets the limits from the options and the format, and picks among the rest. */
void judge(struct grading *grading, uint64_t row_index, size_t entry);

void judge_asserts(struct grading *grading);
void judge_contest(struct grading *grading);
void judge_reference(struct grading *grading);

/* ---- What they share ---- */

/* Whether to run another test. Records a timeout if the sample's budget is spent. */
bool judge_goes_on(struct grading *grading, size_t test);

/* Compiles the sample in a VM that runs none of it, so that no test can leave anything for the next. */
bool judge_compile(struct grading *grading, const char *kind, struct buffer *compiled);

/* The guest's name for the shape of a problem's test. */
struct mayfly_bytes judge_test_style(const struct problem *problem);

/* Records the end of the job that ran assert-style tests, which passes only by showing `token`. */
void judge_record_asserts(struct grading *grading, const struct mayfly_result *result,
                          struct mayfly_bytes token);

void judge_strictly(struct grading *grading, struct mayfly_bytes token, struct mayfly_bytes whole_entry);

#endif
