/* memrchr, a vector at a time. strrchr is built on it. */
#include "vector.h"
#include <string.h>

void *__memrchr(const void *block, int value, size_t size)
{
    if (size == 0)
        return NULL;
    const char *start = block, *last = start + size - 1;
    const vector *at = vector_holding(last), wanted = (vector){0} + (char)value;
    unsigned found = equal_bytes(*at, wanted) & ((2U << (uintptr_t)last % VECTOR_BYTES) - 1);
    while (!found) {
        if (starts_stride(at)) {
            while ((const char *)at > start && !stride_has_byte(at - STRIDE_VECTORS, wanted))
                at -= STRIDE_VECTORS;
        }
        if ((const char *)at <= start)
            return NULL;
        found = equal_bytes(*--at, wanted);
    }
    const char *match = (const char *)at + 31 - __builtin_clz(found);
    return match >= start ? (void *)match : NULL;
}

weak_alias(__memrchr, memrchr);
