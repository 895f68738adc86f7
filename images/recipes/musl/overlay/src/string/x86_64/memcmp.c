/* memcmp, a vector at a time. It reads nothing outside the two blocks. */
#include "vector.h"
#include <string.h>

#define ALL_EQUAL 0xffffU

int memcmp(const void *first, const void *second, size_t size)
{
    const unsigned char *left = first, *right = second;
    size_t at = 0;
    for (; size - at >= VECTOR_BYTES; at += VECTOR_BYTES) {
        unsigned equal = equal_bytes(*(const vector *)(left + at), *(const vector *)(right + at));
        if (equal != ALL_EQUAL) {
            at += __builtin_ctz(~equal);
            return left[at] - right[at];
        }
    }
    for (; size - at >= sizeof(uint32_t); at += sizeof(uint32_t)) {
        uint32_t different = *(const any_uint32 *)(left + at) ^ *(const any_uint32 *)(right + at);
        if (different) {
            at += __builtin_ctz(different) / 8;
            return left[at] - right[at];
        }
    }
    for (; at < size; at++) {
        if (left[at] != right[at])
            return left[at] - right[at];
    }
    return 0;
}
