/* Changing all the leaves of a range: emptying, protecting and sharing them. */
#include "memory/walk.h"

#include <sys/mman.h>

uint64_t table_leaf(const struct region *region, physical_t page, bool huge)
{
    bool writable = region->protection & PROT_WRITE && !region->awaits_write;
    for (size_t index = 0; writable && index < (huge ? CHUNK_PAGES : 1); index++)
        writable = region->shared ? !page_is_image(page) : page_exclusive(page + index * PAGE_SIZE);
    return page | ENTRY_USER_ACCESSED_DIRTY | (huge ? ENTRY_HUGE : 0) | (writable ? ENTRY_WRITABLE : 0) |
           (region->protection ? ENTRY_PRESENT : 0) | (region->protection & PROT_EXEC ? 0 : ENTRY_NO_EXECUTE);
}

void table_set(struct address_space *space, uint64_t *entry, uint64_t leaf)
{
    *entry = leaf;
    space->resident_pages += leaf_pages(leaf);
    space->peak_resident_pages = MAX(space->peak_resident_pages, space->resident_pages);
}

void leaf_release_pages(uint64_t leaf)
{
    physical_t page = leaf & ENTRY_ADDRESS;
    for (size_t index = 0; !page_is_image(page) && index < leaf_pages(leaf); index++)
        page_release(page + index * PAGE_SIZE);
}

int walk_release(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    (void)address;
    leaf_release_pages(*entry);
    walk->space->resident_pages -= leaf_pages(*entry);
    walk->needs_flush |= *entry & ENTRY_PRESENT;
    *entry = 0;
    return 0;
}

int table_clear(struct address_space *space, uintptr_t start, uintptr_t end)
{
    return walk_range(&(struct walk){.space = space, .visit = walk_release, .frees_tables = true}, start,
                      end);
}

static int discard_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    page_test *is_needed = *(page_test **)walk->context;
    physical_t first = *entry & ENTRY_ADDRESS;
    size_t count = leaf_pages(*entry), needed_count = 0;
    static bool needed[CHUNK_PAGES];
    for (size_t index = 0; index < count; index++)
        needed_count += needed[index] = is_needed(address + index * PAGE_SIZE, first + index * PAGE_SIZE);
    if (needed_count == count)
        return 0;
    if (!needed_count)
        return walk_release(walk, entry, address);

    /*
     * The huge leaf must be split. Its pages go first, so that one of them can be the table. If there is
     * still no page for that, then others hold them all, and they can be taken back.
     */
    for (size_t index = 0; index < count; index++)
        if (!needed[index])
            page_release(first + index * PAGE_SIZE);
    uint64_t *leaves = table_split_now(walk->space, entry);
    for (size_t index = 0; index < count; index++) {
        if (!needed[index] && leaves)
            leaves[index] = 0;
        else if (!needed[index])
            page_hold(first + index * PAGE_SIZE);
    }
    walk->space->resident_pages -= leaves ? count - needed_count : 0;
    walk->needs_flush = true;
    return 0;
}

void table_discard(struct address_space *space, uintptr_t start, uintptr_t end, page_test *is_needed)
{
    walk_range(&(struct walk){.space = space, .visit = discard_leaf, .context = &is_needed}, start, end);
}

static int count_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    (void)address;
    walk->count += page_is_growth(*entry & ENTRY_ADDRESS) ? leaf_pages(*entry) : 0;
    return 0;
}

uint64_t space_charged_pages(struct address_space *space)
{
    struct walk walk = {.space = space, .visit = count_leaf};
    walk_range(&walk, 0, USER_END);
    return walk.count;
}

int walk_refresh(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    (void)address;
    uint64_t old = *entry, leaf = table_leaf(walk->region, old & ENTRY_ADDRESS, old & ENTRY_HUGE);
    if (leaf == old)
        return 0;
    *entry = leaf;
    walk->needs_flush |= old & ENTRY_PRESENT && leaf != (old | ENTRY_WRITABLE);
    return 0;
}

int table_refresh(struct address_space *space, const struct region *region, uintptr_t start, uintptr_t end)
{
    struct walk walk = {
        .space = space, .visit = walk_refresh, .region = region, .leaves_flush = space->puts_off_flush};
    return walk_range(&walk, start, end);
}

struct sharing {
    struct address_space *to;
    uintptr_t distance;
    uintptr_t table_start; /* the addresses of the table in `to` that was reached last, and its leaves */
    uint64_t *leaves;
};

static uint64_t *reach_target(struct sharing *sharing, uintptr_t address)
{
    uintptr_t start = ROUND_DOWN(address, HUGE_SIZE);
    if (!sharing->leaves || start != sharing->table_start)
        sharing->leaves = table_reach(sharing->to, start);
    sharing->table_start = start;
    return sharing->leaves ? sharing->leaves + (address - start) / PAGE_SIZE : NULL;
}

/* The entry may hold a leftover. */
static void replace_leaf(struct address_space *space, uint64_t *entry, uint64_t leaf)
{
    if (*entry)
        walk_release(&(struct walk){.space = space}, entry, 0);
    table_set(space, entry, leaf);
}

static int share_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    struct sharing *sharing = walk->context;
    physical_t page = *entry & ENTRY_ADDRESS;
    size_t count = leaf_pages(*entry);
    address += sharing->distance;
    if (count > 1 && page_is_image(page) && table_find_page(sharing->to, address) == page)
        return 0;

    /* The pages are held first, because making a table may reclaim them from the source. */
    for (size_t offset = 0; !page_is_image(page) && offset < count * PAGE_SIZE; offset += PAGE_SIZE)
        page_hold(page + offset);
    uint64_t *huge = count > 1 && address % HUGE_SIZE == 0 ? table_reach_huge(sharing->to, address) : NULL;
    if (huge) {
        table_set(sharing->to, huge, table_leaf(walk->region, page, true));
        return 0;
    }
    int error = 0;
    for (size_t offset = 0; offset < count * PAGE_SIZE; offset += PAGE_SIZE) {
        uint64_t *small = error ? NULL : reach_target(sharing, address + offset);
        uint64_t leaf = table_leaf(walk->region, page + offset, false);
        if (!small) {
            page_release(page + offset);
            error = -ENOMEM;
        } else if (*small != leaf || !page_is_image(page)) {
            replace_leaf(sharing->to, small, leaf);
        }
    }
    return error;
}

int table_share(struct address_space *from, uintptr_t start, size_t size, struct address_space *to,
                const struct region *target)
{
    struct sharing sharing = {.to = to, .distance = target->start - start};
    struct walk walk = {.space = from, .visit = share_leaf, .region = target, .context = &sharing};
    return walk_range(&walk, start, start + size);
}
