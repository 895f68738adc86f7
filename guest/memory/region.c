/* A list leads from a region to its neighbours, and a tree finds an address or a gap among many. */
#include "memory/region.h"

#include "fs/kinds.h"
#include "memory/table.h"

#define HUGE_FILE_MIN (3UL << 20)

struct region *region_copy(const struct region *model)
{
    struct region *region = heap_allocate(sizeof *region);
    if (!region)
        return NULL;
    *region = *model;
    if (region->file)
        file_hold(region->file);
    return region;
}

static physical_t image_pages(const struct file *file, uint64_t offset, size_t count)
{
    if (!file || file->operations != &regular_operations || file_is_writable(file))
        return 0;
    return content_image_pages(&file->inode->content, offset / PAGE_SIZE, count);
}

physical_t region_image_pages(const struct region *region, uintptr_t address, size_t count)
{
    return image_pages(region->file, region->offset + (address - region->start), count);
}

static struct region *region_of(const struct tree_node *node)
{
    return tree_item(node, struct region, node);
}

static bool is_lower(const struct tree_node *node, const struct tree_node *other)
{
    return region_of(node)->start < region_of(other)->start;
}

static size_t widest_gap(const struct tree_node *node)
{
    return node ? region_of(node)->widest_gap : 0;
}

static void summarize(struct tree_node *node)
{
    size_t below = MAX(widest_gap(node->below[TREE_LOWER]), widest_gap(node->below[TREE_HIGHER]));
    region_of(node)->widest_gap = MAX(region_of(node)->gap, below);
}

static void measure_gap(struct address_space *space, struct region *region)
{
    if (!region)
        return;
    const struct region *before = region_before(space, region);
    uintptr_t bottom = before ? before->end : USER_START;
    region->gap = region->start - MIN(bottom, region->start);
    tree_refresh(&region->node, summarize);
}

void space_move_bounds(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end)
{
    region->start = start;
    region->end = end;
    measure_gap(space, region);
    measure_gap(space, region_after(space, region));
}

void region_enlist(struct address_space *space, struct region *region)
{
    tree_add(&space->by_address, &region->node, is_lower, summarize);
    struct region *next = region_of(tree_step(&region->node, TREE_HIGHER));
    list_append(next ? &next->link : &space->regions, &region->link);
    measure_gap(space, region);
    measure_gap(space, next);
}

void region_delist(struct address_space *space, struct region *region)
{
    struct region *next = region_after(space, region);
    if (space->recent == region)
        space->recent = NULL;
    list_remove(&region->link);
    tree_remove(&region->node, summarize);
    measure_gap(space, next);
}

struct region *space_find(struct address_space *space, uintptr_t address)
{
    struct region *found = space->recent;
    if (found && found->start <= address && address < found->end)
        return found;
    found = NULL;
    for (const struct tree_node *node = tree_root(&space->by_address); node;) {
        bool ends_after = region_of(node)->end > address;
        found = ends_after ? region_of(node) : found;
        node = node->below[ends_after ? TREE_LOWER : TREE_HIGHER];
    }
    return space->recent = found;
}

/* The highest place from `bottom` to `top`, or 0. Large mappings are aligned, so that huge pages fit them. */
static uintptr_t fit(uintptr_t bottom, uintptr_t top, size_t size)
{
    top = MIN(top, MAPPINGS_END);
    uintptr_t start = ROUND_DOWN(top - size, size >= HUGE_SIZE ? HUGE_SIZE : PAGE_SIZE);
    return top >= size && start >= bottom ? start : 0;
}

/* The highest place in the gaps of a subtree. It calls itself only as deep as the tree is. */
static uintptr_t fit_in_subtree(const struct tree_node *node, size_t size)
{
    uintptr_t start = 0;
    for (; !start && widest_gap(node) >= size; node = node->below[TREE_LOWER]) {
        const struct region *region = region_of(node);
        start = fit_in_subtree(node->below[TREE_HIGHER], size)
                    ?: fit(region->start - region->gap, region->start, size);
    }
    return start;
}

uintptr_t space_find_gap(struct address_space *space, uintptr_t hint, size_t size)
{
    if (!size || size > USER_END - USER_START)
        return 0;
    if (hint >= USER_START && hint <= USER_END - size) {
        const struct region *next = space_find(space, hint);
        if (!next || next->start >= hint + size)
            return hint;
    }
    const struct region *last = list_last(&space->regions, struct region, link);
    return fit(last ? last->end : USER_START, USER_END, size)
               ?: fit_in_subtree(tree_root(&space->by_address), size);
}

uintptr_t space_find_gap_for(struct address_space *space, const struct file *file, uint64_t offset,
                             size_t size)
{
    physical_t first = size >= HUGE_FILE_MIN ? image_pages(file, offset, 1) : 0;
    uintptr_t start = space_find_gap(space, 0, size + first % HUGE_SIZE);
    return start ? start + first % HUGE_SIZE : 0;
}
