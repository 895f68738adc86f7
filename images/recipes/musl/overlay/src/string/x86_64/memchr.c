/* memchr, a vector at a time. The size may exceed the block if the byte is in it, as strnlen's does. */
#include "vector.h"
#include <string.h>

void *memchr(const void *block, int value, size_t size)
{
    if (size == 0)
        return NULL;
    const char *start = block;
    const vector *at = vector_holding(start), wanted = (vector){0} + (char)value;
    unsigned found = equal_bytes(*at, wanted) & ~0U << (uintptr_t)start % VECTOR_BYTES;
    while (!found) {
        if (starts_stride(++at)) {
            while ((size_t)((const char *)at - start) < size && !stride_has_byte(at, wanted))
                at += STRIDE_VECTORS;
        }
        if ((size_t)((const char *)at - start) >= size)
            return NULL;
        found = equal_bytes(*at, wanted);
    }
    const char *match = (const char *)at + __builtin_ctz(found);
    return (size_t)(match - start) < size ? (void *)match : NULL;
}
