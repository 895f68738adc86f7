/* The members that a row of any format may have. */
#ifndef GRADER_FORMATS_SETTINGS_H
#define GRADER_FORMATS_SETTINGS_H

#include "grader/formats/problem.h"

/* Reads "files", "mayfly", "tolerance" and "checker", after the row's tests have been read. */
bool settings_read(struct problem *problem, yyjson_val *row, struct mayfly_error *error);

/* Gives the path without a leading "./". Fails unless it names a file inside the working directory. */
bool settings_check_path(struct mayfly_bytes given, const char **path, struct mayfly_error *error);

/* `path` must be a JSON string's bytes. A later file replaces an earlier one of the same path. */
bool settings_add_file(struct problem *problem, struct mayfly_bytes path, struct mayfly_bytes content,
                       struct mayfly_error *error);

/* Adds the `files` of a row, or of any other object, to the problem's. */
bool settings_read_files(struct problem *problem, yyjson_val *row, struct mayfly_error *error);

#endif
