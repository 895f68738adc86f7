/* A queue of bytes that grows as needed. A zeroed buffer is empty. */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include "mayfly.h"

struct buffer {
    uint8_t *memory;
    size_t start, end, capacity;
    bool failed; /* memory ran out, and something was not appended; stays set until buffer_clear */
};

static inline size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Never NULL. Consumed bytes stay where they are until the next append, reserve, trim or clear. */
static inline const uint8_t *buffer_data(const struct buffer *buffer)
{
    return buffer->memory ? buffer->memory + buffer->start : (const uint8_t *)"";
}

static inline struct mayfly_bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct mayfly_bytes){buffer_data(buffer), buffer_size(buffer)};
}

static inline void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->start += size;
}

/* Returns room for at least `size` more bytes, or NULL. The caller adds what it wrote to `end`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
bool buffer_append(struct buffer *buffer, const void *data, size_t size);
bool buffer_append_string(struct buffer *buffer, const char *text); /* with its NUL */

void buffer_trim(struct buffer *buffer);  /* gives back the memory of a large buffer that is empty */
void buffer_clear(struct buffer *buffer); /* empties, then trims */
void buffer_free(struct buffer *buffer);

/* Moves the first `size` bytes of `from` to `to`, or returns false if there are fewer. */
bool bytes_take(struct mayfly_bytes *from, void *to, size_t size);
bool bytes_split(struct mayfly_bytes *from, struct mayfly_bytes *part, size_t size); /* without copying */

#endif
