/*
 * Taking back the pages that processes have but do not need: those of private anonymous memory that were
 * never written, or that the allocator has marked as free (abi/free_map.h). Touching one again gives a page
 * of zeros. Spare tables go too.
 */
#ifndef GUEST_MEMORY_RECLAIM_H
#define GUEST_MEMORY_RECLAIM_H

#include "memory/space.h"

/* Must hear of each write to an empty page of private anonymous memory, before the page is filled. */
void reclaim_note_write(struct address_space *space, const struct region *region, uintptr_t address);

/* Takes back all such pages, in a time that grows with the memory in use. Returns how many there were. */
uint64_t reclaim_unneeded(void);

/* The same, for an allocation that has failed. False if it should not be tried again. */
bool reclaim_at_limit(void);

/* Turns what has been freed into zeros, which a snapshot leaves out. */
void reclaim_for_snapshot(void);

#endif
