/* Compares two values from json_parse as Python's == would, so that 1, 1.0 and True are equal. */
#ifndef GRADER_FORMATS_EQUALITY_H
#define GRADER_FORMATS_EQUALITY_H

#include "common/json.h"

/* The tolerance is absolute, and relative too where the expected number is no integer. */
bool values_are_equal(yyjson_val *expected, yyjson_val *actual, double tolerance);

#endif
