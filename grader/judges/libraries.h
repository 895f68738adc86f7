/* Reads, in what a compiler or a program said, the name of a library that the image lacks. */
#ifndef GRADER_JUDGES_LIBRARIES_H
#define GRADER_JUDGES_LIBRARIES_H

#include "common/buffer.h"
#include "languages/language.h"

/* If the text has one of the row's `missing_library` patterns, appends what its first group matched. */
void libraries_find_missing(const struct language *language, struct mayfly_bytes text, struct buffer *name);

#endif
