/* The tags and tokens that a model writes around its answer. One that is in a string or a comment is code. */
#ifndef GRADER_ANSWERS_MARKS_H
#define GRADER_ANSWERS_MARKS_H

#include "grader/answers/range.h"

/* Narrows `text` to what follows its reasoning. Returns false if the reasoning never ends. */
bool marks_drop_reasoning(struct range *text);

/* Returns what is inside <answer>, [BEGIN] and their kin, up to any end-of-text token. */
struct range marks_unwrap(struct range text);

#endif
