/*
 * For fault.c: filling empty entries. A fault costs as much as zeroing a hundred pages, so each fills a run
 * of adjacent pages. Those that return an int give 0, -ENOMEM, or -ENXIO past a file's end.
 */
#ifndef GUEST_MEMORY_FILL_H
#define GUEST_MEMORY_FILL_H

#include "memory/table.h"

/* Serve a fault at an empty entry. */
int fault_anonymous(struct address_space *space, const struct region *region, uintptr_t address);
int fault_file(struct address_space *space, const struct region *region, uintptr_t address, bool write);

/* Fill one page, or a range. */
int fill_with_zeros(struct address_space *space, const struct region *region, uintptr_t address);
int fill_file_page(struct address_space *space, const struct region *region, uintptr_t address, bool write);
int populate_anonymous(struct address_space *space, const struct region *region, uintptr_t start,
                       uintptr_t end);

/* How many bytes are filled, without a gap, from `address` in the direction of `step`; HUGE_SIZE at most. */
size_t filled_run(struct address_space *space, const struct region *region, uintptr_t address, long step);

/* Gives the entry a page of its own, with the same contents. -EACCES if it still cannot be written. */
int unshare_page(struct address_space *space, const struct region *region, uint64_t *entry);

#endif
