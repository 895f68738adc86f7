/* An answer may give its program in one fence, and then only a corrected helper in a later one. */
#ifndef GRADER_ANSWERS_CORRECT_H
#define GRADER_ANSWERS_CORRECT_H

#include "grader/answers/wanted.h"

/*
 * Appends `code`, with each helper function and method as the last of the `later` codes to define it has it.
 * Returns how many of them there are up to the last that corrects something.
 */
size_t correct_append(struct buffer *program, struct range code, const struct range *later, size_t count,
                      struct wanted *wanted);

#endif
