/* A checker is a problem's own Python that judges an output. It runs in a VM that has none of the sample's
 * code. */
#ifndef GRADER_JUDGES_CHECKER_H
#define GRADER_JUDGES_CHECKER_H

#include "grader/judges/guest.h"

/* Sees that the checker loads, and sets the outcome's `tests_free`. Returns false if the row cannot be
 * graded. */
bool checker_prepare(struct grading *grading);

bool checker_accepts(struct grading *grading, size_t index, struct mayfly_bytes actual);

#endif
