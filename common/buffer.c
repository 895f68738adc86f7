/* Byte queues, and checked reading from a run of bytes. */
#include "common/buffer.h"

#include <stdlib.h>
#include <string.h>

#define SMALLEST_CAPACITY 256
#define KEPT_CAPACITY (64 * 1024)

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t held = buffer_size(buffer);
    /* Moving no more than was consumed keeps the cost linear. */
    if (buffer->start && buffer->start >= held) {
        memcpy(buffer->memory, buffer->memory + buffer->start, held);
        buffer->start = 0;
        buffer->end = held;
    }
    if (buffer->memory && size <= buffer->capacity - buffer->end)
        return buffer->memory + buffer->end;

    size_t capacity = buffer->capacity ? 2 * buffer->capacity : SMALLEST_CAPACITY;
    if (capacity < buffer->end + size)
        capacity = buffer->end + size;
    uint8_t *memory = size < SIZE_MAX / 4 ? realloc(buffer->memory, capacity) : NULL;
    if (!memory) {
        buffer->failed = true;
        return NULL;
    }
    buffer->memory = memory;
    buffer->capacity = capacity;
    return memory + buffer->end;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (!size)
        return true;
    uint8_t *room = buffer_reserve(buffer, size);
    if (!room)
        return false;
    memcpy(room, data, size);
    buffer->end += size;
    return true;
}

bool buffer_append_string(struct buffer *buffer, const char *text)
{
    return buffer_append(buffer, text, strlen(text) + 1);
}

void buffer_trim(struct buffer *buffer)
{
    if (!buffer_size(buffer) && buffer->capacity > KEPT_CAPACITY && !buffer->failed)
        buffer_free(buffer);
}

void buffer_clear(struct buffer *buffer)
{
    buffer->start = buffer->end = 0;
    buffer->failed = false;
    buffer_trim(buffer);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct buffer){0};
}

bool bytes_split(struct mayfly_bytes *from, struct mayfly_bytes *part, size_t size)
{
    if (size > from->size)
        return false;
    *part = (struct mayfly_bytes){from->data, size};
    if (size)
        *from = (struct mayfly_bytes){(const uint8_t *)from->data + size, from->size - size};
    return true;
}

bool bytes_take(struct mayfly_bytes *from, void *to, size_t size)
{
    struct mayfly_bytes part;
    if (!bytes_split(from, &part, size))
        return false;
    if (size)
        memcpy(to, part.data, size);
    return true;
}
