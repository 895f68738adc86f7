/* Completes the code of one fence with the helpers, constants and imports that it needs from the others. */
#ifndef GRADER_ANSWERS_BORROW_H
#define GRADER_ANSWERS_BORROW_H

#include "grader/answers/names.h"

/*
 * Appends `codes[chosen]`, after the statements from the other codes that define a name which it or `wanted`
 * uses and which neither it nor `provided` defines. A code after `last` lends an import or a variable only
 * if it lends a function or a class too, or holds nothing but imports and constants.
 */
void borrow_append(struct buffer *program, const struct range *codes, size_t count, size_t chosen,
                   size_t last, const struct names *wanted, struct range provided);

#endif
