/*
 * A growable buffer of bytes. A zeroed one is empty; once anything is appended, a NUL follows its last byte.
 * Nothing here fails: when the host has no memory left, the command says so and exits.
 */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <mayfly.h>
#include <stdarg.h>

struct text {
    char *data;
    size_t size, capacity;
};

void text_append(struct text *text, const void *data, size_t size);
void text_append_string(struct text *text, const char *string);
void text_append_byte(struct text *text, char byte);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Returns room for `size` more bytes. Fill some, then give their number to text_commit. */
char *text_reserve(struct text *text, size_t size);
void text_commit(struct text *text, size_t size);

void text_truncate(struct text *text, size_t size); /* keeps the first `size` bytes, and the memory */
void text_consume(struct text *text, size_t size);  /* drops the first `size` bytes */
void text_free(struct text *text);                  /* leaves it empty */

/* Appends all that is left to read. False, with errno set, on failure. */
bool text_read_fd(struct text *text, int fd);
bool text_read_file(struct text *text, const char *path);

struct mayfly_bytes text_bytes(const struct text *text);
struct mayfly_bytes bytes_of_string(const char *string);
bool bytes_equal_string(struct mayfly_bytes bytes, const char *string);

/* Writes every byte, waiting if the descriptor is non-blocking. False, with errno set, on failure. */
bool bytes_write(int fd, struct mayfly_bytes bytes);

/* Returns the result of an allocation, or exits with a message if it is NULL. */
void *allocated(void *memory) __attribute__((returns_nonnull));

#endif
