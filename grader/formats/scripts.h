/* Tests that are written in Python. */
#ifndef GRADER_FORMATS_SCRIPTS_H
#define GRADER_FORMATS_SCRIPTS_H

#include "grader/formats/problem.h"

/* Makes `source` the problem's one test. If it is blank, the problem has none. */
void scripts_set(struct problem *problem, enum test_shape shape, struct mayfly_bytes source);

/* The same for a member that must be there. */
bool scripts_read(struct problem *problem, enum test_shape shape, yyjson_val *row, const char *key,
                  struct mayfly_error *error);

/* Reads an "entry_point" that must be there. */
bool scripts_read_entry_point(struct problem *problem, yyjson_val *row, struct mayfly_error *error);

/* Ends the test with HumanEval's call of `check` on the entry point. */
void scripts_call_check(struct problem *problem);

/* A completion continues `prompt`. The test, and any other answer, may rely on what it defines. */
void scripts_share_prompt(struct problem *problem, struct mayfly_bytes prompt);

/* The same for a prompt that ends in a function with no body, which is the entry point if none is named. */
void scripts_share_unfinished(struct problem *problem, struct mayfly_bytes prompt);

/* Imports pytest for a test that uses it, as some harnesses do. */
void scripts_import_pytest(struct problem *problem);

/* Appends each string of a list as a line. `key` names the list, which may be NULL. */
bool scripts_append_lines(struct buffer *text, yyjson_val *list, const char *key, struct mayfly_error *error);

/* Makes a test of each assertion in a list of strings. They run after `setup`, and before any `last`. */
void scripts_set_assertions(struct problem *problem, struct mayfly_bytes setup, yyjson_val *list,
                            yyjson_val *last);

/* Reads a list of Python texts that may be assertions, code that prepares for them, or test functions. */
bool scripts_read_list(struct problem *problem, yyjson_val *list, const char *key,
                       struct mayfly_error *error);

#endif
