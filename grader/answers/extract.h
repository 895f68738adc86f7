/* Finds the code in a chat model's answer. */
#ifndef GRADER_ANSWERS_EXTRACT_H
#define GRADER_ANSWERS_EXTRACT_H

#include "grader/answers/range.h"
#include "grader/formats/problem.h"

/* Appends the code of the fence that best answers the problem. Returns false if no fence may hold Python. */
bool extract_fence(struct buffer *code, struct range answer, const struct problem *problem);

/* Returns the text between <code> and </code> and before END SOLUTION. Any of the three may be missing. */
struct range extract_tagged(struct range answer);

#endif
