/* For space.c: keeps an address space's regions in order. */
#ifndef GUEST_MEMORY_REGION_H
#define GUEST_MEMORY_REGION_H

#include "memory/space.h"

static inline struct region *region_after(struct address_space *space, struct region *region)
{
    return list_after(&space->regions, region, struct region, link);
}

static inline struct region *region_before(struct address_space *space, struct region *region)
{
    return list_item(&space->regions, region->link.previous, offsetof(struct region, link));
}

void region_enlist(struct address_space *space, struct region *region); /* its addresses must be free */
void region_delist(struct address_space *space, struct region *region);

#endif
