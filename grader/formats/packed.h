/*
 * Unpacks LiveCodeBench's private tests, which are one string, pickled, compressed and put in base64.
 * SandboxFusion's copy first puts the string in a dict, under the key "input_output".
 */
#ifndef GRADER_FORMATS_PACKED_H
#define GRADER_FORMATS_PACKED_H

#include "common/buffer.h"

#define PACKED_BYTES_MAX ((size_t)1 << 30)

/* Whether text is base64 that starts as compressed data does. No Python that tests anything is. */
bool packed_looks_so(struct mayfly_bytes text);

/*
 * Fills the empty `text` with the string and returns NULL, or returns what is wrong, worded to follow the
 * field's name. A pickle that holds anything else is refused, so nothing in it is ever run.
 */
const char *packed_read(struct buffer *text, struct mayfly_bytes packed);

/* Finds the string in a pickle. This is packed_read's last step, which the fuzzer calls directly. */
bool packed_find_string(struct mayfly_bytes pickle, struct mayfly_bytes *string);

#endif
