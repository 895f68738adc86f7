/*
 * The page tables of a process that has ended are kept for the next that runs the same program.
 *
 * Where KVM shadows page tables, new tables are dear, and so is the first touch of each page through them.
 * The shadows of spare tables are still there. A program that is run again maps the same pages of the image
 * at the same addresses, so those leaves are kept too, as leftovers (leftover.h), and cost nothing to touch.
 */
#ifndef GUEST_MEMORY_SPARE_H
#define GUEST_MEMORY_SPARE_H

#include "memory/space.h"

/* The pages that the last user of some tables could write. */
struct written_pages {
    size_t count;
    struct {
        uintptr_t address;
        physical_t page;
    } pages[COPIED_AHEAD_MAX];
};

/* Gives the space tables that were kept for its `use`, and fills `written` unless that is NULL. */
bool spare_take(struct address_space *space, struct written_pages *written);

/* Releases the space's pages, and keeps or frees its tables. */
void spare_keep(struct address_space *space);

/* Frees all spare tables, and returns how many there were. */
uint64_t spare_free_all(void);

#endif
