/* Physical pages, counted by reference. RAM, the image and the disk are mapped at MACHINE_DIRECT_MAP. */
#ifndef GUEST_MEMORY_PAGE_H
#define GUEST_MEMORY_PAGE_H

#include "abi/machine.h"
#include "lib/kernel.h"

typedef uint64_t physical_t; /* a guest-physical address; 0 is never a page that can be allocated */

#define CHUNK_PAGES (MACHINE_CHUNK_SIZE / PAGE_SIZE)

static inline void *physical_pointer(physical_t address)
{
    return (void *)(MACHINE_DIRECT_MAP + address);
}

static inline physical_t physical_address(const void *pointer)
{
    return (uintptr_t)pointer - MACHINE_DIRECT_MAP;
}

static inline bool page_is_image(physical_t page)
{
    return page >= MACHINE_LAYERS && page < MACHINE_DISK;
}

static inline bool page_is_disk(physical_t page)
{
    return page >= MACHINE_DISK;
}

/*
 * A zeroed page of RAM with one reference; 0 at the memory limit. Never blocks. It may reclaim (reclaim.h),
 * so any leaf of private anonymous memory may have been emptied or split when it returns.
 */
physical_t page_allocate(void);

/* Up to CHUNK_PAGES such pages side by side, or 0. It takes only what is free, and never reclaims. */
physical_t page_allocate_run(size_t count);

/* A new page with the contents of `page`, or 0. It is `wanted` if that is free RAM, and it never reclaims. */
physical_t page_duplicate(physical_t page, physical_t wanted);

/* These serve pages of RAM and of the disk, and ignore those of the image. */
void page_hold(physical_t page);
void page_release(physical_t page);

/* True if the caller's is the only reference; never for a page of the image. */
bool page_exclusive(physical_t page);

/* True for a page of the RAM that was granted after the template was taken. */
bool page_is_growth(physical_t page);

bool page_is_zeros(physical_t page);

/* A word that the owner of a page of RAM may use. It starts as 0. */
uint32_t *page_note(physical_t page);

/* The job's memory limit, and how much of it is free. */
uint64_t page_total_bytes(void);
uint64_t page_free_bytes(void);

void page_start(physical_t first_free);

/* Zeroes the free pages of growth. A snapshot leaves out pages of zeros. */
void page_clean_growth(void);

/* Marks all the RAM granted so far as the template's. It is called just before a template is taken. */
void page_seal_base(void);

#endif
