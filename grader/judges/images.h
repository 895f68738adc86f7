/* Chooses the image in which an answer is judged. docs/row-settings.md gives the rules. */
#ifndef GRADER_JUDGES_IMAGES_H
#define GRADER_JUDGES_IMAGES_H

#include "grader/judges/guest.h"

/*
 * Finds the language of that name, in the image where the problem's answers must run or else in one that has
 * it. If there is none, records why and returns false.
 */
bool images_find_language(struct language *language, const char *name, const struct problem *problem,
                          const struct grade_pools *pools, struct outcome *outcome);

/* Does what `judge` does, for a grading that has no pool yet. */
void images_judge(struct grading *grading, const struct grade_pools *pools, uint64_t row_index, size_t entry);

#endif
