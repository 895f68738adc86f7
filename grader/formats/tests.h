/* Reads a member that may hold its tests in any shape, such as "tests" or "ground_truth". */
#ifndef GRADER_FORMATS_TESTS_H
#define GRADER_FORMATS_TESTS_H

#include "grader/formats/problem.h"

/* Whether text begins as a JSON object or list does. */
bool tests_look_like_data(struct mayfly_bytes text);

/*
 * Returns the value that the member `key` stands for. Text may be JSON, a Python literal or a packed pickle,
 * and any other text is returned as the string that it is. Returns NULL on failure.
 */
yyjson_val *tests_decode(struct problem *problem, yyjson_val *row, const char *key,
                         struct mayfly_error *error);

/*
 * Reads what tests_decode gave: Python source, a list of assertions, a list of inputs with their outputs, or
 * an object in any format.
 */
bool tests_read_value(struct problem *problem, yyjson_val *value, yyjson_val *row, const char *key,
                      struct mayfly_error *error);

/* Does both. */
bool tests_read(struct problem *problem, yyjson_val *row, const char *key, struct mayfly_error *error);

#endif
