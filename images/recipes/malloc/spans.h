/* The heap of ordinary blocks. The caller sees that only one thread is in it at a time. */
#ifndef MALLOC_SPANS_H
#define MALLOC_SPANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_BYTES ((size_t)4096)
#define ALIGNMENT_BYTES ((size_t)16)
#define SPANS_BLOCK_MAX ((size_t)31 << 20) /* with its alignment */
#define ROUND_UP(value, unit) (((value) + (unit)-1) & ~((unit)-1))

/* These are the low bits of a chunk's size. */
enum chunk_flags {
    CHUNK_FREE = 1,
    CHUNK_AFTER_FREE = 2,
    CHUNK_MAPPED = 4, /* it is in no span, and its size is that of its mapping */
};

/* A block with its header. A block starts at `next`, and runs on through the following chunk's `behind`. */
struct chunk {
    size_t behind; /* the distance back to a free neighbour, or to the start of the mapping */
    size_t size_and_flags;
    struct chunk *next, *previous; /* in its bin, while it is free */
};

static inline struct chunk *chunk_of(void *block)
{
    return (struct chunk *)((char *)block - offsetof(struct chunk, next));
}

static inline size_t chunk_size(const struct chunk *chunk)
{
    return chunk->size_and_flags & ~(ALIGNMENT_BYTES - 1);
}

/* These give NULL if no span can be mapped. */
void *spans_allocate(size_t size);
void *spans_allocate_aligned(size_t size, size_t alignment);

void spans_free(void *block);

/* Changes a block's size where it lies. False if there is no room. */
bool spans_resize(void *block, size_t size);

/* Gives the kernel the pages of the long free chunks. */
void spans_release(void);

#endif
