/* Reads a multipart/form-data body (RFC 7578) that is whole in memory. */
#ifndef HTTP_MULTIPART_H
#define HTTP_MULTIPART_H

#include <limits.h>
#include <mayfly.h>

struct multipart {
    char delimiter[80]; /* CR LF, two hyphens and the boundary */
    size_t delimiter_size;
    const char *next, *end;
    const char *problem; /* NULL unless the body is malformed */
};

struct multipart_part {
    char name[64];
    char filename[PATH_MAX];     /* "" if it has none */
    struct mayfly_bytes content; /* within the body */
};

void multipart_open(struct multipart *reader, const char *content_type, struct mayfly_bytes body);

/* False after the last part, or at a problem. */
bool multipart_next(struct multipart *reader, struct multipart_part *part);

#endif
