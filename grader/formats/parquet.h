/* Reads a Parquet file as JSON Lines, which a child process makes with pyarrow. */
#ifndef GRADER_FORMATS_PARQUET_H
#define GRADER_FORMATS_PARQUET_H

#include "common/buffer.h"

#define PARQUET_MAGIC "PAR1"

struct parquet;

/* `fd` is a whole file that can be read at any offset. Closing the reader closes it. */
struct parquet *parquet_open(int fd);
void parquet_close(struct parquet *parquet);

/* Appends some text. Returns false at the end, and then `error` has a message unless every row was given. */
bool parquet_read(struct parquet *parquet, struct buffer *text, struct mayfly_error *error);

#endif
