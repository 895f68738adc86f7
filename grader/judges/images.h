/* Chooses the image in which an answer is judged. docs/row-settings.md gives the rules. */
#ifndef GRADER_JUDGES_IMAGES_H
#define GRADER_JUDGES_IMAGES_H

#include "grader/judges/guest.h"

/* Does what `judge` does, for a grading that has no pool yet. */
void images_judge(struct grading *grading, const struct grade_pools *pools, uint64_t row_index, size_t entry);

#endif
