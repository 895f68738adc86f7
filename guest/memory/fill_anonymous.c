/*
 * Filling private memory with zeros. A fault's run is as long as the filled run beside it. The
 * runs in memory that is used in order thus grow until they are huge pages, while scattered touches are
 * charged little more than they use. What was filled and never used is taken back if memory runs short
 * (reclaim.h).
 */
#include "arch/cpu.h"
#include "memory/fill.h"
#include "memory/reclaim.h"

#define ANONYMOUS_RUN (4 * PAGE_SIZE)
#define BLOCK_SAMPLES 7
#define DENSE_TABLE_PAGES (CHUNK_PAGES / 2)

int fill_with_zeros(struct address_space *space, const struct region *region, uintptr_t address)
{
    uint64_t *entry = table_reach(space, address);
    physical_t page = entry ? page_allocate() : 0;
    if (!page)
        return -ENOMEM;
    table_set(space, entry, table_leaf(region, page, false));
    return 0;
}

static bool fill_huge(struct address_space *space, const struct region *region, uintptr_t address)
{
    if (address % HUGE_SIZE || address < region->start || address + HUGE_SIZE > region->end)
        return false;
    uint64_t *entry = table_reach_huge(space, address);
    physical_t pages = entry ? page_allocate_run(CHUNK_PAGES) : 0;
    if (pages)
        table_set(space, entry, table_leaf(region, pages, true));
    return pages;
}

/* Fills the empty entries of a range that lies in one table, as far as there are free pages. */
static int fill_anonymous(struct address_space *space, const struct region *region, uintptr_t start,
                          uintptr_t end)
{
    uint64_t *entry = table_reach(space, start);
    if (!entry)
        return -ENOMEM;
    for (const uint64_t *last = entry + (end - start) / PAGE_SIZE; entry < last;) {
        size_t count = 0;
        while (entry + count < last && !entry[count])
            count++;
        if (!count) {
            entry++;
            continue;
        }
        physical_t pages;
        while (!(pages = page_allocate_run(count)))
            if (!(count /= 2))
                return -ENOMEM;
        for (; count; count--, pages += PAGE_SIZE)
            table_set(space, entry++, table_leaf(region, pages, false));
    }
    return 0;
}

size_t filled_run(struct address_space *space, const struct region *region, uintptr_t address, long step)
{
    size_t size = 0;
    for (; size < HUGE_SIZE && address >= region->start && address < region->end; address += step) {
        const uint64_t *entry = table_find(space, address);
        if (!entry)
            break;
        size += *entry & ENTRY_HUGE ? HUGE_SIZE : PAGE_SIZE;
    }
    return MIN(size, HUGE_SIZE);
}

/*
 * Whether a fault is at the start of a 2 MiB block, and the program has used most of the last block that it
 * started. Many allocators take such blocks one by one, and those do not lie in order.
 */
static bool continues_blocks(struct address_space *space, uintptr_t address)
{
    if (address % HUGE_SIZE >= ANONYMOUS_RUN)
        return false;
    uintptr_t last = space->last_block;
    space->last_block = ROUND_DOWN(address, HUGE_SIZE);
    for (size_t sample = 1; sample <= BLOCK_SAMPLES; sample++) {
        physical_t page =
            table_find_page(space, last + sample * (HUGE_SIZE / (BLOCK_SAMPLES + 1) - PAGE_SIZE));
        if (!page || page_is_zeros(page))
            return false;
    }
    return true;
}

/* Whether faults on both sides of this one have filled so much of its table that the rest will probably
 * follow. */
static bool is_dense_table(struct address_space *space, uintptr_t address)
{
    const uint64_t *leaves = table_reach(space, ROUND_DOWN(address, HUGE_SIZE));
    size_t counts[2] = {0};
    for (size_t index = 0; leaves && index < CHUNK_PAGES; index++)
        counts[index * PAGE_SIZE > address % HUGE_SIZE] += leaves[index] != 0;
    return counts[0] && counts[1] && counts[0] + counts[1] > DENSE_TABLE_PAGES;
}

int fault_anonymous(struct address_space *space, const struct region *region, uintptr_t address)
{
    uintptr_t start = ROUND_DOWN(address, ANONYMOUS_RUN), end = start + ANONYMOUS_RUN;
    uintptr_t table_start = ROUND_DOWN(address, HUGE_SIZE);

    /* A fault that leaves a gap is not in order. Runs that grew from such faults would fill sparse memory. */
    size_t below = filled_run(space, region, address - PAGE_SIZE, -(long)PAGE_SIZE);
    size_t above = below ? 0 : filled_run(space, region, address + PAGE_SIZE, PAGE_SIZE);

    /* malloc cuts its blocks in order, but often writes the end of one first. */
    bool heap_grows = region->has_free_maps &&
                      filled_run(space, region, table_start - PAGE_SIZE, -(long)PAGE_SIZE) == HUGE_SIZE;
    bool is_dense = continues_blocks(space, address) || heap_grows || MAX(below, above) == HUGE_SIZE;
    if (is_dense && fill_huge(space, region, table_start))
        return 0;
    if (!below && !above && is_dense_table(space, address))
        below = above = HUGE_SIZE;
    start = MAX(start - MIN(above, start), MAX(table_start, region->start));
    end = MIN(end + below, MIN(table_start + HUGE_SIZE, region->end));

    /* The faulting page is filled first, because the others can be left out if memory runs short. */
    fill_anonymous(space, region, address, end);
    fill_anonymous(space, region, start, address);
    return table_find(space, address) ? 0 : fill_with_zeros(space, region, address);
}

int populate_anonymous(struct address_space *space, const struct region *region, uintptr_t start,
                       uintptr_t end)
{
    /* Filling so much would only reclaim its own pages, over and over, while no other task could run. */
    if (end - start > machine->ram_limit_bytes)
        return -ENOMEM;
    for (uintptr_t next; start < end; start = next) {
        next = MIN(ROUND_DOWN(start, HUGE_SIZE) + HUGE_SIZE, end);
        const uint64_t *entry = table_find(space, start);
        if ((entry && *entry & ENTRY_HUGE) || (next - start == HUGE_SIZE && fill_huge(space, region, start)))
            continue;
        if (fill_anonymous(space, region, start, next) &&
            (!reclaim_at_limit() || fill_anonymous(space, region, start, next)))
            return -ENOMEM;
    }
    return 0;
}
