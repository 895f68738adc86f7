/* Reads a Parquet file or Kattis's packages as JSON Lines, which a child process makes with Python. */
#ifndef GRADER_FORMATS_CONVERTER_H
#define GRADER_FORMATS_CONVERTER_H

#include "common/buffer.h"

#define PARQUET_MAGIC "PAR1"

struct converter;

/* `fd` is a whole file that can be read at any offset. Closing the converter closes it. */
struct converter *converter_open_parquet(int fd);
void converter_close(struct converter *converter);

/* Appends some text. Returns false at the end, and then `error` has a message unless every row was given. */
bool converter_read(struct converter *converter, struct buffer *text, struct mayfly_error *error);

/* Whether a path is a folder, or is named like an archive of packages. */
bool converter_takes_as_packages(const char *path);

/* Gives a temporary file that has a row for each package at `path`. */
bool converter_read_packages(const char *path, int *fd, struct mayfly_error *error);

#endif
