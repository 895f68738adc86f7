/* Finds the diff in a model's answer to a patch row. */
#ifndef GRADER_ANSWERS_PATCH_H
#define GRADER_ANSWERS_PATCH_H

#include "grader/answers/range.h"

/* Appends the answer's last fence that holds a diff, and those before it that change only other files. */
void patch_extract(struct buffer *patch, struct range answer);

#endif
