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
void judge_in_source(struct grading *grading);
void judge_reference(struct grading *grading);
void judge_repository(struct grading *grading);

/* ---- What they share ---- */

/* Says whether to run another test. Records a timeout if the sample has used all its time. */
bool judge_goes_on(struct grading *grading, size_t test);

/* Compiles the sample in a VM that runs none of it, so that no test can leave anything for the next. */
bool judge_compile(struct grading *grading, const char *kind, struct buffer *compiled);

/* Runs a job that holds nothing of a sample's, and appends the text that it replies with. */
bool judge_ask(struct grading *grading, struct mayfly_message request, struct buffer *text,
               struct mayfly_error *error);

#endif
