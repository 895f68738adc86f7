/* LiveCodeBench's private tests: base64 of zlib of a pickle of one string. */
#ifndef GRADER_FORMATS_PACKED_H
#define GRADER_FORMATS_PACKED_H

#include "common/buffer.h"

#define PACKED_BYTES_MAX ((size_t)1 << 30)

/*
 * Fills the empty `text` with the string and returns NULL, or returns what is wrong, worded to follow the
 * field's name. A pickle that holds anything else is refused, so nothing in it is ever run.
 */
const char *packed_read(struct buffer *text, struct mayfly_bytes packed);

/* The last step alone: finds the string in a pickle. */
bool packed_find_string(struct mayfly_bytes pickle, struct mayfly_bytes *string);

#endif
