/* A test in source may be in any language, which the caller can name after the row has been read. */
#ifndef GRADER_FORMATS_IN_SOURCE_H
#define GRADER_FORMATS_IN_SOURCE_H

#include "grader/formats/problem.h"

/* Fills in the problem's `in_source` from a row whose test has been read, if that may be in any language. */
void in_source_read(struct problem *problem, yyjson_val *row);

#endif
