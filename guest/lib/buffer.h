/* A queue of bytes that takes memory as it fills. A zeroed one is empty. Either end may be in user memory. */
#ifndef GUEST_LIB_BUFFER_H
#define GUEST_LIB_BUFFER_H

#include "lib/list.h"

struct buffer {
    struct list blocks;
    size_t size;
};

/* These return the count of bytes moved, or -EFAULT or -ENOMEM if there were none. */
long buffer_append(struct buffer *buffer, const void *from, size_t size);
long buffer_take(struct buffer *buffer, void *to, size_t size);
long buffer_peek(const struct buffer *buffer, size_t offset, void *to, size_t size);

void buffer_drop(struct buffer *buffer, size_t size);
void buffer_clear(struct buffer *buffer); /* frees all its memory */

#endif
