/* Filling the mapping of a file: with its own pages, or with copies where a private mapping is written. */
#include "fs/kinds.h"
#include "memory/fill.h"
#include "memory/layers.h"
#include "memory/region.h"

#include <sys/mman.h>

#define FILE_RUN (16 * PAGE_SIZE)
#define FILE_AHEAD_SHARE 16
#define SMALL_REGION_MAX (2UL << 20)
#define PROGRAM_DATA_MAX (16UL << 20)

static uint64_t file_index(const struct region *region, uintptr_t address)
{
    return (region->offset + address - region->start) / PAGE_SIZE;
}

/* Whether a page of a regular file exists, and either has data or is a hole, as asked. */
static bool is_file_page(const struct region *region, uintptr_t address, bool with_data)
{
    const struct inode *inode = region->file->inode;
    uint64_t index = file_index(region, address);
    return region->file->operations == &regular_operations && index * PAGE_SIZE < inode->size &&
           content_has_data(&inode->content, index) == with_data;
}

int fill_file_page(struct address_space *space, const struct region *region, uintptr_t address, bool write)
{
    if (table_find(space, address))
        return 0;
    uint64_t *entry = table_reach(space, address);
    if (!entry)
        return -ENOMEM;
    if (write && !region->shared && is_file_page(region, address, false))
        return fill_with_zeros(space, region, address);
    physical_t page;
    int error = region->file->operations->page(region->file, file_index(region, address), &page);
    if (error)
        return error == -ENXIO || error == -ENOSPC ? -ENXIO : -ENOMEM;
    table_set(space, entry, table_leaf(region, page, false));
    return write ? unshare_page(space, region, entry) : 0;
}

static bool fill_huge_from_image(struct address_space *space, const struct region *region, uintptr_t address)
{
    bool fits = address >= region->start && address + HUGE_SIZE <= region->end;
    physical_t pages =
        fits && !(region->protection & PROT_WRITE) ? region_image_pages(region, address, CHUNK_PAGES) : 0;
    uint64_t *entry = pages && pages % HUGE_SIZE == 0 ? table_reach_huge(space, address) : NULL;
    if (entry) {
        layers_reach(pages, HUGE_SIZE);
        table_set(space, entry, table_leaf(region, pages, true));
    }
    return entry;
}

void space_fill_from_file(struct address_space *space, const struct region *region, uintptr_t start,
                          uintptr_t end)
{
    for (uintptr_t next; start < end; start = next) {
        next = MIN(ROUND_DOWN(start, HUGE_SIZE) + HUGE_SIZE, end);
        const uint64_t *entry = table_find(space, start);
        if ((entry && *entry & ENTRY_HUGE) ||
            fill_huge_from_image(space, region, ROUND_DOWN(start, HUGE_SIZE)))
            continue;
        entry = table_reach(space, start);
        for (; entry && start < next; start += PAGE_SIZE, entry++)
            if (!*entry && is_file_page(region, start, true) && fill_file_page(space, region, start, false))
                return;
    }
}

int fault_file(struct address_space *space, const struct region *region, uintptr_t address, bool write)
{
    /* A page of a program's data that is read is soon written, so it may as well be copied now. */
    size_t size = region->end - region->start;
    bool is_data = region->is_program_data && region->protection & PROT_WRITE && size <= PROGRAM_DATA_MAX;
    write |= is_data && size <= SMALL_REGION_MAX;

    /* What the file already has costs no memory, so a read maps all of it that belongs in this table. */
    uintptr_t table_start = ROUND_DOWN(address, HUGE_SIZE);
    if (!write && !is_data && !region->shared && !file_is_writable(region->file))
        space_fill_from_file(space, region, MAX(table_start, region->start),
                             MIN(table_start + HUGE_SIZE, region->end));
    if (table_find(space, address))
        return 0;
    int error = fill_file_page(space, region, address, write);
    if (error)
        return error;

    /*
     * These pages cannot be reclaimed. So those that take memory are filled ahead only by a small share of
     * the run that is in use, unless the region is as small as a library's data.
     */
    bool is_small = is_data || (!region->shared && size <= SMALL_REGION_MAX);
    bool copies = write && !region->shared;
    size_t ahead = filled_run(space, region, address - PAGE_SIZE, -(long)PAGE_SIZE) / FILE_AHEAD_SHARE;
    uintptr_t start = ROUND_DOWN(address, FILE_RUN),
              end = MIN(MAX(start + FILE_RUN, address + ahead), region->end);
    for (uintptr_t other = MAX(start, region->start); other < end && !error; other += PAGE_SIZE)
        if (is_small || other - address <= ahead || (!copies && is_file_page(region, other, true)))
            error = fill_file_page(space, region, other, write);
    return 0;
}
