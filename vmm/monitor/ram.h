/* Guest RAM as the host sees it. This is the only place where an address from a guest becomes a pointer. */
#ifndef MONITOR_RAM_H
#define MONITOR_RAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "abi/machine.h"

typedef uint64_t guest_address; /* physical */

struct ram {
    uint8_t *host;
    uint64_t size;       /* what is granted now */
    uint64_t base_size;  /* what the template holds; 0 while booting */
    uint64_t *by_device; /* a bit for each base page that the host wrote, which KVM's log misses */
};

/* Returns a pointer to the range, or NULL unless all of it is RAM that has been granted. */
static inline const void *ram_for_reading(const struct ram *ram, guest_address address, uint64_t size)
{
    return address <= ram->size && size <= ram->size - address ? ram->host + address : NULL;
}

/* Like ram_for_reading, but also records the pages as written, so that a reset restores them. */
void *ram_for_writing(struct ram *ram, guest_address address, uint64_t size);

static inline uint64_t ram_round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static inline bool ram_is_zero(const uint8_t *bytes, uint64_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Sets of pages are bitmaps. RAM comes in whole chunks, so they fill whole words. */
static inline uint64_t ram_bitmap_words(uint64_t ram_bytes)
{
    return ram_bytes / MACHINE_PAGE_SIZE / 64;
}

static inline bool ram_bitmap_has(const uint64_t *bitmap, uint64_t page)
{
    return bitmap[page / 64] >> page % 64 & 1;
}

static inline void ram_bitmap_add(uint64_t *bitmap, uint64_t page)
{
    bitmap[page / 64] |= 1ull << page % 64;
}

/* The first page in the set at or after `page`, or `page_count` if there is none. */
uint64_t ram_bitmap_next(const uint64_t *bitmap, uint64_t page, uint64_t page_count);

#endif
