/* The C allocation functions: mimalloc for ordinary blocks, and a mapping of its own for each large one.
 *
 * mimalloc keeps the pages that it has touched, which is what makes it fast in a guest. But a job is charged
 * for those pages, so a large block must go back when freed, must not be touched by calloc, and must grow
 * without a second copy. mmap and mremap give all three. */
#define _GNU_SOURCE
#include "static.c" /* All of mimalloc, so that its fast paths are inlined here. */

#include <malloc.h>
#include <sys/mman.h>

#define EXPORTED __attribute__((visibility("default")))
#define PAGE_BYTES ((size_t)4096)
#define MAPPED_FROM_BYTES ((size_t)16 << 20)
/* Zeroed and growing blocks gain more from a mapping, so they get one sooner. */
#define MAPPED_EARLY_FROM_BYTES ((size_t)4 << 20)
#define MAPPING_SEAL ((uintptr_t)0x9e3779b97f4a7c15)

/* Starts a mapping; the block follows it. */
struct mapping {
    _Alignas(64) uintptr_t seal; /* MAPPING_SEAL ^ the mapping's address */
    size_t length_bytes;
};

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

    /* The spare segment cannot serve this block, and should not count against the job beside it. */
    if (size >= MAPPED_FROM_BYTES)
        _mi_segment_cache_free_all(&tld_main.os);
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
        munmap(mapping, mapping->length_bytes);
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
