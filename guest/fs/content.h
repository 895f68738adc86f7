/* The bytes of a regular file: a sparse tree of pages, laid over whatever the image has. */
#ifndef GUEST_FS_CONTENT_H
#define GUEST_FS_CONTENT_H

#include "fs/erofs.h"

/* A zeroed struct is empty. Content has no size of its own: it reads as zeros wherever nothing was put. */
struct content {
    uintptr_t root; /* a page if `height` is 0, else a node; or 0 */
    uint32_t page_count;
    uint8_t height;
    bool in_memory; /* its pages are RAM even if the job has a disk */
    struct erofs_data image;
};

/* Wherever content cannot grow, -ENOSPC means that the disk is full, and -ENOMEM that memory is. */

/* These return the count of bytes moved, or -EFAULT, -ENOSPC or -ENOMEM if there were none. */
long content_read(struct content *content, void *buffer, size_t size, uint64_t offset);
long content_write(struct content *content, const void *buffer, size_t size, uint64_t offset);

/*
 * Returns the page at `index` without taking a reference to it, or 0 if there was no room. Unless `writable`
 * is set, it may be a read-only page of the image.
 */
physical_t content_page(struct content *content, uint64_t index, bool writable);

/* The first of `count` pages from `index`, if all are still the image's own; else 0. It does not reach them.
 */
physical_t content_image_pages(const struct content *content, uint64_t index, size_t count);

/* Why content_page has just returned 0: -ENOSPC or -ENOMEM. */
int content_shortage(const struct content *content);

/* 0 if it may grow by `bytes`, else -ENOSPC or -ENOMEM. It may reclaim, as page_allocate does. */
int content_check_room(const struct content *content, uint64_t bytes);

/* The size and the free space, in bytes, of the place where such content is kept. */
uint64_t content_total_bytes(bool in_memory);
uint64_t content_free_bytes(bool in_memory);

/* Zeroes the bytes from `start` to `end`, and frees what it can. 0, -ENOSPC or -ENOMEM. */
int content_erase(struct content *content, uint64_t start, uint64_t end);

/* Whether the page at `index` is anything but a hole. */
bool content_has_data(const struct content *content, uint64_t index);

/* The first offset at or after `offset` that has data, or that is in a hole; UINT64_MAX if none. */
uint64_t content_find_data(struct content *content, uint64_t offset);
uint64_t content_find_hole(struct content *content, uint64_t offset);

void content_destroy(struct content *content);

#endif
