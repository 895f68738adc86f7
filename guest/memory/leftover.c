#include "memory/leftover.h"

#include "memory/region.h"
#include "memory/walk.h"

#include <sys/mman.h>

static bool is_covered(struct address_space *space, uintptr_t address)
{
    const struct region *region = space_find(space, address);
    return region && region->start <= address;
}

static int adopt_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    const struct region *region = walk->region;
    physical_t page = *entry & ENTRY_ADDRESS;
    if (region->file && page == region_image_pages(region, address, leaf_pages(*entry))) {
        /* A loader maps a whole library to be read, and then its code again to be run. */
        bool awaits_code = region->protection == PROT_READ && *entry & ENTRY_PRESENT &&
                           (*entry & ENTRY_NO_EXECUTE || !is_covered(walk->space, address));
        return awaits_code ? 0 : walk_refresh(walk, entry, address);
    }
    return walk_release(walk, entry, address);
}

int leftover_adopt(struct address_space *space, const struct region *region)
{
    struct walk walk = {.space = space, .visit = adopt_leaf, .region = region};
    return walk_range(&walk, region->start, region->end);
}

static int release_leftover(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    return is_covered(walk->space, address) ? 0 : walk_release(walk, entry, address);
}

void leftover_release(struct address_space *space)
{
    walk_range(&(struct walk){.space = space, .visit = release_leftover, .leaves_flush = true}, 0, USER_END);
}
