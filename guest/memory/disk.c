/*
 * The disk's allocator. It always takes the lowest free page, so the host is asked for no more than the most
 * that files have held at once. The bitmap of taken pages is the disk's map (abi/machine.h), from which the
 * host learns what to save. Nothing is touched until a file needs a page.
 */
#include "memory/disk.h"

#include "arch/cpu.h"

#define COUNTS_PER_PAGE (PAGE_SIZE / sizeof(uint32_t))

/* Pages of RAM that count the references to the disk's pages, each allocated when it is first needed. */
static uint32_t *counts[MACHINE_DISK_MAX / PAGE_SIZE / COUNTS_PER_PAGE] __attribute__((section(".bss.disk")));

static size_t file_page_count; /* the taken pages, apart from the map's own */
static size_t search_start;    /* no page below this is free */
static size_t fresh_start;     /* no page from this on has ever been taken, so they are zeros */
static bool host_is_full;      /* the host has refused even one more chunk, though the quota allows it */

static uint64_t *map_word(size_t index)
{
    return (uint64_t *)physical_pointer(MACHINE_DISK) + index / 64;
}

static size_t index_of(physical_t page)
{
    return (page - MACHINE_DISK) / PAGE_SIZE;
}

static uint32_t *count_of(size_t index)
{
    return &counts[index / COUNTS_PER_PAGE][index % COUNTS_PER_PAGE];
}

static uint64_t map_bytes(void)
{
    return ROUND_UP(disk_total_bytes() / PAGE_SIZE / 8, PAGE_SIZE);
}

static uint64_t used_bytes(void)
{
    return map_bytes() + file_page_count * PAGE_SIZE;
}

uint64_t disk_total_bytes(void)
{
    return machine->disk_limit_bytes;
}

static bool extend_to(uint64_t size)
{
    uint64_t granted = machine->disk_bytes;
    if (size <= granted)
        return true;
    machine_call(MACHINE_CALL_EXTEND, ROUND_UP(size, MACHINE_CHUNK_SIZE) / MACHINE_CHUNK_SIZE);
    host_is_full = machine->disk_bytes == granted && size - granted <= MACHINE_CHUNK_SIZE;
    return size <= machine->disk_bytes;
}

uint64_t disk_free_bytes(void)
{
    uint64_t size =
        host_is_full && !extend_to(machine->disk_bytes + 1) ? machine->disk_bytes : disk_total_bytes();
    return size - MIN(used_bytes(), size);
}

bool disk_is_full(void)
{
    return used_bytes() >= (host_is_full ? machine->disk_bytes : disk_total_bytes());
}

bool disk_reserve(uint64_t bytes)
{
    return !bytes || (bytes <= disk_total_bytes() - used_bytes() && extend_to(used_bytes() + bytes));
}

static void mark_taken(size_t index)
{
    *map_word(index) |= 1UL << index % 64;
    search_start = index + 1;
    fresh_start = MAX(fresh_start, index + 1);
}

physical_t disk_allocate(void)
{
    if (!disk_reserve(PAGE_SIZE))
        return 0;
    while (fresh_start < map_bytes() / PAGE_SIZE)
        mark_taken(fresh_start);

    size_t index = ROUND_DOWN(search_start, 64);
    while (*map_word(index) == UINT64_MAX)
        index += 64;
    index += __builtin_ctzl(~*map_word(index));

    uint32_t **group = &counts[index / COUNTS_PER_PAGE];
    if (!*group && !(*group = heap_allocate(PAGE_SIZE)))
        return 0;
    physical_t page = MACHINE_DISK + index * PAGE_SIZE;
    if (index < fresh_start)
        memset(physical_pointer(page), 0, PAGE_SIZE);
    mark_taken(index);
    *count_of(index) = 1;
    file_page_count++;
    return page;
}

void disk_hold(physical_t page)
{
    ++*count_of(index_of(page));
}

void disk_release(physical_t page)
{
    size_t index = index_of(page);
    if (!*count_of(index))
        panic("page %lx is released but free", page);
    if (--*count_of(index))
        return;
    *map_word(index) &= ~(1UL << index % 64);
    search_start = MIN(search_start, index);
    file_page_count--;
}

bool disk_exclusive(physical_t page)
{
    return *count_of(index_of(page)) == 1;
}
