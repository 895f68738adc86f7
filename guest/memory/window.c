/*
 * The window lies above the direct map, under the one table that all address spaces share. The heap uses it
 * only when no free run of pages is long enough, because mapping and unmapping are slow.
 */
#include "memory/window.h"

#include "memory/table.h"

#include <sys/mman.h>

#define WINDOW_START (MACHINE_DIRECT_MAP + (256UL << 30))
#define WINDOW_END (MACHINE_DIRECT_MAP + (512UL << 30))

static struct address_space kernel_space = {.root = MACHINE_BOOT_PML4};
static uintptr_t search_start = WINDOW_START;

/* The start of `size` unmapped bytes, or 0. */
static uintptr_t find_gap(size_t size)
{
    uintptr_t start = search_start;
    for (uintptr_t address = start; address < WINDOW_END; address += PAGE_SIZE) {
        if (table_find(&kernel_space, address))
            start = address + PAGE_SIZE;
        else if (address + PAGE_SIZE - start == size)
            return start;
    }
    return 0;
}

static uint32_t *page_count_of(uintptr_t start)
{
    return page_note(*table_find(&kernel_space, start) & ENTRY_ADDRESS);
}

void *window_allocate(size_t count)
{
    static const struct region model = {.protection = PROT_READ | PROT_WRITE};
    uintptr_t start = find_gap(count * PAGE_SIZE), end = start + count * PAGE_SIZE;
    if (!start)
        return NULL;
    for (uintptr_t address = start; address < end; address += PAGE_SIZE) {
        uint64_t *entry = table_reach(&kernel_space, address);
        physical_t page = entry ? page_allocate() : 0;
        if (!page) {
            table_clear(&kernel_space, start, address);
            return NULL;
        }
        table_set(&kernel_space, entry, table_leaf(&model, page, false));
    }
    *page_count_of(start) = count;
    search_start = end;
    return (void *)start;
}

void window_free(void *memory)
{
    uintptr_t start = (uintptr_t)memory;
    table_clear(&kernel_space, start, start + *page_count_of(start) * PAGE_SIZE);
    search_start = MIN(search_start, start);
}

bool window_contains(const void *memory)
{
    return (uintptr_t)memory >= WINDOW_START;
}
