/* Mapping, unmapping and protecting ranges of an address space. */
#include "arch/shortcut.h"
#include "fs/inode.h"
#include "memory/leftover.h"
#include "memory/region.h"
#include "memory/spare.h"
#include "memory/table.h"

#include <sys/mman.h>

static void region_free(struct region *region)
{
    if (region->file)
        file_release(region->file);
    heap_free(region);
}

static void region_remove(struct address_space *space, struct region *region)
{
    region_delist(space, region);
    region_free(region);
}

/* Makes `address` fall between regions and between pages, so that changing either side needs no memory. */
static int split_at(struct address_space *space, uintptr_t address)
{
    struct region *upper = space_find(space, address);
    if (!upper || upper->start >= address)
        return 0;
    const uint64_t *leaf = address % HUGE_SIZE ? table_find(space, address) : NULL;
    if (leaf && *leaf & ENTRY_HUGE && !table_reach(space, address))
        return -ENOMEM;
    struct region *lower = region_copy(upper);
    if (!lower)
        return -ENOMEM;
    upper->offset += address - upper->start;
    lower->end = address;
    space_move_bounds(space, upper, address, upper->end);
    region_enlist(space, lower);
    return 0;
}

/* Joins the regions that meet at `address`, if one simply continues the other. */
static void join_at(struct address_space *space, uintptr_t address)
{
    struct region *upper = space_find(space, address), *lower = upper ? region_before(space, upper) : NULL;
    if (!lower || lower->end != upper->start || lower->protection != upper->protection ||
        lower->file != upper->file || lower->shared != upper->shared || lower->stack != upper->stack ||
        lower->has_free_maps != upper->has_free_maps || lower->fork_rule != upper->fork_rule ||
        lower->may_write != upper->may_write || lower->awaits_write != upper->awaits_write ||
        lower->has_shortcuts || upper->has_shortcuts ||
        (lower->file && lower->offset + (lower->end - lower->start) != upper->offset))
        return;
    lower->was_writable |= upper->was_writable;
    lower->end = upper->end; /* the gap above is measured as `upper` goes */
    region_remove(space, upper);
}

bool space_is_mapped(struct address_space *space, uintptr_t start, uintptr_t end)
{
    for (struct region *region = space_find(space, start); start < end;
         region = region_after(space, region)) {
        if (!region || region->start > start)
            return false;
        start = region->end;
    }
    return true;
}

/* Prepares a range for a change, after which each region is either inside it or outside. */
static int isolate(struct address_space *space, uintptr_t start, uintptr_t end)
{
    shortcut_forget(space, start, end);
    return split_at(space, start) || split_at(space, end) ? -ENOMEM : 0;
}

static void remove_regions(struct address_space *space, uintptr_t start, uintptr_t end)
{
    for (struct region *region; (region = space_find(space, start)) && region->start < end;)
        region_remove(space, region);
}

int space_unmap(struct address_space *space, uintptr_t start, uintptr_t end)
{
    if (isolate(space, start, end) || table_clear(space, start, end))
        return -ENOMEM;
    remove_regions(space, start, end);
    return 0;
}

int space_extend(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end)
{
    if (table_clear(space, start, region->start) || table_clear(space, region->end, end))
        return -ENOMEM;
    space_move_bounds(space, region, start, end);
    return 0;
}

int space_map(struct address_space *space, const struct region *model)
{
    struct region *region = region_copy(model);
    if (!region)
        return -ENOMEM;
    region->was_writable |= (region->protection & PROT_WRITE) != 0;
    if (isolate(space, model->start, model->end) || leftover_adopt(space, region)) {
        region_free(region);
        return -ENOMEM;
    }
    remove_regions(space, model->start, model->end);
    region_enlist(space, region);
    join_at(space, model->start);
    join_at(space, model->end);
    return 0;
}

int space_protect(struct address_space *space, uintptr_t start, uintptr_t end, int protection)
{
    if (!space_is_mapped(space, start, end) || isolate(space, start, end))
        return -ENOMEM;
    for (struct region *region = space_find(space, start); region && region->start < end;
         region = region_after(space, region)) {
        if (protection & PROT_WRITE && !region->may_write)
            return -EACCES;
        region->protection = protection;
        region->was_writable |= (protection & PROT_WRITE) != 0;
        if (table_refresh(space, region, region->start, region->end))
            return -ENOMEM;
    }
    join_at(space, start);
    join_at(space, end);
    return 0;
}

int space_set_fork_rule(struct address_space *space, uintptr_t start, uintptr_t end, enum fork_rule rule)
{
    if (isolate(space, start, end))
        return -ENOMEM;
    for (struct region *region = space_find(space, start); region && region->start < end;
         region = region_after(space, region)) {
        if (rule == FORK_WIPES && region->file)
            return -EINVAL;
        region->fork_rule = rule;
    }
    join_at(space, start);
    join_at(space, end);
    return 0;
}

int space_use_free_maps(struct address_space *space, uintptr_t start, uintptr_t end)
{
    struct region *region = space_find(space, start);
    if (!region || region->file || region->start > start || region->end < end)
        return -EINVAL;
    if (split_at(space, start) || split_at(space, end))
        return -ENOMEM;
    space_find(space, start)->has_free_maps = true;
    join_at(space, start);
    join_at(space, end);
    return 0;
}

struct address_space *space_create_for(uint64_t use, struct written_pages *written)
{
    struct address_space *space = heap_allocate(sizeof *space);
    if (!space)
        return NULL;
    space->use = use;
    space->references = 1;
    if (!spare_take(space, written) && table_create(space)) {
        heap_free(space);
        return NULL;
    }
    return space;
}

struct address_space *space_create(const struct file *program)
{
    return space_create_for(program->inode->number * 2, NULL);
}

void space_release(struct address_space *space)
{
    if (--space->references)
        return;
    table_deactivate(space);
    spare_keep(space);
    space_forget_copies(space);
    list_for_each_safe (region, &space->regions, struct region, link)
        region_free(region);
    heap_free(space);
}

size_t space_read(struct address_space *space, uintptr_t address, void *buffer, size_t size)
{
    size_t done = 0;
    for (const uint64_t *entry; done < size && address < USER_END && (entry = table_find(space, address));) {
        size_t span = *entry & ENTRY_HUGE ? HUGE_SIZE : PAGE_SIZE, offset = address % span;
        size_t part = MIN(size - done, span - offset);
        memcpy((char *)buffer + done, physical_pointer((*entry & ENTRY_ADDRESS) + offset), part);
        done += part;
        address += part;
    }
    return done;
}
