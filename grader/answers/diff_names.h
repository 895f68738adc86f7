/* The names of files in a diff's headers, which may be quoted, and have a prefix such as a/ and a date. */
#ifndef GRADER_ANSWERS_DIFF_NAMES_H
#define GRADER_ANSWERS_DIFF_NAMES_H

#include "grader/answers/range.h"

/* Reads the rest of a line such as "rename from". */
void diff_name_read(struct buffer *name, struct range text);

/* Reads the rest of a "diff --git" line. The path stays empty unless both names are of the same file. */
void diff_name_read_git(struct buffer *path, struct range text);

/* Reads the rest of a "---" and a "+++" line. A path stays empty if its line says that there is no file. */
void diff_name_read_pair(struct buffer *old_path, struct buffer *new_path, struct range old_text,
                         struct range new_text);

/* Fails unless the path names a file of the repository in the one plain way, and not one of git's own. */
bool diff_name_check(const struct buffer *path, struct mayfly_error *error);

void diff_name_write(struct buffer *text, const char *prefix, const struct buffer *path);

#endif
