/* A part of a text that is held elsewhere. The text may hold any bytes, and need not end in a NUL. */
#ifndef GRADER_ANSWERS_RANGE_H
#define GRADER_ANSWERS_RANGE_H

#include "grader/formats/source.h"

struct range {
    const char *start, *end;
};

static inline struct range range_of(struct mayfly_bytes bytes)
{
    const char *start = bytes.size ? bytes.data : "";
    return (struct range){start, start + bytes.size};
}

static inline size_t range_size(struct range range)
{
    return range.end - range.start;
}

static inline struct mayfly_bytes range_bytes(struct range range)
{
    return (struct mayfly_bytes){range.start, range_size(range)};
}

static inline void range_append(struct buffer *buffer, struct range range)
{
    buffer_append(buffer, range.start, range_size(range));
}

static inline bool range_starts_with_range(struct range range, struct range part)
{
    return range_size(range) >= range_size(part) && memcmp(range.start, part.start, range_size(part)) == 0;
}

static inline bool range_equals(struct range range, struct range other)
{
    return range_size(range) == range_size(other) && range_starts_with_range(range, other);
}

static inline bool range_starts_with(struct range range, const char *part)
{
    return range_starts_with_range(range, range_of(bytes_of_string(part)));
}

static inline bool range_is(struct range range, const char *text)
{
    return range_size(range) == strlen(text) && range_starts_with(range, text);
}

static inline const char *range_find(struct range range, const char *part)
{
    return memmem(range.start, range_size(range), part, strlen(part));
}

/* Takes the first line off `rest`, with its line end. */
static inline struct range range_take_line(struct range *rest)
{
    const char *newline = memchr(rest->start, '\n', range_size(*rest));
    struct range line = {rest->start, newline ? newline + 1 : rest->end};
    rest->start = line.end;
    return line;
}

static inline struct range range_trim(struct range range)
{
    while (range.start < range.end && isspace((unsigned char)*range.start))
        range.start++;
    while (range.start < range.end && isspace((unsigned char)range.end[-1]))
        range.end--;
    return range;
}

static inline struct range range_without_bom(struct range range)
{
    return range_of(text_without_bom(range_bytes(range)));
}

#endif
