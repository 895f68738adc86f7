#include "memory/leftover.h"

#include "memory/region.h"
#include "memory/walk.h"

#include <sys/mman.h>

#define LINGER_MAX (1UL << 20)
#define HABIT_COUNT 4

static bool is_covered(struct address_space *space, uintptr_t address)
{
    const struct region *region = space_find(space, address);
    return region && region->start <= address;
}

static bool is_plain_memory(const struct region *region)
{
    return !region->file && region->protection == (PROT_READ | PROT_WRITE);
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
    if (is_plain_memory(region) && *entry & ENTRY_WRITABLE && !is_covered(walk->space, address)) {
        memset(physical_pointer(page), 0, PAGE_SIZE);
        *page_note(page) = 0;
        return 0;
    }
    return walk_release(walk, entry, address);
}

int leftover_adopt(struct address_space *space, const struct region *region)
{
    struct walk walk = {.space = space, .visit = adopt_leaf, .region = region};
    return walk_range(&walk, region->start, region->end);
}

bool leftover_is_habit(struct address_space *space, uintptr_t start)
{
    struct unmapping *slot = &space->unmappings[(start * 0x9e3779b97f4a7c15UL >> 32) % UNMAPPING_SLOTS];
    if (slot->start != start)
        *slot = (struct unmapping){.start = start};
    return ++slot->count > HABIT_COUNT;
}

bool leftover_linger(struct address_space *space, uintptr_t start, uintptr_t end)
{
    const struct region *region = space_find(space, start);
    if (end - start > LINGER_MAX || !region || region->start > start || region->end < end ||
        !is_plain_memory(region))
        return false;
    uintptr_t low = MIN(start, space->linger_start), high = MAX(end, space->linger_end);
    if (high - low > LINGER_MAX) {
        leftover_release(space);
        low = start;
        high = end;
    }

    space->linger_start = low;
    space->linger_end = high;
    return true;
}

void leftover_release(struct address_space *space)
{
    struct walk walk = {.space = space};
    for (uintptr_t address = space->linger_start; address < space->linger_end; address += PAGE_SIZE) {
        uint64_t *entry = is_covered(space, address) ? NULL : table_find(space, address);
        if (entry && !(*entry & ENTRY_HUGE))
            walk_release(&walk, entry, address);
    }
    space->linger_start = space->linger_end = 0;
    if (walk.needs_flush)
        table_flush(space);
}
