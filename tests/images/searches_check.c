/*
 * Checks the guest's own searches and comparisons against plain loops, on seeded random blocks that mostly
 * start or end at an unreadable page. The bytes around a block are those that a search is looking for.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <wchar.h>

#define PAGE_BYTES ((size_t)4096)
#define AREA_BYTES (2 * PAGE_BYTES)
#define ROUND_COUNT 40000
#define SIGN(value) (((value) > 0) - ((value) < 0))
#define REQUIRE(holds) require(holds, #holds)

static char *areas[2]; /* each between two unreadable pages */
static int round_number;

static void require(bool holds, const char *what)
{
    if (!holds) {
        printf("in round %d, this is false: %s\n", round_number, what);
        exit(1);
    }
}

static size_t below(size_t bound)
{
    return (size_t)random() % bound;
}

static size_t random_count(size_t unit)
{
    static const size_t bounds[] = {20, 300, 1000, AREA_BYTES - 300};
    return below(bounds[below(4)] / unit);
}

static void *place(char *area, size_t size, size_t unit)
{
    size_t gaps[] = {0, below(200), below(AREA_BYTES - size)}, gap = gaps[below(3)] / unit * unit;
    return below(2) ? area + gap : area + AREA_BYTES - size - gap;
}

static void check_bytes(void)
{
    size_t size = random_count(1) + 1, first = size, last = size;
    int wanted = (int)below(254) + 2, argument = wanted - 256 * (int)below(2);
    char *block = place(areas[0], size, 1);
    memset(areas[0], wanted, AREA_BYTES);
    memset(block, 1, size);
    for (size_t count = below(3); count > 0; count--)
        block[below(size)] = (char)wanted;
    bool is_text = below(2);
    if (is_text)
        block[size - 1] = 0;
    for (size_t at = 0; at < size; at++) {
        if (block[at] == (char)wanted) {
            first = first < size ? first : at;
            last = at;
        }
    }
    REQUIRE(memchr(block, argument, size) == (first < size ? block + first : NULL));
    REQUIRE(memrchr(block, argument, size) == (last < size ? block + last : NULL));
    REQUIRE(!memchr(block, argument, 0) && !memrchr(block, argument, 0));
    if (!is_text)
        return;
    REQUIRE(strlen(block) == size - 1 && strnlen(block, -1) == size - 1);
    REQUIRE(strchr(block, argument) == (first < size ? block + first : NULL));
    REQUIRE(strchrnul(block, argument) == block + (first < size ? first : size - 1));
    REQUIRE(strrchr(block, argument) == (last < size ? block + last : NULL));
    REQUIRE(strchr(block, 0) == block + size - 1);
}

static void check_byte_order(void)
{
    size_t size = random_count(1) + 1, at = below(size), limit = below(size + 20);
    char *left = place(areas[0], size, 1), *right = place(areas[1], size, 1);
    memset(areas[0], 'l', AREA_BYTES);
    memset(areas[1], 'r', AREA_BYTES);
    for (size_t i = 0; i < size; i++)
        left[i] = right[i] = (char)(i + 1 < size ? i % 255 + 1 : 0);
    if (at + 1 < size && below(4))
        right[at] = (char)below(256);
    int order = SIGN((unsigned char)left[at] - (unsigned char)right[at]);
    if (order && at + 2 < size)
        right[size - 2] = (char)below(256);
    REQUIRE(SIGN(memcmp(left, right, size)) == order && SIGN(memcmp(right, left, size)) == -order);
    REQUIRE(SIGN(strcmp(left, right)) == order && SIGN(strcmp(right, left)) == -order);
    REQUIRE(SIGN(strncmp(left, right, limit)) == (at < limit ? order : 0));
}

static void check_wide(void)
{
    static const wchar_t others[] = {0x10000, 0x100, 0x1f600, 0x1f6ff, 0x7f000000, -1, 1};
    const wchar_t usual = 0x1f601, wanted = others[below(7)];
    size_t count = random_count(sizeof usual) + 1, at = below(count + count / 4 + 1);
    wchar_t *left = place(areas[0], count * sizeof usual, sizeof usual);
    wchar_t *right = place(areas[1], count * sizeof usual, sizeof usual);
    wmemset((wchar_t *)areas[0], wanted, AREA_BYTES / sizeof usual);
    wmemset((wchar_t *)areas[1], 0, AREA_BYTES / sizeof usual);
    wmemset(left, usual, count);
    wmemset(right, usual, count);
    if (at < count)
        left[at] = wanted;
    int order = at >= count ? 0 : wanted < usual ? -1 : 1;
    REQUIRE(wmemchr(left, wanted, count) == (at < count ? left + at : NULL) && !wmemchr(left, usual, 0));
    REQUIRE(SIGN(wmemcmp(left, right, count)) == order && SIGN(wmemcmp(right, left, count)) == -order);
    right[count - 1] = 0;
    REQUIRE(wcslen(right) == count - 1);
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        char *mapping =
            mmap(NULL, AREA_BYTES + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        areas[i] = mapping + PAGE_BYTES;
        REQUIRE(mapping != MAP_FAILED && mprotect(areas[i], AREA_BYTES, PROT_READ | PROT_WRITE) == 0);
    }
    srandom(1);
    for (; round_number < ROUND_COUNT; round_number++) {
        check_bytes();
        check_byte_order();
        check_wide();
    }
    return 0;
}
