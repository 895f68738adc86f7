/* The growable buffer, and whole reads and writes. */
#include "common/text.h"

#include "common/options.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_BYTES 65536

void *allocated(void *memory)
{
    if (!memory) {
        fputs("mayfly: the host is out of memory\n", stderr);
        _exit(EXIT_INTERNAL);
    }
    return memory;
}

char *text_reserve(struct text *text, size_t size)
{
    if (size >= text->capacity - text->size) {
        size_t needed = size < SIZE_MAX / 4 ? text->size + size + 1 : SIZE_MAX / 2;
        size_t doubled = text->capacity ? 2 * text->capacity : 128;
        text->capacity = needed > doubled ? needed : doubled;
        text->data = allocated(realloc(text->data, text->capacity));
    }
    return text->data + text->size;
}

void text_commit(struct text *text, size_t size)
{
    text->size += size;
    text->data[text->size] = '\0';
}

void text_append(struct text *text, const void *data, size_t size)
{
    char *room = text_reserve(text, size);
    if (size)
        memcpy(room, data, size);
    text_commit(text, size);
}

void text_append_string(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_append_byte(struct text *text, char byte)
{
    *text_reserve(text, 1) = byte;
    text_commit(text, 1);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *room = text_reserve(text, 64);
    size_t room_size = text->capacity - text->size;
    int size = vsnprintf(room, room_size, format, arguments);
    if (size > 0 && (size_t)size >= room_size)
        vsnprintf(text_reserve(text, size), (size_t)size + 1, format, again);
    text_commit(text, size > 0 ? size : 0);
    va_end(again);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_truncate(struct text *text, size_t size)
{
    if (size < text->size) {
        text->size = size;
        text->data[size] = '\0';
    }
}

void text_consume(struct text *text, size_t size)
{
    size_t kept = size < text->size ? text->size - size : 0;
    if (kept)
        memmove(text->data, text->data + size, kept);
    text_truncate(text, kept);
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

/* After a failed read or write: whether to try again. */
static bool wait_to_retry(int fd, short events)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1);
    return true;
}

bool text_read_fd(struct text *text, int fd)
{
    for (;;) {
        ssize_t size = read(fd, text_reserve(text, READ_BYTES), READ_BYTES);
        text_commit(text, size > 0 ? size : 0);
        if (size == 0 || (size < 0 && !wait_to_retry(fd, POLLIN)))
            return size == 0;
    }
}

bool text_read_file(struct text *text, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool done = text_read_fd(text, fd);
    int cause = errno;
    close(fd);
    errno = cause;
    return done;
}

struct mayfly_bytes text_bytes(const struct text *text)
{
    return (struct mayfly_bytes){text->data ? text->data : "", text->size};
}

struct mayfly_bytes bytes_of_string(const char *string)
{
    return (struct mayfly_bytes){string, strlen(string)};
}

bool bytes_equal_string(struct mayfly_bytes bytes, const char *string)
{
    return bytes.size == strlen(string) && (!bytes.size || memcmp(bytes.data, string, bytes.size) == 0);
}

bool bytes_write(int fd, struct mayfly_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = write(fd, (const char *)bytes.data + done, bytes.size - done);
        if (size >= 0)
            done += size;
        else if (!wait_to_retry(fd, POLLOUT))
            return false;
    }
    return true;
}
