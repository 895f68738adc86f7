/* Reads a file's text as UTF-8, whether it was saved plain or with gzip, and as UTF-8, UTF-16 or Parquet. */
#ifndef GRADER_FORMATS_INPUT_H
#define GRADER_FORMATS_INPUT_H

#include "common/buffer.h"

#include <iconv.h>
#include <zlib.h>

/* Set `fd`, which stays the caller's to close, and leave the rest zero. */
struct input {
    int fd;
    bool started, compressed, in_member, ended, has_encoding, big_endian;
    iconv_t utf16; /* NULL if the text is UTF-8 already */
    z_stream stream;
    struct buffer stored; /* read, and not yet inflated */
    struct buffer plain;  /* inflated, and not yet decoded */
    const char *failure;  /* NULL unless reading ended with an error */

    struct converter *parquet; /* NULL unless the file is Parquet */
    struct mayfly_error error; /* holds the text of a failure that is not constant */
};

/*
 * Appends the text that the descriptor has ready, and waits only if it has none. Returns false at the end of
 * the file, or after an error, which `failure` then describes.
 */
bool input_read(struct input *input, struct buffer *text);
void input_close(struct input *input);

#endif
