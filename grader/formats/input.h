/* A file's text as UTF-8, however it was saved: plain or gzip, UTF-8 or UTF-16. */
#ifndef GRADER_FORMATS_INPUT_H
#define GRADER_FORMATS_INPUT_H

#include "common/buffer.h"

struct input;

struct input *input_open(int fd); /* the descriptor stays the caller's */
void input_close(struct input *input);

/*
 * Appends some text, waiting for no more than the descriptor has to give. False at the end, where
 * input_failure tells whether it came early.
 */
bool input_read(struct input *input, struct buffer *text);
const char *input_failure(const struct input *input); /* NULL if there was none */

#endif
