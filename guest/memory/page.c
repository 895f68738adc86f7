/*
 * The physical page allocator. RAM comes from the host in 2 MiB chunks, each with a bitmap of its free pages.
 *
 * The first touch of a page of the template's RAM costs about as much as six in RAM granted later, which the
 * host backs with huge pages. So a job takes only small runs from the template, and none once it has grown.
 */
#include "memory/page.h"

#include "arch/cpu.h"
#include "memory/disk.h"
#include "memory/reclaim.h"

#define CHUNK_COUNT_MAX (MACHINE_RAM_MAX / MACHINE_CHUNK_SIZE)
#define BASE_RUN_MAX 16
#define SPARE_BASE_PAGES 256
#define RECORD_PAGES 64 /* taken at a time for the records of later chunks */

struct chunk {
    uint64_t taken[CHUNK_PAGES / 64];
    uint64_t soiled[CHUNK_PAGES / 64]; /* has been used, so may not be zero */
    size_t taken_count;
    struct {
        uint32_t references;
        uint32_t note;
    } pages[CHUNK_PAGES];
};

static struct chunk *chunks[CHUNK_COUNT_MAX] __attribute__((section(".bss.chunks")));
static struct chunk first_records[32] __attribute__((section(".bss.chunks")));
static struct chunk *spare_records = first_records;
static size_t spare_record_count = ARRAY_SIZE(first_records);

static size_t chunk_count, base_chunk_count, taken_count, base_taken_count;
static size_t cursor;      /* the chunk that served the last small request */
static size_t missing_run; /* unless 0, no free run is this long; it spares searches that would fail */

static bool bit_is_set(const uint64_t *bitmap, size_t index)
{
    return bitmap[index / 64] >> index % 64 & 1;
}

static physical_t take_run(size_t chunk_index, size_t first, size_t count)
{
    struct chunk *chunk = chunks[chunk_index];
    physical_t base = chunk_index * MACHINE_CHUNK_SIZE;
    for (size_t index = first; index < first + count; index++) {
        chunk->taken[index / 64] |= 1UL << index % 64;
        chunk->pages[index].references = 1;
        chunk->pages[index].note = 0;
        if (bit_is_set(chunk->soiled, index))
            memset(physical_pointer(base + index * PAGE_SIZE), 0, PAGE_SIZE);
    }
    chunk->taken_count += count;
    taken_count += count;
    return base + first * PAGE_SIZE;
}

static void adopt_granted_chunks(void)
{
    for (; chunk_count < machine->ram_bytes / MACHINE_CHUNK_SIZE; chunk_count++) {
        bool holds_records = !spare_record_count;
        if (holds_records) {
            spare_records = physical_pointer(chunk_count * MACHINE_CHUNK_SIZE);
            spare_record_count = RECORD_PAGES * PAGE_SIZE / sizeof(struct chunk);
        }
        chunks[chunk_count] = spare_records++;
        spare_record_count--;
        if (holds_records)
            take_run(chunk_count, 0, RECORD_PAGES);
    }
}

static bool grow(void)
{
    size_t before = chunk_count, limit = machine->ram_limit_bytes / MACHINE_CHUNK_SIZE;
    if (chunk_count >= limit)
        return false;
    size_t step = base_chunk_count ? 1 + (chunk_count - base_chunk_count) / 16 : 1;
    machine_call(MACHINE_CALL_GROW, MIN(chunk_count + step, limit));
    adopt_granted_chunks();
    missing_run = 0;
    return chunk_count > before;
}

static physical_t take_from_chunk(size_t chunk_index, size_t count)
{
    const struct chunk *chunk = chunks[chunk_index];
    if (CHUNK_PAGES - chunk->taken_count < count)
        return 0;
    for (size_t index = 0, run = 0; index < CHUNK_PAGES; index++) {
        if (chunk->taken[index / 64] == UINT64_MAX) {
            index |= 63;
            run = 0;
        } else if (bit_is_set(chunk->taken, index)) {
            run = 0;
        } else if (++run == count) {
            return take_run(chunk_index, index + 1 - count, count);
        }
    }
    return 0;
}

static physical_t take_from_chunks(size_t first, size_t end, size_t count)
{
    for (size_t index = first; index < end; index++) {
        physical_t run = take_from_chunk(index, count);
        if (run) {
            cursor = count < CHUNK_PAGES ? index : cursor;
            return run;
        }
    }
    return 0;
}

physical_t page_allocate_run(size_t count)
{
    if (missing_run && count >= missing_run && !grow())
        return 0;
    bool from_base = count <= BASE_RUN_MAX && chunk_count == base_chunk_count;
    size_t first = from_base ? 0 : base_chunk_count;

    physical_t run = cursor >= first ? take_from_chunk(cursor, count) : 0;
    if (!run)
        run = take_from_chunks(first, chunk_count, count);
    for (size_t known = chunk_count; !run && grow(); known = chunk_count)
        run = take_from_chunks(known, chunk_count, count);
    if (!run)
        run = take_from_chunks(0, first, count);
    if (!run)
        missing_run = count;
    return run;
}

physical_t page_allocate(void)
{
    physical_t page = page_allocate_run(1);
    return page || !reclaim_at_limit() ? page : page_allocate_run(1);
}

static struct chunk *chunk_of(physical_t page)
{
    return page < MACHINE_RAM_MAX ? chunks[page / MACHINE_CHUNK_SIZE] : NULL;
}

static size_t index_of(physical_t page)
{
    return page / PAGE_SIZE % CHUNK_PAGES;
}

physical_t page_duplicate(physical_t page, physical_t wanted)
{
    struct chunk *chunk = wanted ? chunk_of(wanted) : NULL;
    size_t index = index_of(wanted);
    bool is_free = chunk && !bit_is_set(chunk->taken, index);
    if (is_free)
        chunk->soiled[index / 64] &= ~(1UL << index % 64); /* so that it is not zeroed first */
    physical_t copy = is_free ? take_run(wanted / MACHINE_CHUNK_SIZE, index, 1) : page_allocate_run(1);
    if (copy)
        memcpy(physical_pointer(copy), physical_pointer(page), PAGE_SIZE);
    return copy;
}

void page_hold(physical_t page)
{
    struct chunk *chunk = chunk_of(page);
    if (chunk)
        chunk->pages[index_of(page)].references++;
    else if (page_is_disk(page))
        disk_hold(page);
}

void page_release(physical_t page)
{
    struct chunk *chunk = chunk_of(page);
    size_t index = index_of(page);
    if (page_is_disk(page))
        disk_release(page);
    if (!chunk)
        return;
    if (!chunk->pages[index].references)
        panic("page %lx is released but free", page);
    if (--chunk->pages[index].references)
        return;
    chunk->taken[index / 64] &= ~(1UL << index % 64);
    chunk->soiled[index / 64] |= 1UL << index % 64;
    chunk->taken_count--;
    taken_count--;
    missing_run = 0;
}

bool page_exclusive(physical_t page)
{
    const struct chunk *chunk = chunk_of(page);
    return chunk ? chunk->pages[index_of(page)].references == 1 : page_is_disk(page) && disk_exclusive(page);
}

bool page_is_growth(physical_t page)
{
    return page >= base_chunk_count * MACHINE_CHUNK_SIZE && page < MACHINE_RAM_MAX;
}

bool page_is_zeros(physical_t page)
{
    const uint64_t *words = physical_pointer(page), *end = words + PAGE_SIZE / sizeof *words;
    for (; words < end; words += 4)
        if (words[0] | words[1] | words[2] | words[3])
            return false;
    return true;
}

uint32_t *page_note(physical_t page)
{
    return &chunks[page / MACHINE_CHUNK_SIZE]->pages[index_of(page)].note;
}

uint64_t page_total_bytes(void)
{
    return machine->ram_limit_bytes - base_chunk_count * MACHINE_CHUNK_SIZE;
}

uint64_t page_free_bytes(void)
{
    uint64_t used = (MAX(taken_count, base_taken_count) - base_taken_count) * PAGE_SIZE;
    return page_total_bytes() - MIN(used, page_total_bytes());
}

void page_start(physical_t first_free)
{
    adopt_granted_chunks();
    for (physical_t page = 0; page < first_free; page += PAGE_SIZE)
        take_run(page / MACHINE_CHUNK_SIZE, index_of(page), 1);
}

void page_clean_growth(void)
{
    physical_t end = chunk_count * MACHINE_CHUNK_SIZE;
    for (physical_t page = base_chunk_count * MACHINE_CHUNK_SIZE; page < end; page += PAGE_SIZE) {
        struct chunk *chunk = chunks[page / MACHINE_CHUNK_SIZE];
        size_t index = index_of(page);
        if (!bit_is_set(chunk->taken, index) && bit_is_set(chunk->soiled, index)) {
            memset(physical_pointer(page), 0, PAGE_SIZE);
            chunk->soiled[index / 64] &= ~(1UL << index % 64);
        }
    }
}

void page_seal_base(void)
{
    if (chunk_count * CHUNK_PAGES - taken_count < SPARE_BASE_PAGES)
        grow();

    /* All RAM is still growth. Cleaning it now spares every job the work. */
    page_clean_growth();
    base_chunk_count = chunk_count;
    base_taken_count = taken_count;
    cursor = chunk_count - 1;
}
