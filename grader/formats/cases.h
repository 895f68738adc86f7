/* Tests that give an input and expect an output: text for a program, or arguments for a function. */
#ifndef GRADER_FORMATS_CASES_H
#define GRADER_FORMATS_CASES_H

#include "grader/formats/problem.h"

/* Text may be a string, a number, which is taken as it was written, or a list of lines. */
bool cases_read_text(struct problem *problem, yyjson_val *value, struct mayfly_bytes *text);

/* The same, for what a program reads. Windows's line ends become newlines. */
bool cases_read_input(struct problem *problem, yyjson_val *value, struct mayfly_bytes *text);

/* Adds a test of the problem's kind. A call's input is a list of arguments, or a JSON value on each line. */
bool cases_add(struct problem *problem, yyjson_val *input, yyjson_val *output, struct mayfly_error *error);

/* Adds a test for each item of two lists, which must be of one length. */
bool cases_add_pairs(struct problem *problem, yyjson_val *inputs, yyjson_val *outputs,
                     struct mayfly_error *error);

/* If the member names a function, the tests call it. Otherwise they are tests of stdin and stdout. */
bool cases_read_function(struct problem *problem, yyjson_val *object, const char *key,
                         struct mayfly_error *error);

/* Reads an object with the lists "inputs" and "outputs", and perhaps "fn_name". */
bool cases_read_lists(struct problem *problem, yyjson_val *object, struct mayfly_error *error);

/* Reads a list of {input, output}. Each may name its function, and if it does not, `row` may. */
bool cases_read_list(struct problem *problem, yyjson_val *tests, yyjson_val *row, struct mayfly_error *error);

/* Fails for a fault in the test that would be added next. */
#define cases_fail(problem, error, what) fail_invalid(error, "test %zu: %s", (problem)->test_count + 1, what)

#endif
