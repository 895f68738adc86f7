/*
 * Serving page faults. A fault costs as much as zeroing a hundred pages, so each fault fills a run of
 * adjacent pages. For anonymous memory, the run is as long as the filled run beside it, or longer. The runs
 * in memory that is used in order thus grow until they are huge pages, while scattered touches are charged
 * little more than they use. What was filled and never used is taken back if memory runs short (reclaim.h).
 */
#include "arch/cpu.h"
#include "fs/kinds.h"
#include "memory/layers.h"
#include "memory/reclaim.h"
#include "memory/region.h"
#include "memory/table.h"
#include "task/task.h"

#include <sys/mman.h>

#define ANONYMOUS_RUN (8 * PAGE_SIZE) /* KVM shadows this many pages in one fault of its own */
#define UPWARD_GROWTH 3
#define FILE_RUN (16 * PAGE_SIZE)
#define FILE_AHEAD_SHARE 16
#define SMALL_REGION_MAX (2UL << 20)
#define PROGRAM_DATA_MAX (16UL << 20)
#define COPY_AHEAD_SHARE 4
#define COPY_AHEAD_MIN (4 * PAGE_SIZE) /* fewer would not pay for the flush */
#define FAULTS_BEFORE_WIDE_REFRESH 64
#define STACK_GUARD (1UL << 20)

#define TEMPLATE_STACK (512UL << 10)
#define TEMPLATE_REGION_MAX (2UL << 20)

/* Gives the entry a page of its own, with the same contents. */
static int unshare_page(struct address_space *space, const struct region *region, uint64_t *entry)
{
    physical_t page = *entry & ENTRY_ADDRESS;
    if (!region->shared && !page_exclusive(page)) {
        physical_t copy = page_allocate();
        if (!copy)
            return -ENOMEM;
        if (!*entry) { /* it was reclaimed just now, so it may as well be zeros */
            table_set(space, entry, table_leaf(region, copy, false));
            return 0;
        }
        memcpy(physical_pointer(copy), physical_pointer(page), PAGE_SIZE);
        page_release(page);
        page = copy;
    }
    *entry = table_leaf(region, page, false);
    return *entry & ENTRY_WRITABLE ? 0 : -EACCES;
}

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

static int fill_with_zeros(struct address_space *space, const struct region *region, uintptr_t address)
{
    uint64_t *entry = table_reach(space, address);
    physical_t page = entry ? page_allocate() : 0;
    if (!page)
        return -ENOMEM;
    table_set(space, entry, table_leaf(region, page, false));
    return 0;
}

static int fill_file_page(struct address_space *space, const struct region *region, uintptr_t address,
                          bool write)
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

/* How many bytes are filled, without a gap, from `address` in the direction of `step`; HUGE_SIZE at most. */
static size_t filled_run(struct address_space *space, const struct region *region, uintptr_t address,
                         long step)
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
    physical_t page = space->last_block ? table_find_page(space, space->last_block + HUGE_SIZE / 4 * 3) : 0;
    space->last_block = ROUND_DOWN(address, HUGE_SIZE);
    return page && !page_is_zeros(page);
}

static int fault_anonymous(struct address_space *space, const struct region *region, uintptr_t address)
{
    uintptr_t start = ROUND_DOWN(address, ANONYMOUS_RUN), end = start + ANONYMOUS_RUN;
    uintptr_t table_start = ROUND_DOWN(address, HUGE_SIZE);
    size_t below = filled_run(space, region, start - PAGE_SIZE, -(long)PAGE_SIZE);
    size_t above = below ? 0 : filled_run(space, region, end, PAGE_SIZE);

    /* malloc cuts its blocks in order, but often writes the end of one first. */
    bool heap_grows = region->has_free_maps &&
                      filled_run(space, region, table_start - PAGE_SIZE, -(long)PAGE_SIZE) == HUGE_SIZE;
    bool is_dense = continues_blocks(space, address) || heap_grows || MAX(below, above) == HUGE_SIZE;
    if (is_dense && fill_huge(space, region, table_start))
        return 0;
    start = MAX(start - MIN(above, start), MAX(table_start, region->start));
    end = MIN(end + below * UPWARD_GROWTH, MIN(table_start + HUGE_SIZE, region->end));

    /* The faulting page is filled first, because the others can be left out if memory runs short. */
    fill_anonymous(space, region, address, end);
    fill_anonymous(space, region, start, address);
    return table_find(space, address) ? 0 : fill_with_zeros(space, region, address);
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

static int fault_file(struct address_space *space, const struct region *region, uintptr_t address, bool write)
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

/* A program that writes shared pages in order gets its copies of the next ones too, as far as the table goes.
 */
static void copy_in_order(struct address_space *space, const struct region *region, uintptr_t address)
{
    size_t run = 0;
    for (const uint64_t *entry; run < HUGE_SIZE && address - run > region->start &&
                                (entry = table_find(space, address - run - PAGE_SIZE)) &&
                                *entry & ENTRY_WRITABLE;)
        run += PAGE_SIZE;
    uintptr_t end = MIN(address + run / COPY_AHEAD_SHARE, MIN(ROUND_UP(address + 1, HUGE_SIZE), region->end));
    if (end < address + COPY_AHEAD_MIN)
        return;
    bool replaced = false;
    for (address += PAGE_SIZE; address < end; address += PAGE_SIZE) {
        uint64_t *entry = table_find(space, address);
        physical_t page = entry && !(*entry & ENTRY_HUGE) ? *entry & ENTRY_ADDRESS : 0;
        physical_t copy = page && !page_exclusive(page) ? page_duplicate(page, 0) : 0;
        if (copy) {
            *entry = table_leaf(region, copy, false);
            page_release(page);
            replaced = true;
        }
    }
    if (replaced)
        table_flush(space);
}

static int fault_read_only(struct address_space *space, const struct region *region, uintptr_t address,
                           uint64_t *entry)
{
    /*
     * If this page is no longer shared, a forked child has probably gone, so its neighbours are made writable
     * again too. That waits for a few faults, because the next fork takes the writable pages to be the busy
     * ones.
     */
    if (page_exclusive(*entry & ENTRY_ADDRESS)) {
        bool is_wide = *entry & ENTRY_HUGE || ++space->faults_since_fork > FAULTS_BEFORE_WIDE_REFRESH;
        size_t run = is_wide ? HUGE_SIZE : PAGE_SIZE;
        uintptr_t start = ROUND_DOWN(address, run);
        table_refresh(space, region, MAX(start, region->start), MIN(start + run, region->end));
        entry = table_find(space, address);
        if (entry && *entry & ENTRY_WRITABLE)
            return 0;
    }

    /* No flush: the fault dropped this page's translation, and a stale one would only fault again. */
    entry = table_reach(space, address);
    if (!entry)
        return -ENOMEM;
    return *entry ? unshare_page(space, region, entry) : fill_with_zeros(space, region, address);
}

static void grow_stack(struct address_space *space, struct region *stack, uintptr_t address)
{
    uint64_t limit = MIN(current->process->limits[RLIMIT_STACK].rlim_cur, STACK_ROOM - STACK_GUARD);
    uintptr_t lowest = USER_END - ROUND_DOWN(limit, PAGE_SIZE);
    uintptr_t start = MAX(ROUND_DOWN(address, HUGE_SIZE), lowest);
    if (address >= lowest && space_find(space, start - STACK_GUARD) == stack)
        space_extend(space, stack, start, stack->end);
}

static void note_first_write(struct address_space *space, struct region *region)
{
    region->awaits_write = false;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only the region of a file awaits a write
    inode_note_modification(region->file->inode);
    table_refresh(space, region, region->start, region->end);
}

int space_fault(struct address_space *space, uintptr_t exact_address, int access)
{
    uintptr_t address = ROUND_DOWN(exact_address, PAGE_SIZE);
    struct region *region = space_find(space, address);
    if (region && region->stack && address < region->start)
        grow_stack(space, region, address);
    if (!region || address < region->start)
        return -EFAULT;
    if (access == PROT_READ ? !region->protection : !(region->protection & access))
        return -EACCES;
    if (access == PROT_WRITE && region->awaits_write)
        note_first_write(space, region);

    uint64_t *entry = table_find(space, address);
    if (!entry && !region->file && access == PROT_WRITE)
        reclaim_note_write(space, region, exact_address);
    if (!entry)
        return region->file ? fault_file(space, region, address, access == PROT_WRITE)
                            : fault_anonymous(space, region, address);
    if (access != PROT_WRITE || *entry & ENTRY_WRITABLE)
        return 0;
    int error = fault_read_only(space, region, address, entry);
    if (!error && !region->shared)
        copy_in_order(space, region, address);
    return error;
}

static int populate_anonymous(struct address_space *space, const struct region *region, uintptr_t start,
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

int space_populate(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end,
                   bool write)
{
    if (write && region->awaits_write)
        note_first_write(space, region);

    int error = region->file ? 0 : populate_anonymous(space, region, start, end);
    bool replaced = false;
    for (uintptr_t address = start; address < end && !error; address += PAGE_SIZE) {
        if (region->file)
            error = fill_file_page(space, region, address, write);
        uint64_t *entry = write && !error ? table_find(space, address) : NULL;
        if (entry && !(*entry & ENTRY_WRITABLE)) {
            error = fault_read_only(space, region, address, entry);
            replaced = true;
        }
    }
    if (replaced)
        table_flush(space);
    return error;
}

int space_access(struct address_space *space, uintptr_t address, void *buffer, size_t size, bool write)
{
    uintptr_t start = ROUND_DOWN(address, PAGE_SIZE);
    struct region *region = space_find(space, start);
    if (!region || region->start > start || !(region->protection & (write ? PROT_WRITE : PROT_READ)))
        return -EFAULT;
    int error = space_populate(space, region, start, start + PAGE_SIZE, write);
    physical_t page = error ? 0 : table_find_page(space, start);
    if (!page)
        return !error || error == -ENOMEM ? -ENOMEM : -EFAULT;
    char *bytes = physical_pointer(page + address % PAGE_SIZE);
    memcpy(write ? bytes : buffer, write ? buffer : bytes, size);
    return 0;
}

void space_prepare_template(struct address_space *space)
{
    list_for_each (region, &space->regions, struct region, link) {
        bool write = region->protection & PROT_WRITE;
        size_t size = region->end - region->start;
        if (region->stack)
            space_populate(space, region, region->end - MIN(size, TEMPLATE_STACK), region->end, write);
        else if (region->protection && !region->shared && (region->file || size <= TEMPLATE_REGION_MAX))
            space_populate(space, region, region->start, region->end, write);
    }
}
