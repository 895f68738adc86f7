/* Byte queues, as lists of pages. */
#include "lib/buffer.h"

struct block {
    struct list link;
    uint32_t start, end;
    char bytes[];
};

#define BLOCK_CAPACITY (PAGE_SIZE - sizeof(struct block))

static void block_free(struct block *block)
{
    list_remove(&block->link);
    heap_free(block);
}

long buffer_append(struct buffer *buffer, const void *from, size_t size)
{
    size_t done = 0;
    while (done < size) {
        struct block *block = list_last(&buffer->blocks, struct block, link);
        if (!block || block->end == BLOCK_CAPACITY) {
            block = heap_allocate(PAGE_SIZE);
            if (!block)
                return done ? (long)done : -ENOMEM;
            list_append(&buffer->blocks, &block->link);
        }
        size_t part = MIN(size - done, BLOCK_CAPACITY - block->end);
        if (user_copy(block->bytes + block->end, (const char *)from + done, part)) {
            if (!block->end)
                block_free(block);
            return done ? (long)done : -EFAULT;
        }
        block->end += part;
        buffer->size += part;
        done += part;
    }
    return done;
}

long buffer_peek(const struct buffer *buffer, size_t offset, void *to, size_t size)
{
    size_t done = 0;
    list_for_each (block, &buffer->blocks, struct block, link) {
        size_t held = block->end - block->start;
        if (done == size)
            break;
        if (offset >= held) {
            offset -= held;
            continue;
        }
        size_t part = MIN(size - done, held - offset);
        if (user_copy((char *)to + done, block->bytes + block->start + offset, part))
            return done ? (long)done : -EFAULT;
        done += part;
        offset = 0;
    }
    return done;
}

void buffer_drop(struct buffer *buffer, size_t size)
{
    list_for_each_safe (block, &buffer->blocks, struct block, link) {
        size_t part = MIN(size, block->end - block->start);
        block->start += part;
        buffer->size -= part;
        size -= part;
        if (block->start < block->end)
            break;
        block_free(block);
    }
}

long buffer_take(struct buffer *buffer, void *to, size_t size)
{
    long count = buffer_peek(buffer, 0, to, size);
    if (count > 0)
        buffer_drop(buffer, count);
    return count;
}

void buffer_clear(struct buffer *buffer)
{
    buffer_drop(buffer, buffer->size);
}
