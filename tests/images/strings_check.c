/*
 * Checks the guest's own string functions against byte loops: every short size, at every alignment and
 * overlap, and up against an unreadable page. Exits 0 if they all agree.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES ((size_t)4096)
#define AREA_BYTES (2 * PAGE_BYTES)
#define OFFSETS 70

static unsigned char *area; /* between two unreadable pages */

static void require(bool holds, const char *function, size_t size, size_t offset)
{
    if (!holds) {
        printf("%s is wrong for size %zu at offset %zu\n", function, size, offset);
        exit(1);
    }
}

static unsigned char pattern(size_t at)
{
    return at % 251;
}

static void check_move(size_t to, size_t from, size_t size)
{
    size_t end = (to > from ? to : from) + size + OFFSETS;
    for (size_t at = 0; at < end; at++)
        area[at] = pattern(at);
    require(memmove(area + to, area + from, size) == area + to, "memmove", size, to);
    for (size_t at = 0; at < end; at++)
        require(area[at] == pattern(at - to < size ? at - to + from : at), "memmove", size, to);
}

static void check_searches(size_t offset, size_t size)
{
    static unsigned char other[AREA_BYTES];
    unsigned char *block = area + offset;
    memset(area, 0, AREA_BYTES);
    memset(block, 'a', size);
    memset(other, 'a', size);
    require(!memchr(block, 0, size), "memchr", size, offset);
    require(memcmp(block, other, size) == 0, "memcmp", size, offset);
    for (size_t at = 0; at < size; at++) {
        block[at] = 0;
        require(strlen((char *)block) == at, "strlen", size, offset);
        require(memchr(block, 0, size) == block + at, "memchr", size, offset);
        require(memchr(block, 0, PTRDIFF_MAX) == block + at, "memchr", size, offset);
        block[at] = 0xe0;
        require(memchr(block, 0xe0, size) == block + at, "memchr", size, offset);
        require(memcmp(block, other, size) > 0 && memcmp(other, block, size) < 0, "memcmp", size, offset);
        block[at] = 'a';
    }
}

int main(void)
{
    unsigned char *mapping =
        mmap(NULL, AREA_BYTES + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    area = mapping + PAGE_BYTES;
    require(mapping != MAP_FAILED && mprotect(area, AREA_BYTES, PROT_READ | PROT_WRITE) == 0, "mmap", 0, 0);

    for (size_t size = 0; size < 140; size++) {
        for (size_t offset = 0; offset < OFFSETS; offset++) {
            for (size_t from = 0; from < OFFSETS; from++)
                check_move(offset, from, size);
            check_searches(offset, size);
            check_searches(AREA_BYTES - size - offset, size);
        }
    }
    for (size_t size = 2040; size < 2060; size++) {
        for (size_t distance = 1; distance < 2 * size; distance += 31) {
            check_move(distance, 0, size);
            check_move(0, distance, size);
        }
    }
    return 0;
}
