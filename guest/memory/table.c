/*
 * Four-level page tables.
 *
 * Without nested paging, the processor uses copies of these tables that KVM keeps, called shadows. KVM
 * updates a shadow when the guest writes to the table, but not when the host does. Two rules let the host
 * reset a VM all the same. Every entry of a new table is written, since the page may have been a table in an
 * earlier job. And the host is told which pages of the template are tables.
 *
 * The Accessed and Dirty bits are set in advance, which keeps the tables clean and lets KVM map neighbouring
 * pages in one fault.
 */
#include "memory/table.h"

#include "arch/cpu.h"

#include <sys/mman.h>

#define ENTRY_USER_ACCESSED_DIRTY 0x64UL
#define ENTRY_NO_EXECUTE (1UL << 63)
#define ENTRY_OPEN (ENTRY_PRESENT | ENTRY_WRITABLE | ENTRY_USER_ACCESSED_DIRTY)
#define ENTRY_COUNT 512
#define ROOT_LEVEL 3
#define GIBIBYTE (1UL << 30)

/* What a walk does at each leaf that is wholly inside its range. */
struct walk {
    struct address_space *space;
    int (*visit)(struct walk *walk, uint64_t *entry, uintptr_t address);
    bool frees_tables;
    bool needs_flush;
    const struct region *region;
    struct address_space *other;
    uintptr_t distance;
    bool (*is_needed)(uintptr_t address, physical_t page);
    uint64_t count;
};

static uint8_t table_pages[MACHINE_BASE_MAX / PAGE_SIZE / 8] __attribute__((section(".bss.table_pages")));
static struct address_space *active_space;

static size_t level_span(int level)
{
    return PAGE_SIZE << (9 * level);
}

static uint64_t *entry_at(uint64_t table, int level, uintptr_t address)
{
    return (uint64_t *)physical_pointer(table & ENTRY_ADDRESS) + address / level_span(level) % ENTRY_COUNT;
}

static size_t leaf_pages(uint64_t leaf)
{
    return leaf & ENTRY_HUGE ? CHUNK_PAGES : 1;
}

static void mark_table(physical_t page, bool is_table)
{
    size_t index = page / PAGE_SIZE;
    if (page < MACHINE_BASE_MAX)
        table_pages[index / 8] = (table_pages[index / 8] & ~(1U << index % 8)) | is_table << index % 8;
}

/* Makes an empty table of a new page, which may be 0. */
static physical_t start_table(physical_t page)
{
    if (!page)
        return 0;
    volatile uint64_t *entries = physical_pointer(page);
    for (size_t index = 0; index < ENTRY_COUNT; index++)
        entries[index] = 0;
    mark_table(page, true);
    return page;
}

static void free_table(physical_t page)
{
    mark_table(page, false);
    page_release(page);
}

static void map_directly(physical_t start, physical_t end)
{
    for (physical_t address = ROUND_DOWN(start, GIBIBYTE); address < end; address += GIBIBYTE) {
        physical_t table = start_table(page_allocate());
        if (!table)
            panic("no memory for the direct map");
        for (physical_t chunk = address; chunk < address + GIBIBYTE; chunk += HUGE_SIZE)
            *entry_at(table, 1, chunk) = chunk | ENTRY_OPEN | ENTRY_HUGE | ENTRY_NO_EXECUTE;
        *entry_at(MACHINE_BOOT_PDPT, 2, address) = table | ENTRY_OPEN;
    }
}

void table_start(void)
{
    mark_table(MACHINE_BOOT_PML4, true);
    mark_table(MACHINE_BOOT_PDPT, true);
    mark_table(MACHINE_BOOT_PD, true);
    machine->page_table_bitmap = physical_address(table_pages);
    map_directly(GIBIBYTE, MACHINE_VSOCK + PAGE_SIZE);
}

void space_activate(struct address_space *space)
{
    if (space != active_space)
        cpu_load_root(space ? space->root : MACHINE_BOOT_PML4);
    active_space = space;
}

void table_flush(struct address_space *space)
{
    /* The boot tables map the kernel, which is part of every space. */
    if (space == active_space || space->root == MACHINE_BOOT_PML4)
        cpu_load_root(active_space ? active_space->root : MACHINE_BOOT_PML4);
}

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

uint64_t *table_find(struct address_space *space, uintptr_t address)
{
    uint64_t *entry = entry_at(space->root, ROOT_LEVEL, address);
    for (int level = ROOT_LEVEL; level && *entry && !(*entry & ENTRY_HUGE); level--)
        entry = entry_at(*entry, level - 1, address);
    return *entry ? entry : NULL;
}

physical_t table_find_page(struct address_space *space, uintptr_t address)
{
    const uint64_t *entry = table_find(space, address);
    return entry ? (*entry & ENTRY_ADDRESS) + address / PAGE_SIZE % leaf_pages(*entry) * PAGE_SIZE : 0;
}

/* Puts a new table in an entry that is empty or huge, so that it maps what it did before. */
static void link_table(uint64_t *entry, physical_t table)
{
    uint64_t huge = *entry, *entries = physical_pointer(table);
    for (size_t index = 0; huge && index < ENTRY_COUNT; index++)
        entries[index] = (huge & ~ENTRY_HUGE) + index * PAGE_SIZE;
    *entry = table | ENTRY_OPEN;
}

static int make_table(struct address_space *space, uint64_t *entry)
{
    physical_t table = start_table(page_allocate());
    if (!table)
        return -ENOMEM;
    bool huge = *entry & ENTRY_HUGE;
    if (*entry && !huge)
        free_table(table); /* the allocation reclaimed, and that split the leaf */
    else
        link_table(entry, table);
    if (huge)
        table_flush(space);
    return 0;
}

static uint64_t *reach_level(struct address_space *space, uintptr_t address, int wanted_level)
{
    uint64_t *entry = entry_at(space->root, ROOT_LEVEL, address);
    for (int level = ROOT_LEVEL; level > wanted_level; level--) {
        if ((!*entry || *entry & ENTRY_HUGE) && make_table(space, entry))
            return NULL;
        entry = entry_at(*entry, level - 1, address);
    }
    return entry;
}

uint64_t *table_reach(struct address_space *space, uintptr_t address)
{
    return reach_level(space, address, 0);
}

uint64_t *table_reach_huge(struct address_space *space, uintptr_t address)
{
    uint64_t *entry = reach_level(space, address, 1);
    return entry && !*entry ? entry : NULL;
}

static int walk_table(struct walk *walk, uint64_t table, int level, uintptr_t start, uintptr_t end)
{
    int error = 0;
    for (uintptr_t address = start, next; address < end && !error; address = next) {
        uint64_t *entry = entry_at(table, level, address);
        next = MIN(ROUND_DOWN(address, level_span(level)) + level_span(level), end);
        bool whole = next - address == level_span(level);
        if (!*entry)
            continue;
        if (!level || (*entry & ENTRY_HUGE && whole)) {
            error = walk->visit(walk, entry, address);
            continue;
        }
        if (*entry & ENTRY_HUGE && make_table(walk->space, entry))
            return -ENOMEM;
        uint64_t below = *entry;
        error = walk_table(walk, below, level - 1, address, next);
        if (whole && walk->frees_tables) {
            *entry = 0;
            free_table(below & ENTRY_ADDRESS);
            walk->needs_flush = true;
        }
    }
    return error;
}

static int walk_range(struct walk *walk, uintptr_t start, uintptr_t end)
{
    int error = walk_table(walk, walk->space->root, ROOT_LEVEL, start, end);
    if (walk->needs_flush)
        table_flush(walk->space);
    return error;
}

static int release_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    (void)address;
    for (size_t index = 0; index < leaf_pages(*entry); index++)
        page_release((*entry & ENTRY_ADDRESS) + index * PAGE_SIZE);
    walk->space->resident_pages -= leaf_pages(*entry);
    walk->needs_flush |= *entry & ENTRY_PRESENT;
    *entry = 0;
    return 0;
}

int table_clear(struct address_space *space, uintptr_t start, uintptr_t end)
{
    return walk_range(&(struct walk){.space = space, .visit = release_leaf, .frees_tables = true}, start,
                      end);
}

static int discard_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    physical_t first = *entry & ENTRY_ADDRESS;
    size_t count = leaf_pages(*entry), needed_count = 0;
    static bool needed[CHUNK_PAGES];
    for (size_t index = 0; index < count; index++)
        needed_count += needed[index] =
            walk->is_needed(address + index * PAGE_SIZE, first + index * PAGE_SIZE);
    if (needed_count == count)
        return 0;
    if (!needed_count)
        return release_leaf(walk, entry, address);

    /*
     * The huge leaf must be split. Its pages go first, so that one of them can be the table. If there is
     * still no page for that, then others hold them all, and they can be taken back.
     */
    for (size_t index = 0; index < count; index++)
        if (!needed[index])
            page_release(first + index * PAGE_SIZE);
    physical_t table = start_table(page_allocate_run(1));
    if (table)
        link_table(entry, table);
    for (size_t index = 0; index < count; index++) {
        if (!needed[index] && table)
            *entry_at(table, 0, index * PAGE_SIZE) = 0;
        else if (!needed[index])
            page_hold(first + index * PAGE_SIZE);
    }
    walk->space->resident_pages -= table ? count - needed_count : 0;
    walk->needs_flush = true;
    return 0;
}

void table_discard(struct address_space *space, uintptr_t start, uintptr_t end,
                   bool (*is_needed)(uintptr_t address, physical_t page))
{
    walk_range(&(struct walk){.space = space, .visit = discard_leaf, .is_needed = is_needed}, start, end);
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

static int refresh_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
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
    return walk_range(&(struct walk){.space = space, .visit = refresh_leaf, .region = region}, start, end);
}

static int share_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    physical_t page = *entry & ENTRY_ADDRESS;
    size_t count = leaf_pages(*entry);
    address += walk->distance;

    /* The pages are held first, because making a table may reclaim them from the source. */
    for (size_t offset = 0; offset < count * PAGE_SIZE; offset += PAGE_SIZE)
        page_hold(page + offset);
    uint64_t *huge = count > 1 && address % HUGE_SIZE == 0 ? table_reach_huge(walk->other, address) : NULL;
    if (huge) {
        table_set(walk->other, huge, table_leaf(walk->region, page, true));
        return 0;
    }
    int error = 0;
    for (size_t offset = 0; offset < count * PAGE_SIZE; offset += PAGE_SIZE) {
        uint64_t *small = error ? NULL : table_reach(walk->other, address + offset);
        if (small) {
            table_set(walk->other, small, table_leaf(walk->region, page + offset, false));
        } else {
            page_release(page + offset);
            error = -ENOMEM;
        }
    }
    return error;
}

int table_share(struct address_space *from, uintptr_t start, size_t size, struct address_space *to,
                const struct region *target)
{
    struct walk walk = {
        .space = from, .visit = share_leaf, .region = target, .other = to, .distance = target->start - start};
    return walk_range(&walk, start, start + size);
}

int table_create(struct address_space *space)
{
    space->root = start_table(page_allocate());
    if (!space->root)
        return -ENOMEM;
    *entry_at(space->root, ROOT_LEVEL, MACHINE_DIRECT_MAP) = MACHINE_BOOT_PDPT | ENTRY_OPEN;
    return 0;
}

void table_destroy(struct address_space *space)
{
    if (active_space && space == active_space)
        space_activate(NULL);
    table_clear(space, 0, USER_END);
    free_table(space->root);
}
