/* Keeps JSON texts to be parsed later: the first 64 MiB in memory, and the rest in a temporary file. */
#ifndef GRADER_FORMATS_SPOOL_H
#define GRADER_FORMATS_SPOOL_H

#include "common/json.h"

/* Start with `fd` at -1 and the rest zero. */
struct spool {
    struct buffer memory;
    int fd;
    size_t size; /* of all the texts so far, which is the offset of the next */
};

bool spool_append(struct spool *spool, struct mayfly_bytes text, struct mayfly_error *error);

/* Parses one of the texts. Threads may call this at once. */
yyjson_doc *spool_parse(const struct spool *spool, size_t offset, size_t size, struct mayfly_error *error);

void spool_free(struct spool *spool);

/* Appends to a temporary file that has no name, and makes that file first if `*fd` is -1. */
bool spool_write(int *fd, struct mayfly_bytes bytes, struct mayfly_error *error);

#endif
