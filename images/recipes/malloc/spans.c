/*
 * Blocks are cut to size from spans of 32 MiB, and freed neighbours are joined. A program therefore takes
 * what it would with glibc, where an allocator with size classes and a heap for each thread can take twice
 * that.
 *
 * Freed pages stay mapped, because a guest pays dearly to touch a page anew. They are marked in the free map
 * at the start of their span, and the kernel takes them if memory runs short. guest/abi/free_map.h is the
 * contract.
 */
#define _GNU_SOURCE
#include "spans.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FREE_MAP_ADVICE 0x4d46
#define SPAN_BYTES ((size_t)32 << 20)
#define FREE_MAP_BYTES (SPAN_BYTES / PAGE_BYTES / 8)
#define CHUNK_MIN sizeof(struct chunk)
/* A span ends with a chunk that is never free. */
#define CHUNK_MAX (SPAN_BYTES - FREE_MAP_BYTES - CHUNK_MIN)

#define BINS_PER_DOUBLING 16
#define BIN_COUNT 320
#define BIN_SEARCH_MAX 8
#define CACHED_MAX 1024
#define CACHE_DEPTH 16
#define LONG_CHUNK_BYTES ((size_t)8 << 20)    /* a longer chunk may be untouched, so it is opened to be cut */
#define RELEASED_FROM_BYTES ((size_t)1 << 20) /* a shorter chunk is not worth splitting a huge page for */

static struct {
    /*
     * The open range is the free memory that is being cut up. It is in no bin and has no header, so that
     * fresh memory is touched in order, which is what makes the kernel give it huge pages.
     */
    char *open_start, *open_end;

    uint64_t filled_bins[BIN_COUNT / 64];
    struct chunk *bins[BIN_COUNT];

    /* A few small chunks of each size wait here to be used again. To their neighbours they are in use. */
    struct chunk *cached[CACHED_MAX / ALIGNMENT_BYTES + 1];
    uint8_t cached_count[CACHED_MAX / ALIGNMENT_BYTES + 1];
} heap;

static struct chunk *chunk_at(void *address)
{
    return address;
}

static size_t chunk_size_for(size_t block_size)
{
    size_t size = ROUND_UP(block_size + sizeof(size_t), ALIGNMENT_BYTES);
    return size < CHUNK_MIN ? CHUNK_MIN : size;
}

/* Marks the pages that lie wholly between two addresses of one span as free, or as needed. */
static inline void mark_pages(uintptr_t start, uintptr_t end, bool free)
{
    uintptr_t span = start & ~(SPAN_BYTES - 1);
    uint64_t *map = (uint64_t *)span;
    size_t page = (start - span + PAGE_BYTES - 1) / PAGE_BYTES, end_page = (end - span) / PAGE_BYTES;
    atomic_signal_fence(memory_order_seq_cst);
    for (; page < end_page; page = (page | 63) + 1) {
        uint64_t bits = (end_page - page < 64 ? (1UL << (end_page - page)) - 1 : ~0UL) << page % 64;
        map[page / 64] = free ? map[page / 64] | bits : map[page / 64] & ~bits;
    }
    atomic_signal_fence(memory_order_seq_cst);
}

/* This must come before any write to the range, or to the header that follows it. */
static void mark_needed(const char *start, size_t size)
{
    uintptr_t address = (uintptr_t)start;
    mark_pages(address & ~(PAGE_BYTES - 1), ROUND_UP(address + size + CHUNK_MIN, PAGE_BYTES), false);
}

static size_t bin_of(size_t size)
{
    size_t units = size / ALIGNMENT_BYTES;
    if (units < BINS_PER_DOUBLING)
        return units;
    int shift = __builtin_clzl(BINS_PER_DOUBLING) - __builtin_clzl(units);
    return shift * BINS_PER_DOUBLING + (units >> shift);
}

static void bin_add(char *start, char *end)
{
    struct chunk *chunk = chunk_at(start);
    size_t size = end - start, bin = bin_of(size);
    chunk->size_and_flags = size | CHUNK_FREE;
    chunk->next = heap.bins[bin];
    chunk->previous = NULL;
    if (chunk->next)
        chunk->next->previous = chunk;
    heap.bins[bin] = chunk;
    heap.filled_bins[bin / 64] |= 1UL << bin % 64;
    chunk_at(end)->behind = size;
    chunk_at(end)->size_and_flags |= CHUNK_AFTER_FREE;
}

/* Returns the chunk's end. */
static char *bin_remove(struct chunk *chunk)
{
    size_t bin = bin_of(chunk_size(chunk));
    if (chunk->next)
        chunk->next->previous = chunk->previous;
    if (chunk->previous)
        chunk->previous->next = chunk->next;
    else if (!(heap.bins[bin] = chunk->next))
        heap.filled_bins[bin / 64] &= ~(1UL << bin % 64);
    char *end = (char *)chunk + chunk_size(chunk);
    chunk_at(end)->size_and_flags &= ~(size_t)CHUNK_AFTER_FREE;
    return end;
}

/* One of the shortest free chunks that are long enough, or NULL. */
static struct chunk *bin_search(size_t size)
{
    size_t bin = bin_of(size);
    struct chunk *chunk = heap.bins[bin];
    for (int count = 0; chunk && count < BIN_SEARCH_MAX; count++, chunk = chunk->next) {
        if (chunk_size(chunk) >= size)
            return chunk;
    }
    for (bin++; bin < BIN_COUNT; bin = (bin | 63) + 1) {
        uint64_t filled = heap.filled_bins[bin / 64] >> bin % 64;
        if (filled)
            return heap.bins[bin + __builtin_ctzl(filled)];
    }
    return NULL;
}

static void open_range(char *start, char *end)
{
    if (heap.open_start != heap.open_end)
        bin_add(heap.open_start, heap.open_end);
    heap.open_start = start;
    heap.open_end = end;
}

static bool open_new_span(void)
{
    char *room = mmap(NULL, 2 * SPAN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    size_t after = (uintptr_t)room % SPAN_BYTES;
    char *span = room + SPAN_BYTES - after;
    munmap(room, span - room);
    if (after)
        munmap(span + SPAN_BYTES, after);
    if (mmap(span, SPAN_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        span) {
        munmap(span, SPAN_BYTES);
        return false;
    }
    int saved_errno = errno;
    madvise(span, SPAN_BYTES, FREE_MAP_ADVICE);
    errno = saved_errno;
    open_range(span + FREE_MAP_BYTES, span + FREE_MAP_BYTES + CHUNK_MAX);
    return true;
}

/* Takes `size` bytes of a free range, or all if the rest would be too short. Returns how many. */
static size_t take(const char *start, const char *end, size_t size)
{
    if ((size_t)(end - start) < size + CHUNK_MIN)
        size = end - start;
    mark_needed(start, size);
    return size;
}

static size_t take_open(size_t size)
{
    size = take(heap.open_start, heap.open_end, size);
    heap.open_start += size;
    return size;
}

static size_t take_binned(struct chunk *chunk, size_t size)
{
    char *start = (char *)chunk, *end = bin_remove(chunk);
    size = take(start, end, size);
    if (start + size != end)
        bin_add(start + size, end);
    return size;
}

static __attribute__((noinline)) struct chunk *cut_chunk(size_t size)
{
    struct chunk *chunk = bin_search(size);
    if (chunk && chunk_size(chunk) < size + LONG_CHUNK_BYTES) {
        chunk->size_and_flags = take_binned(chunk, size);
        return chunk;
    }
    if ((size_t)(heap.open_end - heap.open_start) < size) {
        if (chunk)
            open_range((char *)chunk, bin_remove(chunk));
        else if (!open_new_span())
            return NULL;
    }
    chunk = chunk_at(heap.open_start);
    chunk->size_and_flags = take_open(size);
    return chunk;
}

void *spans_allocate(size_t size)
{
    size = chunk_size_for(size);
    struct chunk *chunk = size <= CACHED_MAX ? heap.cached[size / ALIGNMENT_BYTES] : NULL;
    if (chunk) {
        heap.cached[size / ALIGNMENT_BYTES] = chunk->next;
        heap.cached_count[size / ALIGNMENT_BYTES]--;
    } else {
        chunk = cut_chunk(size);
    }
    return chunk ? &chunk->next : NULL;
}

static __attribute__((noinline)) void free_chunk(struct chunk *chunk)
{
    char *start = (char *)chunk, *end = start + chunk_size(chunk);
    uintptr_t first_changed = (uintptr_t)start - PAGE_BYTES, last_changed = (uintptr_t)end + 2 * PAGE_BYTES;
    bool joins_open = start == heap.open_end || end == heap.open_start;
    chunk->size_and_flags |= CHUNK_FREE;

    if (end == heap.open_start)
        end = heap.open_end;
    else if (chunk_at(end)->size_and_flags & CHUNK_FREE)
        end = bin_remove(chunk_at(end));
    if (start == heap.open_end) {
        start = heap.open_start;
    } else if (chunk->size_and_flags & CHUNK_AFTER_FREE) {
        start -= chunk->behind;
        bin_remove(chunk_at(start));
    }

    if (joins_open) {
        heap.open_start = start;
        heap.open_end = end;
    } else if (end - start == CHUNK_MAX && bin_search(CHUNK_MAX)) { /* one empty span is kept */
        munmap(start - FREE_MAP_BYTES, SPAN_BYTES);
        return;
    } else {
        bin_add(start, end);
    }
    uintptr_t first = (uintptr_t)start + CHUNK_MIN, last = (uintptr_t)end;
    mark_pages(first > first_changed ? first : first_changed, last < last_changed ? last : last_changed,
               true);
}

void spans_free(void *block)
{
    struct chunk *chunk = chunk_of(block);
    size_t size = chunk_size(chunk), index = size / ALIGNMENT_BYTES;
    if (chunk->size_and_flags & CHUNK_FREE || !size || (size <= CACHED_MAX && heap.cached[index] == chunk))
        abort(); /* it has been freed already */
    if (size > CACHED_MAX || heap.cached_count[index] == CACHE_DEPTH) {
        free_chunk(chunk);
        return;
    }
    chunk->next = heap.cached[index];
    heap.cached[index] = chunk;
    heap.cached_count[index]++;
}

/* Makes two chunks of one that is in use, and returns the second. */
static struct chunk *split(struct chunk *chunk, size_t size)
{
    struct chunk *second = chunk_at((char *)chunk + size);
    second->size_and_flags = chunk_size(chunk) - size;
    chunk->size_and_flags -= chunk_size(second);
    return second;
}

bool spans_resize(void *block, size_t size)
{
    struct chunk *chunk = chunk_of(block);
    size_t old_size = chunk_size(chunk);
    size = chunk_size_for(size);
    if (size <= old_size) {
        if (size + CHUNK_MIN <= old_size)
            free_chunk(split(chunk, size));
        return true;
    }

    char *end = (char *)chunk + old_size;
    size_t more = size - old_size;
    if (end == heap.open_start) {
        if ((size_t)(heap.open_end - end) < more)
            return false;
        chunk->size_and_flags += take_open(more);
    } else {
        if (!(chunk_at(end)->size_and_flags & CHUNK_FREE) || chunk_size(chunk_at(end)) < more)
            return false;
        chunk->size_and_flags += take_binned(chunk_at(end), more);
    }
    return true;
}

void *spans_allocate_aligned(size_t size, size_t alignment)
{
    char *block = spans_allocate(chunk_size_for(size) + alignment + CHUNK_MIN);
    if (!block)
        return NULL;
    size_t lead = ROUND_UP((uintptr_t)block + CHUNK_MIN, alignment) - (uintptr_t)block;
    split(chunk_of(block), lead);
    free_chunk(chunk_of(block));
    spans_resize(block + lead, size);
    return block + lead;
}

static void release_range(const char *start, const char *end)
{
    uintptr_t first = ROUND_UP((uintptr_t)start + CHUNK_MIN, PAGE_BYTES);
    if ((size_t)(end - start) >= RELEASED_FROM_BYTES)
        madvise((void *)first, ((uintptr_t)end & ~(PAGE_BYTES - 1)) - first, MADV_DONTNEED);
}

void spans_release(void)
{
    release_range(heap.open_start, heap.open_end);
    for (size_t bin = bin_of(RELEASED_FROM_BYTES); bin < BIN_COUNT; bin++) {
        for (struct chunk *chunk = heap.bins[bin]; chunk; chunk = chunk->next)
            release_range((char *)chunk, (char *)chunk + chunk_size(chunk));
    }
}
