/* Runs an interactive test: the solution and the interactor, each in its own VM, with their streams joined.
 */
#ifndef GRADER_JUDGES_INTERACTION_H
#define GRADER_JUDGES_INTERACTION_H

#include "grader/judges/entrant.h"
#include "grader/judges/jury.h"

/* Records the failure, if there is one. The zeroed ruling becomes an acceptance only if the test is passed.
 */
void interaction_run(struct grading *grading, size_t test, const struct entrant *entrant,
                     const struct jury *jury, struct ruling *ruling);

#endif
