/* A file's text as UTF-8, however it was saved: plain or gzip, UTF-8 or UTF-16. */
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
};

/*
 * Appends some text, waiting for no more than the descriptor has to give. False at the end, where
 * input_failure tells whether it came early.
 */
bool input_read(struct input *input, struct buffer *text);
void input_close(struct input *input);

#endif
