/* For the code that changes an address space: its regions, and keeping them in order. */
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

/* Returns a copy of the region that is in no space, or NULL. */
struct region *region_copy(const struct region *model);

/* The first of the adjacent pages of the image that the region would map from `address`; 0 if it maps others.
 */
physical_t region_image_pages(const struct region *region, uintptr_t address, size_t count);

/* Changes a region's addresses, to ones that no other has. No page is touched. */
void space_move_bounds(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end);

struct written_pages;
struct address_space *space_create_for(uint64_t use, struct written_pages *written); /* as spare_take */
void space_forget_copies(struct address_space *space);                               /* in fork.c */

void region_enlist(struct address_space *space, struct region *region); /* its addresses must be free */
void region_delist(struct address_space *space, struct region *region);

#endif
