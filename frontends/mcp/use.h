/* One use of a tool, and the result that it builds. */
#ifndef MCP_USE_H
#define MCP_USE_H

#include "service/accounting/audit.h"

enum {
    TEXT_BYTES_MAX = 50000,
    IMAGE_BYTES_MAX = 5 << 20, /* in base64 */
    READ_BYTES_MAX = 16 << 20,
};

struct use {
    yyjson_val *arguments;
    const struct caller *caller;
    bool takes_links; /* the client's revision has blocks that link to a resource */
    struct sandbox *sandbox;
    struct mayfly_error error;

    struct buffer text;
    struct buffer blocks; /* the content that follows the text, each block after a comma */
    unsigned image_count;
    struct buffer structured; /* a JSON object, or empty */
    bool failed;
};

static inline void end_line(struct buffer *text)
{
    if (text->size && text->data[text->size - 1] != '\n')
        buffer_append_byte(text, '\n');
}

/* False only if `base64` is empty. An image that cannot be shown leaves a line of text in its place. */
bool add_image(struct use *use, const char *mime_type, struct mayfly_bytes base64);
void write_result(struct use *use, struct buffer *result);

/* These three set `sandbox`, which the caller drops. Connecting resumes it, and renews its timeout. */
bool start_sandbox(struct use *use, bool temporary);
bool connect_sandbox(struct use *use, const char *id);

/* The one that the arguments name. If they name none and none is required, one for this call alone. */
bool find_sandbox(struct use *use, bool required);

bool run_program(struct use *use);
bool read_file(struct use *use);
bool write_file(struct use *use);

#endif
