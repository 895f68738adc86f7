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
#include "arch/cpu.h"
#include "memory/walk.h"

#define ENTRY_OPEN (ENTRY_PRESENT | ENTRY_WRITABLE | ENTRY_USER_ACCESSED_DIRTY)
#define ROOT_LEVEL 3
#define GIBIBYTE (1UL << 30)

static uint8_t table_pages[MACHINE_BASE_MAX / PAGE_SIZE / 8] __attribute__((section(".bss.table_pages")));
static struct address_space *active_space;
static physical_t loaded_root = MACHINE_BOOT_PML4; /* it stays loaded when its space ends */

static size_t level_span(int level)
{
    return PAGE_SIZE << (9 * level);
}

static uint64_t *entry_at(uint64_t table, int level, uintptr_t address)
{
    return (uint64_t *)physical_pointer(table & ENTRY_ADDRESS) + address / level_span(level) % ENTRY_COUNT;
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

static void load_root(physical_t root)
{
    cpu_load_root(root);
    loaded_root = root;
}

void space_activate(struct address_space *space)
{
    if (space != active_space)
        load_root(space->root);
    active_space = space;
}

void table_deactivate(const struct address_space *space)
{
    if (space == active_space)
        active_space = NULL;
}

void table_flush(struct address_space *space)
{
    /* The boot tables map the kernel, which is part of every space. */
    if (space == active_space || space->root == MACHINE_BOOT_PML4)
        load_root(loaded_root);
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
static void link_table(struct address_space *space, uint64_t *entry, physical_t table)
{
    uint64_t huge = *entry, *entries = physical_pointer(table);
    for (size_t index = 0; huge && index < ENTRY_COUNT; index++)
        entries[index] = (huge & ~ENTRY_HUGE) + index * PAGE_SIZE;
    *entry = table | ENTRY_OPEN;
    space->table_count++;
}

static void unlink_table(struct address_space *space, uint64_t *entry)
{
    free_table(*entry & ENTRY_ADDRESS);
    *entry = 0;
    space->table_count--;
}

uint64_t *table_split_now(struct address_space *space, uint64_t *entry)
{
    physical_t table = start_table(page_allocate_run(1));
    if (table)
        link_table(space, entry, table);
    return table ? physical_pointer(table) : NULL;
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
        link_table(space, entry, table);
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

static bool is_empty_table(uint64_t entry)
{
    const uint64_t *leaves = physical_pointer(entry & ENTRY_ADDRESS);
    for (size_t index = 0; index < ENTRY_COUNT; index++)
        if (leaves[index])
            return false;
    return true;
}

uint64_t *table_reach_huge(struct address_space *space, uintptr_t address)
{
    uint64_t *entry = reach_level(space, address, 1);
    if (entry && *entry && !(*entry & ENTRY_HUGE) && is_empty_table(*entry)) {
        unlink_table(space, entry);
        table_flush(space);
    }
    return entry && !*entry ? entry : NULL;
}

static int walk_leaves(struct walk *walk, uint64_t table, uintptr_t start, uintptr_t end)
{
    int error = 0;
    uint64_t *entry = entry_at(table, 0, start);
    for (uintptr_t address = start; address < end && !error; address += PAGE_SIZE, entry++)
        if (*entry)
            error = walk->visit(walk, entry, address);
    return error;
}

static int walk_table(struct walk *walk, uint64_t table, int level, uintptr_t start, uintptr_t end)
{
    int error = 0;
    size_t span = level_span(level);
    uint64_t *entry = entry_at(table, level, start);
    for (uintptr_t address = start, next; address < end && !error; address = next, entry++) {
        next = MIN((address | (span - 1)) + 1, end);
        bool whole = next - address == span;
        if (!*entry)
            continue;
        if (*entry & ENTRY_HUGE && whole) {
            error = walk->visit(walk, entry, address);
            continue;
        }
        if (*entry & ENTRY_HUGE && make_table(walk->space, entry))
            return -ENOMEM;
        error = level > 1 ? walk_table(walk, *entry, level - 1, address, next)
                          : walk_leaves(walk, *entry, address, next);
        if (whole && walk->frees_tables) {
            unlink_table(walk->space, entry);
            walk->needs_flush = true;
        }
    }
    return error;
}

int walk_range(struct walk *walk, uintptr_t start, uintptr_t end)
{
    int error = walk_table(walk, walk->space->root, ROOT_LEVEL, start, end);
    if (walk->needs_flush && !walk->leaves_flush)
        table_flush(walk->space);
    return error;
}

int table_create(struct address_space *space)
{
    space->root = start_table(page_allocate());
    if (!space->root)
        return -ENOMEM;
    *entry_at(space->root, ROOT_LEVEL, MACHINE_DIRECT_MAP) = MACHINE_BOOT_PDPT | ENTRY_OPEN;
    space->table_count = 1;
    return 0;
}

static void free_tree(physical_t table, int level)
{
    const uint64_t *entries = physical_pointer(table);
    size_t count = level == ROOT_LEVEL ? USER_END / level_span(level) : level ? ENTRY_COUNT : 0;
    for (size_t index = 0; index < count; index++)
        if (entries[index] && !(entries[index] & ENTRY_HUGE))
            free_tree(entries[index] & ENTRY_ADDRESS, level - 1);
    free_table(table);
}

void table_free_all(physical_t root)
{
    if (root == loaded_root)
        load_root(MACHINE_BOOT_PML4);
    free_tree(root, ROOT_LEVEL);
}
