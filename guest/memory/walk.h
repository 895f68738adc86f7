/* For the files of this folder that work on page tables: visiting the leaves of a range. */
#ifndef GUEST_MEMORY_WALK_H
#define GUEST_MEMORY_WALK_H

#include "memory/table.h"

#define ENTRY_USER_ACCESSED_DIRTY 0x64UL
#define ENTRY_NO_EXECUTE (1UL << 63)
#define ENTRY_COUNT 512

/* What a walk does at each leaf. A huge leaf that the range cuts is split first, which may need memory. */
struct walk {
    struct address_space *space;
    int (*visit)(struct walk *walk, uint64_t *entry, uintptr_t address); /* an error ends the walk */
    const struct region *region;
    void *context;
    uint64_t count;
    bool frees_tables; /* those that are wholly inside the range; `visit` must empty every leaf */
    bool needs_flush;  /* set by `visit` */
    bool leaves_flush; /* the caller will look at `needs_flush` itself */
};

int walk_range(struct walk *walk, uintptr_t start, uintptr_t end);

/* Visitors. The first empties the leaf, and the second brings it into line with walk->region. */
int walk_release(struct walk *walk, uint64_t *entry, uintptr_t address);
int walk_refresh(struct walk *walk, uint64_t *entry, uintptr_t address);

static inline size_t leaf_pages(uint64_t leaf)
{
    return leaf & ENTRY_HUGE ? CHUNK_PAGES : 1;
}

/* Drops a leaf's references, and leaves the entry as it is. */
void leaf_release_pages(uint64_t leaf);

/* Splits a huge leaf without reclaiming, and returns its small leaves; NULL if no page is free. */
uint64_t *table_split_now(struct address_space *space, uint64_t *entry);

/* Frees all the tables under a root, whatever their leaves say. */
void table_free_all(physical_t root);

#endif
