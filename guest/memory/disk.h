/* The pages of the job's disk, which hold files and do not count as memory. */
#ifndef GUEST_MEMORY_DISK_H
#define GUEST_MEMORY_DISK_H

#include "memory/page.h"

/* The quota, which is 0 if the job has no disk, and how much of it can still be had. */
uint64_t disk_total_bytes(void);
uint64_t disk_free_bytes(void);

/* Whether the last attempt to take a page failed for want of disk, or the next is bound to. */
bool disk_is_full(void);

/* Makes sure that this much is free and granted. False if the quota or the host's own disk is too full. */
bool disk_reserve(uint64_t bytes);

/* A zeroed page with one reference; 0 if the disk is full, or there is no RAM to count references in. */
physical_t disk_allocate(void);

/* page_hold, page_release and page_exclusive call these for a page of the disk. */
void disk_hold(physical_t page);
void disk_release(physical_t page);
bool disk_exclusive(physical_t page);

#endif
