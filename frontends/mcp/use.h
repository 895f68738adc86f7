/* One use of a tool, and the result that it builds. */
#ifndef MCP_USE_H
#define MCP_USE_H

#include "service/accounting/audit.h"

struct use {
    yyjson_val *arguments;
    const struct caller *caller;
    struct sandbox *sandbox;
    struct mayfly_error error;

    struct buffer text;
    struct buffer images; /* content blocks, each after a comma */
    unsigned image_count;
    struct buffer structured; /* a JSON object, or empty */
    bool failed;
};

static inline void end_line(struct buffer *text)
{
    if (text->size && text->data[text->size - 1] != '\n')
        buffer_append_byte(text, '\n');
}

bool run_program(struct use *use);

#endif
