/* Serving page faults, and reaching memory as if through one. A write to a shared page copies it here. */
#include "fs/inode.h"
#include "memory/fill.h"
#include "memory/reclaim.h"
#include "task/task.h"

#include <sys/mman.h>

#define COPY_AHEAD_SHARE 4
#define COPY_AHEAD_MIN (4 * PAGE_SIZE) /* fewer would not pay for the flush */
#define FAULTS_BEFORE_WIDE_REFRESH 64
#define STACK_GUARD (1UL << 20)
#define TEMPLATE_STACK (512UL << 10)
#define TEMPLATE_REGION_MAX (2UL << 20)

int unshare_page(struct address_space *space, const struct region *region, uint64_t *entry)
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
