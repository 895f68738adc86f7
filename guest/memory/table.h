/*
 * Page tables. A leaf is an entry that maps memory and not another table. It is either zero, or holds a
 * reference to its page (to each of its pages, if it is huge). It lacks ENTRY_PRESENT while its region allows
 * no access.
 */
#ifndef GUEST_MEMORY_TABLE_H
#define GUEST_MEMORY_TABLE_H

#include "memory/space.h"

#define ENTRY_PRESENT 0x1UL
#define ENTRY_WRITABLE 0x2UL
#define ENTRY_HUGE 0x80UL
#define ENTRY_ADDRESS 0x000ffffffffff000UL
#define HUGE_SIZE ((size_t)MACHINE_CHUNK_SIZE)

/* Extends the direct map to all RAM, the image, the disk and the device. */
void table_start(void);

/* These keep space->resident_pages up to date. Those that return an int give 0 or -ENOMEM. */
int table_create(struct address_space *space);

/* Says that a space is ending, so that its tables are loaded again before anything else uses them. */
void table_deactivate(const struct address_space *space);

/* The leaf for `page` in `region`: writable only if the region is, and no one else could see the write. */
uint64_t table_leaf(const struct region *region, physical_t page, bool huge);

/* The leaf that covers `address`, which may be huge; NULL if it is empty. */
uint64_t *table_find(struct address_space *space, uintptr_t address);

/* The page that is mapped at `address`, or 0. */
physical_t table_find_page(struct address_space *space, uintptr_t address);

/* The small leaf for `address`, making tables and splitting a huge page as needed; NULL without memory. */
uint64_t *table_reach(struct address_space *space, uintptr_t address);

/* The place for a huge leaf, if nothing is mapped in those 2 MiB; else NULL. */
uint64_t *table_reach_huge(struct address_space *space, uintptr_t address);

/* Sets an empty entry, which takes over the references to its pages. */
void table_set(struct address_space *space, uint64_t *entry, uint64_t leaf);

int table_clear(struct address_space *space, uintptr_t start, uintptr_t end);

/* Brings the entries of a range into line with the region's protection and their pages' sharing. */
int table_refresh(struct address_space *space, const struct region *region, uintptr_t start, uintptr_t end);

/*
 * Shares the pages from `start` to `start + size` with `target`, a new region of `to`. The caller must
 * then call table_refresh on the source, to write-protect them there.
 */
int table_share(struct address_space *from, uintptr_t start, size_t size, struct address_space *to,
                const struct region *target);

/*
 * Empties the leaves of a range whose pages are not needed. The range must not cut a huge leaf. No table is
 * freed, and no page is reclaimed, so this may run inside any allocation.
 */
typedef bool page_test(uintptr_t address, physical_t page);
void table_discard(struct address_space *space, uintptr_t start, uintptr_t end, page_test *is_needed);

/* Drops cached translations. Not needed after filling an empty entry or allowing more. */
void table_flush(struct address_space *space);

#endif
