/* The bytes of a regular file: a sparse tree of pages in RAM, laid over whatever the image has. */
#ifndef GUEST_FS_CONTENT_H
#define GUEST_FS_CONTENT_H

#include "fs/erofs.h"

/* A zeroed struct is empty. Content has no size of its own: it reads as zeros wherever nothing was put. */
struct content {
    uintptr_t root; /* a page if `height` is 0, else a node; or 0 */
    uint32_t height, page_count;
    struct erofs_data image;
};

/* These return the count of bytes moved, or -EFAULT or -ENOMEM if there were none. */
long content_read(struct content *content, void *buffer, size_t size, uint64_t offset);
long content_write(struct content *content, const void *buffer, size_t size, uint64_t offset);

/*
 * Returns the page at `index` without taking a reference to it, or 0 if memory ran out. Unless `writable` is
 * set, it may be a read-only page of the image.
 */
physical_t content_page(struct content *content, uint64_t index, bool writable);

/* Zeroes the bytes from `start` to `end`, and frees what it can. 0 or -ENOMEM. */
int content_erase(struct content *content, uint64_t start, uint64_t end);

/* Whether the page at `index` is anything but a hole. */
bool content_has_data(const struct content *content, uint64_t index);

/* The first offset at or after `offset` that has data, or that is in a hole; UINT64_MAX if none. */
uint64_t content_find_data(struct content *content, uint64_t offset);
uint64_t content_find_hole(struct content *content, uint64_t offset);

void content_destroy(struct content *content);

#endif
