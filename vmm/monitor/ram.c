/* Checked access to guest RAM, and the record of what the host wrote there. */
#include "ram.h"

void *ram_for_writing(struct ram *ram, guest_address address, uint64_t size)
{
    if (!ram_for_reading(ram, address, size))
        return NULL;
    uint64_t end = address + size < ram->base_size ? address + size : ram->base_size;
    for (guest_address at = address; at < end; at = (at | (MACHINE_PAGE_SIZE - 1)) + 1)
        ram_bitmap_add(ram->by_device, at / MACHINE_PAGE_SIZE);
    return ram->host + address;
}

uint64_t ram_bitmap_next(const uint64_t *bitmap, uint64_t page, uint64_t page_count)
{
    for (; page < page_count; page = (page | 63) + 1) {
        uint64_t rest = bitmap[page / 64] >> page % 64;
        if (rest)
            return page + __builtin_ctzll(rest);
    }
    return page_count;
}
