/* Reads and writes the headers of Connect's frames. */
#include "frontends/http/envelope.h"

#include <endian.h>
#include <string.h>

size_t envelope_size(struct mayfly_bytes body)
{
    uint32_t size = 0;
    if (body.size >= ENVELOPE_HEADER_BYTES)
        memcpy(&size, (const uint8_t *)body.data + 1, sizeof size);
    return ENVELOPE_HEADER_BYTES + (size_t)be32toh(size);
}

const char *envelope_take(struct mayfly_bytes *body, struct mayfly_bytes *message)
{
    const uint8_t *header = body->data;
    if (body->size < ENVELOPE_HEADER_BYTES)
        return "the body ends inside a frame's header";
    if (header[0] == ENVELOPE_COMPRESSED)
        return "compressed frames are not supported";
    if (header[0] != 0)
        return "a frame has flags that no request may have";
    size_t size = envelope_size(*body) - ENVELOPE_HEADER_BYTES;
    size_t left = body->size - ENVELOPE_HEADER_BYTES;
    if (size > left)
        return "a frame is longer than the body";
    *message = (struct mayfly_bytes){header + ENVELOPE_HEADER_BYTES, size};
    *body = (struct mayfly_bytes){header + ENVELOPE_HEADER_BYTES + size, left - size};
    return NULL;
}

void envelope_header(uint8_t header[ENVELOPE_HEADER_BYTES], uint8_t flags, uint32_t size)
{
    header[0] = flags;
    size = htobe32(size);
    memcpy(header + 1, &size, sizeof size);
}
