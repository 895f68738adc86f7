/*
 * Faults fill memory generously and malloc keeps what is freed, because both are fast. Neither may count
 * against the limit, so the excess is found here, and only when memory runs short.
 */
#include "memory/reclaim.h"

#include "abi/free_map.h"
#include "host/agent.h"
#include "memory/spare.h"
#include "memory/table.h"
#include "task/task.h"

/* After this many searches in a row that each found less than this share of the limit, memory is full. */
#define POOR_SEARCH_MAX 16
#define POOR_SEARCH_SHARE 256

#define WRITTEN_WITH_ZEROS 1 /* a page's note */

static uint64_t free_map[FREE_MAP_WORDS]; /* of the span that is being searched */

static bool is_marked_free(uintptr_t address)
{
    size_t index = address % FREE_MAP_SPAN / PAGE_SIZE;
    return free_map[index / 64] >> index % 64 & 1;
}

/*
 * The tables' Dirty bits are set in advance, so a page counts as written if it is not zeros. That misses a
 * program which writes zeros, as bytearray(n) does, and Linux charges for those. So if a program is writing
 * memory in order, and its last fault turns out to have written a zero, the pages since then get a note.
 * malloc's blocks lie in order, though each is often written at its end first.
 */
void reclaim_note_write(struct address_space *space, const struct region *region, uintptr_t address)
{
    if (!region->has_free_maps && !table_find(space, address - PAGE_SIZE))
        return;
    uintptr_t start = space->last_write_in_order;
    space->last_write_in_order = ROUND_DOWN(address, sizeof(uint64_t));
    if (start <= region->start || address - start > 2 * HUGE_SIZE)
        return;
    uint64_t words[2]; /* a zero that follows data only ends a string */
    if (space_read(space, start - sizeof *words, words, sizeof words) < sizeof words || words[0] || words[1])
        return;
    for (physical_t page; start < address && (page = table_find_page(space, start)); start += PAGE_SIZE)
        *page_note(page) = WRITTEN_WITH_ZEROS;
}

static bool holds_data(uintptr_t address, physical_t page)
{
    return !is_marked_free(address) && (*page_note(page) == WRITTEN_WITH_ZEROS || !page_is_zeros(page));
}

/* The template's pages are left alone: cleaning one would only add it to the snapshot. */
static bool stays_in_snapshot(uintptr_t address, physical_t page)
{
    return !is_marked_free(address) || !page_is_growth(page);
}

static void search_region(struct address_space *space, const struct region *region, page_test *is_needed)
{
    for (uintptr_t start = region->start, end; start < region->end; start = end) {
        end = region->has_free_maps ? MIN(ROUND_UP(start + 1, FREE_MAP_SPAN), region->end) : region->end;
        memset(free_map, 0, sizeof free_map);
        if (region->has_free_maps && start % FREE_MAP_SPAN == 0)
            space_read(space, start, free_map, sizeof free_map);
        table_discard(space, start, end, is_needed);
    }
}

static uint64_t search(page_test *is_needed)
{
    uint64_t count = spare_free_all();
    list_for_each (process, &process_list, struct process, link) {
        struct address_space *space = process->space;
        if (!space || !space->references || agent_spares(process))
            continue;
        count += space->resident_pages;
        list_for_each (region, &space->regions, struct region, link)
            if (!region->file)
                search_region(space, region, is_needed);
        count -= space->resident_pages;
    }
    return count;
}

uint64_t reclaim_unneeded(void)
{
    return search(holds_data);
}

bool reclaim_at_limit(void)
{
    /* Without this count, a program that needs a little more than the limit could crawl on for ever. */
    static unsigned poor_count;
    uint64_t found_bytes = reclaim_unneeded() * PAGE_SIZE;
    poor_count = found_bytes < page_total_bytes() / POOR_SEARCH_SHARE ? poor_count + 1 : 0;
    if (found_bytes && poor_count < POOR_SEARCH_MAX)
        return true;
    poor_count = 0;
    return false;
}

void reclaim_for_snapshot(void)
{
    search(stays_in_snapshot);
    page_clean_growth();
}
