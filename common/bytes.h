/* Runs of bytes that are held elsewhere, and checked reading from them. */
#ifndef COMMON_BYTES_H
#define COMMON_BYTES_H

#include <mayfly.h>
#include <string.h>

static inline struct mayfly_bytes bytes_of_string(const char *string)
{
    return (struct mayfly_bytes){string, strlen(string)};
}

static inline bool bytes_equal_string(struct mayfly_bytes bytes, const char *string)
{
    return bytes.size == strlen(string) && (!bytes.size || memcmp(bytes.data, string, bytes.size) == 0);
}

/* Takes the first `size` bytes off `from`, without copying them. False if there are fewer. */
static inline bool bytes_split(struct mayfly_bytes *from, struct mayfly_bytes *part, size_t size)
{
    if (size > from->size)
        return false;
    *part = (struct mayfly_bytes){from->data, size};
    if (size)
        *from = (struct mayfly_bytes){(const uint8_t *)from->data + size, from->size - size};
    return true;
}

/* The same, copying them to `to`. */
static inline bool bytes_take(struct mayfly_bytes *from, void *to, size_t size)
{
    struct mayfly_bytes part;
    if (!bytes_split(from, &part, size))
        return false;
    if (size)
        memcpy(to, part.data, size);
    return true;
}

#endif
