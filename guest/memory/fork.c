/*
 * Forking an address space. Parent and child share each page until one of them writes it. But that fault
 * costs as much as copying a hundred pages, so the pages that will probably be written are copied at once:
 * those that an earlier child wrote, and those that the parent can write, if they are few. After one fork,
 * the parent can write only what it has written since.
 */
#include "memory/leftover.h"
#include "memory/region.h"
#include "memory/spare.h"
#include "memory/walk.h"

#include <sys/mman.h>

/* Such copies cannot be reclaimed, so all of them together may take only this share of the limit. */
#define COPIED_AHEAD_SHARE 32

static uint64_t copied_ahead_pages;

static bool is_private_data(const struct region *region)
{
    return region->protection & PROT_WRITE && !region->shared && region->fork_rule == FORK_COPIES;
}

/* A copy in the page that served last time keeps its shadow. */
static void copy_ahead(struct address_space *child, uintptr_t address, physical_t wanted)
{
    const struct region *region = space_find(child, address);
    uint64_t *entry = table_find(child, address);
    if (!entry || *entry & (ENTRY_WRITABLE | ENTRY_HUGE) || !region || region->start > address ||
        !is_private_data(region) || copied_ahead_pages >= page_total_bytes() / PAGE_SIZE / COPIED_AHEAD_SHARE)
        return;
    physical_t page = *entry & ENTRY_ADDRESS, copy = page_duplicate(page, wanted);
    if (!copy)
        return;
    page_release(page);
    *entry = table_leaf(region, copy, false);
    child->copied_ahead_pages++;
    copied_ahead_pages++;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is that of every visitor
static int count_writable(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    (void)address;
    walk->count += *entry & ENTRY_WRITABLE ? leaf_pages(*entry) : 0;
    return walk->count > COPIED_AHEAD_MAX;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is that of every visitor
static int copy_writable(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    if (*entry & ENTRY_WRITABLE)
        copy_ahead(walk->context, address, 0);
    return 0;
}

static int protect_shared(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    return *entry & ENTRY_WRITABLE ? walk_refresh(walk, entry, address) : 0;
}

/* Returns false if a visit ended the walk. */
static bool walk_private_data(struct walk *walk)
{
    list_for_each (region, &walk->space->regions, struct region, link) {
        walk->region = region;
        if (is_private_data(region) && walk_range(walk, region->start, region->end))
            return false;
    }
    return true;
}

static int share_regions(struct address_space *parent, struct address_space *child)
{
    list_for_each (region, &parent->regions, struct region, link) {
        if (region->fork_rule == FORK_OMITS)
            continue;
        struct region *copy = leftover_adopt(child, region) ? NULL : region_copy(region);
        if (!copy)
            return -ENOMEM;
        region_enlist(child, copy);
        if (region->fork_rule != FORK_WIPES &&
            table_share(parent, region->start, region->end - region->start, child, copy))
            return -ENOMEM;
    }
    leftover_release(child);
    return 0;
}

struct address_space *space_fork(struct address_space *parent)
{
    static struct written_pages written __attribute__((section(".bss.written_pages")));
    written.count = 0;
    struct address_space *child = space_create_for(parent->use | USE_FORKED, &written);
    if (!child)
        return NULL;
    child->break_start = parent->break_start;
    child->break_end = parent->break_end;
    child->has_shortcuts = parent->has_shortcuts;

    /* A huge leaf that the last child had to split would otherwise be split again in every child. */
    for (size_t index = 0; index < written.count; index++) {
        const uint64_t *entry = table_find(parent, written.pages[index].address);
        if (entry && *entry & ENTRY_HUGE)
            table_reach(parent, written.pages[index].address);
    }
    if (share_regions(parent, child)) {
        space_release(child);
        return NULL;
    }

    for (size_t index = 0; index < written.count; index++)
        copy_ahead(child, written.pages[index].address, written.pages[index].page);
    if (walk_private_data(&(struct walk){.space = parent, .visit = count_writable}))
        walk_private_data(&(struct walk){.space = parent, .visit = copy_writable, .context = child});

    struct walk protection = {.space = parent, .visit = protect_shared, .leaves_flush = true};
    walk_private_data(&protection);
    if (protection.needs_flush)
        table_flush(parent);
    parent->faults_since_fork = 0;
    return child;
}

void space_forget_copies(struct address_space *space)
{
    copied_ahead_pages -= space->copied_ahead_pages;
}
