/*
 * A run of bytes that grows at its end and may be consumed from its start. A zeroed buffer is empty. Once
 * anything has been appended, a NUL follows the last byte, so text in a buffer is also a C string.
 *
 * When the host has no memory left, an append fails and sets `failed`. libmayfly checks for that. The mayfly
 * command does not have to, because it sets buffer_on_exhausted to a function that exits.
 */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include "common/bytes.h"

#include <stdarg.h>

struct buffer {
    char *data; /* NULL until the first append. Its owner may take and free it if nothing was consumed */
    size_t size;
    size_t consumed, capacity; /* the allocation starts `consumed` bytes before `data` */
    bool failed;               /* stays set until buffer_clear */
};

extern void (*buffer_on_exhausted)(void);

/* Unlike `data`, these two are never NULL. */
static inline const char *buffer_data(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline struct mayfly_bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct mayfly_bytes){buffer_data(buffer), buffer->size};
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_string(struct buffer *buffer, const char *string);
void buffer_append_byte(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Returns room for `size` more bytes, or NULL. Fill some of it, then give their number to buffer_commit. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);

/* Drops the first `size` bytes. They stay readable until the next append, reserve, trim or clear. */
void buffer_consume(struct buffer *buffer, size_t size);

void buffer_truncate(struct buffer *buffer, size_t size); /* keeps the first `size` bytes, and the memory */
void buffer_trim(struct buffer *buffer);  /* gives back the memory of a large buffer that is empty */
void buffer_clear(struct buffer *buffer); /* empties, then trims */
void buffer_free(struct buffer *buffer);  /* leaves it empty */

#endif
