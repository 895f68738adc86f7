/*
 * The C allocation functions: spans.c for ordinary blocks, and a mapping of its own for each large one.
 *
 * A job is charged for the pages that it touches. So a large block must go back when freed, must not be
 * touched by calloc, and must grow without a second copy. mmap and mremap give all three. But a mapping's
 * pages are new each time, which is slow. So once a program has freed a mapping, blocks of that size come
 * from the spans if they fit, as with glibc.
 */
#define _GNU_SOURCE
#include "spans.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define EXPORTED __attribute__((visibility("default")))
#define MAPPED_FROM_BYTES ((size_t)16 << 20)
/* Zeroed and growing blocks gain more from a mapping, so they get one sooner. */
#define MAPPED_EARLY_FROM_BYTES ((size_t)4 << 20)
#define LARGE_FREES_MAX 4
#define CLEARED_BY_PAGE_FROM_BYTES ((size_t)64 << 10)
#define MAPPED_ALIGNMENT_BYTES ((size_t)64)
#define SIZE_MAX_BYTES ((size_t)PTRDIFF_MAX / 2)

/* This much at each end of the spare mapping keeps its pages. */
#define SPARE_END_BYTES ((size_t)16 << 10)

static atomic_flag busy;

/* The longest mapping that has been freed, of those that a span could hold. */
static _Atomic size_t freed_bytes;

/*
 * calloc must read a span's pages, which fills them. So it takes a large block from the spans only in place
 * of one that was freed, and this counts those.
 */
static _Atomic unsigned large_frees;

/*
 * A read asks for a block as large as it may return, and cuts it down to the few bytes that came. One such
 * mapping is kept for the next read, with only the pages at its ends.
 */
static void *_Atomic spare_block;

/* A guest has one CPU, so whoever holds the lock is not running, and spinning would gain nothing. */
static void lock(void)
{
    while (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear_explicit(&busy, memory_order_release);
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void *or_out_of_memory(void *block)
{
    if (!block)
        errno = ENOMEM;
    return block;
}

/*
 * Releases the heap's free pages each time that the mappings have grown by MAPPED_FROM_BYTES, so that the VM
 * does not grow instead. What is unmapped counts against the growth, so a loop that makes and frees a smaller
 * mapping keeps its pages.
 */
static void count_mapping_change(size_t old_bytes, size_t new_bytes)
{
    static size_t growth_bytes;
    lock();
    growth_bytes = growth_bytes + new_bytes > old_bytes ? growth_bytes + new_bytes - old_bytes : 0;
    if (growth_bytes >= MAPPED_FROM_BYTES) {
        growth_bytes = 0;
        spans_release();
    }
    unlock();
}

static bool is_mapped(void *block)
{
    return chunk_of(block)->size_and_flags & CHUNK_MAPPED;
}

static char *mapping_of(void *block)
{
    return (char *)block - chunk_of(block)->behind;
}

static void *place_block(char *mapping, size_t length, size_t offset)
{
    if (mapping == MAP_FAILED)
        return or_out_of_memory(NULL);
    chunk_of(mapping + offset)->behind = offset;
    chunk_of(mapping + offset)->size_and_flags = length | CHUNK_MAPPED;
    return mapping + offset;
}

static bool needs_mapping(size_t size, size_t from_bytes)
{
    return size >= from_bytes && size > atomic_load_explicit(&freed_bytes, memory_order_relaxed);
}

static void mapping_destroy(void *block)
{
    if (!block)
        return;
    count_mapping_change(chunk_size(chunk_of(block)), 0);
    munmap(mapping_of(block), chunk_size(chunk_of(block)));
}

static __attribute__((noinline)) void mapping_free(void *block)
{
    size_t length = chunk_size(chunk_of(block));
    if (length > freed_bytes && length <= SPANS_BLOCK_MAX)
        freed_bytes = length;
    mapping_destroy(block);
}

static void mapping_keep_spare(void *block)
{
    size_t length = chunk_size(chunk_of(block));
    if (length <= SPANS_BLOCK_MAX || chunk_of(block)->behind != MAPPED_ALIGNMENT_BYTES ||
        madvise(mapping_of(block) + SPARE_END_BYTES, length - 2 * SPARE_END_BYTES, MADV_DONTNEED) != 0)
        mapping_free(block);
    else
        mapping_destroy(atomic_exchange(&spare_block, block));
}

static __attribute__((noinline)) void *mapping_create(size_t size, size_t alignment)
{
    mapping_destroy(atomic_exchange(&spare_block, NULL));
    if (size > SIZE_MAX_BYTES || alignment > SIZE_MAX_BYTES)
        return or_out_of_memory(NULL);
    if (alignment < MAPPED_ALIGNMENT_BYTES)
        alignment = MAPPED_ALIGNMENT_BYTES;
    size_t length = ROUND_UP(alignment + size, PAGE_BYTES);
    count_mapping_change(0, length);
    char *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return place_block(mapping, length, alignment - (uintptr_t)mapping % alignment);
}

static void *mapping_resize(void *block, size_t size)
{
    if (size > SIZE_MAX_BYTES)
        return or_out_of_memory(NULL);
    size_t offset = chunk_of(block)->behind, old_length = chunk_size(chunk_of(block));
    size_t length = ROUND_UP(offset + size, PAGE_BYTES);
    if (length == old_length)
        return block;
    count_mapping_change(old_length, length);
    return place_block(mremap(mapping_of(block), old_length, length, MREMAP_MAYMOVE), length, offset);
}

static __attribute__((noinline)) void *mapping_reuse_or_create(size_t size)
{
    void *spare = atomic_exchange(&spare_block, NULL);
    if (spare && malloc_usable_size(spare) - size < PAGE_BYTES)
        return spare;
    mapping_destroy(spare);
    return mapping_create(size, 0);
}

EXPORTED void *malloc(size_t size)
{
    if (needs_mapping(size, MAPPED_FROM_BYTES))
        return mapping_reuse_or_create(size);
    lock();
    void *block = spans_allocate(size);
    unlock();
    return or_out_of_memory(block);
}

static bool is_zeros(const char *page)
{
    typedef uint64_t vector __attribute__((vector_size(16)));
    for (const vector *at = (const vector *)page, *end = at + PAGE_BYTES / sizeof *at; at < end; at += 16) {
        vector any = at[0] | at[1] | at[2] | at[3] | at[4] | at[5] | at[6] | at[7] | at[8] | at[9] | at[10] |
                     at[11] | at[12] | at[13] | at[14] | at[15];
        if (any[0] | any[1])
            return false;
    }
    return true;
}

/* Pages that are zeros already are only read, so that a fresh one does not count as used. */
static void *clear(char *block, size_t size)
{
    char *start = block, *end = block + size;
    if (size >= CLEARED_BY_PAGE_FROM_BYTES) {
        for (char *page = block + -(uintptr_t)block % PAGE_BYTES; page + PAGE_BYTES <= end;
             page += PAGE_BYTES) {
            if (is_zeros(page)) {
                memset(start, 0, page - start);
                start = page + PAGE_BYTES;
            }
        }
        /* If writing a zero were what faulted here, the kernel would charge for the pages that follow. */
        (void)*(volatile char *)(end - 1);
    }
    memset(start, 0, end - start);
    return block;
}

EXPORTED void *calloc(size_t count, size_t each)
{
    size_t size;
    if (__builtin_mul_overflow(count, each, &size))
        return or_out_of_memory(NULL);
    if (size >= MAPPED_EARLY_FROM_BYTES) {
        unsigned frees = large_frees;
        if (!frees || size > freed_bytes)
            return mapping_create(size, 0);
        large_frees = frees - 1;
    }
    void *block = malloc(size);
    return block ? clear(block, size) : NULL;
}

EXPORTED void free(void *block)
{
    if (!block)
        return;
    if (chunk_size(chunk_of(block)) >= MAPPED_EARLY_FROM_BYTES && large_frees < LARGE_FREES_MAX)
        large_frees++;
    if (is_mapped(block)) {
        mapping_free(block);
        return;
    }
    lock();
    spans_free(block);
    unlock();
}

EXPORTED size_t malloc_usable_size(void *block)
{
    if (!block)
        return 0;
    return chunk_size(chunk_of(block)) - (is_mapped(block) ? chunk_of(block)->behind : sizeof(size_t));
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    bool large = needs_mapping(size, MAPPED_EARLY_FROM_BYTES);
    size_t old_size = malloc_usable_size(block);
    if (is_mapped(block) && size >= MAPPED_EARLY_FROM_BYTES)
        return mapping_resize(block, size);
    if (!is_mapped(block) && (!large || size <= old_size)) {
        lock();
        bool resized = spans_resize(block, size);
        unlock();
        if (resized)
            return block;
    }

    void *moved = large ? mapping_create(size, 0) : malloc(size);
    if (!moved)
        return NULL;
    memcpy(moved, block, MIN(size, old_size));
    if (is_mapped(block))
        mapping_keep_spare(block);
    else
        free(block);
    return moved;
}

/* musl builds memalign, posix_memalign and valloc on this. */
EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= ALIGNMENT_BYTES)
        return malloc(size);
    if (size >= SPANS_BLOCK_MAX || needs_mapping(size + alignment, MAPPED_FROM_BYTES))
        return mapping_create(size, alignment);
    lock();
    void *block = spans_allocate_aligned(size, alignment);
    unlock();
    return or_out_of_memory(block);
}
