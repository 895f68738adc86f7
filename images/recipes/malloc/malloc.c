/* The C allocation functions: mimalloc for ordinary blocks, and a mapping of its own for each large one.
 *
 * mimalloc keeps the pages that it has touched, which is what makes it fast in a guest. But a job is charged
 * for those pages, so a large block must go back when freed, must not be touched by calloc, and must grow
 * without a second copy. mmap and mremap give all three. For the same reason, kept pages go back when the
 * process needs memory that they cannot supply: one live block would otherwise hold a segment of 32 MiB. */
#define _GNU_SOURCE
static void release_free_spans(void); /* keep-pages.patch calls it before a new segment is mapped. */
#include "static.c"                   /* All of mimalloc, so that its fast paths are inlined here. */

#include <malloc.h>
#include <sys/mman.h>

#define EXPORTED __attribute__((visibility("default")))
#define PAGE_BYTES ((size_t)4096)
#define MAPPED_FROM_BYTES ((size_t)16 << 20)
/* Zeroed and growing blocks gain more from a mapping, so they get one sooner. */
#define MAPPED_EARLY_FROM_BYTES ((size_t)4 << 20)
/* Shorter spans are mostly what is left at a segment's end, and releasing one would split a huge page. */
#define RELEASED_FROM_BYTES ((size_t)1 << 20)
#define MAPPING_SEAL ((uintptr_t)0x9e3779b97f4a7c15)

/* Starts a mapping; the block follows it. */
struct mapping {
    _Alignas(64) uintptr_t seal; /* MAPPING_SEAL ^ the mapping's address */
    size_t length_bytes;
};

/* Gives back the pages that lie free between the blocks of this thread's segments. */
static void release_free_spans(void)
{
    int saved_errno = errno;
    mi_span_queue_t *queues = mi_heap_get_default()->tld->segments.spans;
    for (size_t bin = 0; bin <= MI_SEGMENT_BIN_MAX; bin++) {
        for (mi_slice_t *span = queues[bin].first; span; span = span->next) {
            size_t span_bytes = span->slice_count * MI_SEGMENT_SLICE_SIZE;
            if (span_bytes >= RELEASED_FROM_BYTES)
                madvise(mi_slice_start(span), span_bytes, MADV_DONTNEED);
        }
    }
    errno = saved_errno;
}

/* Releases what mimalloc keeps each time that the thread's mappings have grown by MAPPED_FROM_BYTES. What is
 * unmapped counts against the growth, so a loop that makes and frees a smaller mapping keeps its pages. */
static void count_mapping_change(size_t old_bytes, size_t new_bytes)
{
    static __thread size_t growth_bytes;
    growth_bytes = growth_bytes + new_bytes > old_bytes ? growth_bytes + new_bytes - old_bytes : 0;
    if (growth_bytes < MAPPED_FROM_BYTES)
        return;
    growth_bytes = 0;
    mi_collect(true); /* Takes in what other threads freed, and what ended threads left. */
    _mi_segment_cache_free_all(&tld_main.os);
    release_free_spans();
}

/* The mapping that holds a block, or NULL for one of mimalloc's. It reads only the block's own page. */
static inline struct mapping *mapping_of(void *block)
{
    if ((uintptr_t)block % PAGE_BYTES != sizeof(struct mapping))
        return NULL;
    struct mapping *mapping = (struct mapping *)block - 1;
    return mapping->seal == (MAPPING_SEAL ^ (uintptr_t)mapping) ? mapping : NULL;
}

/* Gives a mapping a new size, or makes one if `old` is NULL. Returns its block. */
static mi_decl_noinline void *mapping_resize(struct mapping *old, size_t size)
{
    if (size > PTRDIFF_MAX - 2 * PAGE_BYTES) {
        errno = ENOMEM;
        return NULL;
    }
    size_t length_bytes = _mi_align_up(sizeof(struct mapping) + size, PAGE_BYTES);
    if (old && old->length_bytes == length_bytes)
        return old + 1;

    count_mapping_change(old ? old->length_bytes : 0, length_bytes);
    struct mapping *mapping =
        old ? mremap(old, old->length_bytes, length_bytes, MREMAP_MAYMOVE)
            : mmap(NULL, length_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        errno = ENOMEM;
        return NULL;
    }
    mapping->seal = MAPPING_SEAL ^ (uintptr_t)mapping;
    mapping->length_bytes = length_bytes;
    return mapping + 1;
}

static mi_decl_noinline void mapping_free(struct mapping *mapping)
{
    count_mapping_change(mapping->length_bytes, 0);
    munmap(mapping, mapping->length_bytes);
}

static inline void *or_out_of_memory(void *block)
{
    if (!block)
        errno = ENOMEM;
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return size < MAPPED_FROM_BYTES ? or_out_of_memory(mi_malloc(size)) : mapping_resize(NULL, size);
}

EXPORTED void *calloc(size_t count, size_t each)
{
    size_t size;
    if (__builtin_mul_overflow(count, each, &size))
        return or_out_of_memory(NULL);
    return size < MAPPED_EARLY_FROM_BYTES ? or_out_of_memory(mi_zalloc(size)) : mapping_resize(NULL, size);
}

EXPORTED void free(void *block)
{
    struct mapping *mapping = mapping_of(block);
    if (mapping)
        mapping_free(mapping);
    else
        mi_free(block);
}

EXPORTED size_t malloc_usable_size(void *block)
{
    struct mapping *mapping = mapping_of(block);
    return mapping ? mapping->length_bytes - sizeof(*mapping) : mi_usable_size(block);
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    struct mapping *mapping = mapping_of(block);
    bool large = size >= MAPPED_EARLY_FROM_BYTES;
    if (mapping && large)
        return mapping_resize(mapping, size);
    size_t old_size = malloc_usable_size(block);
    if (!mapping && (!large || size <= old_size))
        return or_out_of_memory(mi_realloc(block, size));

    void *moved = large ? mapping_resize(NULL, size) : malloc(size);
    if (moved) {
        memcpy(moved, block, size < old_size ? size : old_size);
        free(block);
    }
    return moved;
}

/* musl builds memalign, posix_memalign and valloc on this. */
EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (size >= MAPPED_FROM_BYTES && alignment <= sizeof(struct mapping))
        return mapping_resize(NULL, size);
    return or_out_of_memory(mi_malloc_aligned(size, alignment ? alignment : 1));
}
