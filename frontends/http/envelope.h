/* The Connect protocol's streaming frames: a byte of flags, a big-endian 32-bit length, then a message. */
#ifndef HTTP_ENVELOPE_H
#define HTTP_ENVELOPE_H

#include <mayfly.h>

enum {
    ENVELOPE_HEADER_BYTES = 5,
    ENVELOPE_COMPRESSED = 1,
    ENVELOPE_END_OF_STREAM = 2,
};

/* Takes the first message off the front of a request's body. Returns NULL, or what is wrong with it. */
const char *envelope_take(struct mayfly_bytes *body, struct mayfly_bytes *message);

/* The size of the first frame, or of a header if not even that has come. */
size_t envelope_size(struct mayfly_bytes body);

void envelope_header(uint8_t header[ENVELOPE_HEADER_BYTES], uint8_t flags, uint32_t size);

#endif
