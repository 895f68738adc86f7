/* Only quotes and brackets are looked at, since they alone decide where a value ends. */
#include "grader/formats/spans.h"

#include <string.h>

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static const char *skip(const char *next, const char *end, const char *set)
{
    while (next < end && is_one_of(*next, set))
        next++;
    return next;
}

/* Goes from just past an opening quote to just past the closing one. */
static const char *skip_string(const char *next, const char *end)
{
    for (const char *quote; (quote = memchr(next, '"', end - next)); next = quote + 1) {
        const char *backslashes = quote;
        while (backslashes > next && backslashes[-1] == '\\')
            backslashes--;
        if ((quote - backslashes) % 2 == 0)
            return quote + 1;
    }
    return end;
}

bool spans_open(struct spans *spans, struct mayfly_bytes text, char bracket)
{
    if (!text.size)
        return false;
    spans->end = (const char *)text.data + text.size;
    spans->next = skip(text.data, spans->end, " \t\r\n\xef\xbb\xbf");
    return spans->next < spans->end && *spans->next++ == bracket;
}

bool spans_next(struct spans *spans, struct mayfly_bytes *span)
{
    const char *end = spans->end, *start = skip(spans->next, end, " \t\r\n,:"), *next = start;
    if (start == end || *start == '}' || *start == ']')
        return false;
    size_t depth = 0;
    do {
        char byte = *next++;
        if (byte == '"')
            next = skip_string(next, end);
        else if (byte == '{' || byte == '[')
            depth++;
        else if (byte == '}' || byte == ']')
            depth--;
    } while (next < end && (depth || !is_one_of(*next, " \t\r\n,:]}")));
    *span = (struct mayfly_bytes){start, next - start};
    spans->next = next;
    return true;
}

bool spans_ended(const struct spans *spans)
{
    return skip(spans->next, spans->end, " \t\r\n,:") < spans->end;
}

bool span_is_key(struct mayfly_bytes span, const char *key)
{
    return span.size == strlen(key) + 2 && memcmp((const char *)span.data + 1, key, span.size - 2) == 0;
}

void span_append_flat(struct buffer *text, struct mayfly_bytes span)
{
    const char *next = span.data, *end = next + span.size;
    if (!memchr(next, '\n', span.size) && !memchr(next, '\r', span.size)) {
        buffer_append(text, next, span.size);
        return;
    }
    while (next < end) {
        const char *line = next;
        while (next < end && *next != '\n' && *next != '\r')
            next++;
        buffer_append(text, line, next - line);
        next = skip(next, end, " \t\r\n");
    }
}
