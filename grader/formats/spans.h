/*
 * Finds the parts of a JSON object or array as they were written, so that a row's own fields can be copied
 * unchanged and a request's rows can be judged one by one. It checks nothing, and is safe on any bytes.
 */
#ifndef GRADER_FORMATS_SPANS_H
#define GRADER_FORMATS_SPANS_H

#include "common/buffer.h"

struct spans {
    const char *next, *end;
};

/* Returns false unless `text` starts with `bracket`, after any blanks. */
bool spans_open(struct spans *spans, struct mayfly_bytes text, char bracket);

/*
 * Gives an array's next item, or an object's next key (with its quotes) or value. Returns false at the end.
 */
bool spans_next(struct spans *spans, struct mayfly_bytes *span);

/* After the last span: whether the closing bracket was there, which it is not in a text that is cut short. */
bool spans_ended(const struct spans *spans);

bool span_is_key(struct mayfly_bytes span, const char *key);

/* Appends a span without its line ends and their indentation. */
void span_append_flat(struct buffer *text, struct mayfly_bytes span);

#endif
