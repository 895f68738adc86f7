/* The host's one growable buffer. */
#include "common/buffer.h"

#include "common/thread.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SMALLEST_CAPACITY 128
#define KEPT_CAPACITY (64 * 1024 + 1) /* with the NUL */
#define HUGE_CAPACITY (32 << 20)      /* malloc never keeps so much for reuse */
#define SLICE_BYTES (2 << 20)

void (*buffer_on_exhausted)(void);

static char *allocation_of(const struct buffer *buffer)
{
    return buffer->consumed ? buffer->data - buffer->consumed : buffer->data;
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    /* Moving no more bytes than were consumed keeps the cost of a queue linear. */
    if (buffer->consumed && buffer->consumed >= buffer->size) {
        buffer->data = memmove(allocation_of(buffer), buffer->data, buffer->size + 1);
        buffer->consumed = 0;
    }
    size_t used = buffer->consumed + buffer->size;
    if (size < buffer->capacity - used)
        return buffer->data + buffer->size;

    size_t capacity = buffer->capacity ? 2 * buffer->capacity : SMALLEST_CAPACITY;
    if (capacity <= used + size)
        capacity = used + size + 1;
    char *allocation = size < SIZE_MAX / 4 ? realloc(allocation_of(buffer), capacity) : NULL;
    if (!allocation) {
        if (buffer_on_exhausted)
            buffer_on_exhausted();
        buffer->failed = true;
        return NULL;
    }
    buffer->data = allocation + buffer->consumed;
    buffer->capacity = capacity;
    return buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    char *room = buffer_reserve(buffer, size);
    if (!room)
        return false;
    if (size)
        memcpy(room, data, size);
    buffer_commit(buffer, size);
    return true;
}

void buffer_append_string(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

void buffer_append_byte(struct buffer *buffer, char byte)
{
    buffer_append(buffer, &byte, 1);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *room = buffer_reserve(buffer, 64);
    size_t room_size = room ? buffer->capacity - buffer->consumed - buffer->size : 0;
    int size = vsnprintf(room, room_size, format, arguments);
    if (size > 0 && (size_t)size >= room_size && (room = buffer_reserve(buffer, size)))
        vsnprintf(room, (size_t)size + 1, format, again);
    if (room)
        buffer_commit(buffer, size > 0 ? size : 0);
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    size = size < buffer->size ? size : buffer->size;
    if (!size)
        return;
    buffer->data += size;
    buffer->consumed += size;
    buffer->size -= size;
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void buffer_trim(struct buffer *buffer)
{
    if (!buffer->size && buffer->capacity > KEPT_CAPACITY && !buffer->failed)
        buffer_free(buffer);
}

void buffer_clear(struct buffer *buffer)
{
    buffer_consume(buffer, buffer->size);
    buffer->failed = false;
    buffer_trim(buffer);
}

/* The pages go a slice at a time, because no other thread can map memory during such a call. */
static void *free_huge(void *allocation)
{
    char *end = (char *)allocation + malloc_usable_size(allocation);
    char *slice = (char *)allocation + -(uintptr_t)allocation % SLICE_BYTES;
    for (; end - slice >= SLICE_BYTES; slice += SLICE_BYTES)
        madvise(slice, SLICE_BYTES, MADV_DONTNEED);
    free(allocation);
    return NULL;
}

/* Giving back hundreds of MiB takes tens of milliseconds, and the caller may be an event loop. */
void buffer_free(struct buffer *buffer)
{
    if (buffer->capacity <= HUGE_CAPACITY || thread_start(free_huge, allocation_of(buffer), 0) != 0)
        free(allocation_of(buffer));
    *buffer = (struct buffer){0};
}
