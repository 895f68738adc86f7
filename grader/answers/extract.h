/* Finds the code in a chat model's answer. */
#ifndef GRADER_ANSWERS_EXTRACT_H
#define GRADER_ANSWERS_EXTRACT_H

#include "common/buffer.h"

/*
 * Appends the last Markdown fence that defines the first name in `entry_point`, else the last marked as
 * Python, else the last unmarked one. Returns false if there is none.
 */
bool extract_fence(struct buffer *code, struct mayfly_bytes answer, struct mayfly_bytes entry_point);

/* Returns the text between <code> and </code> and before END SOLUTION. Any of the three may be missing. */
struct mayfly_bytes extract_tagged(struct mayfly_bytes answer);

#endif
