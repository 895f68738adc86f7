/* strlen, a vector at a time. */
#include "vector.h"
#include <string.h>

size_t strlen(const char *text)
{
    const vector *at = vector_holding(text);
    unsigned ends = equal_bytes(*at, (vector){0}) & ~0U << (uintptr_t)text % VECTOR_BYTES;
    while (!ends) {
        if (starts_stride(++at)) {
            while (!stride_has_byte(at, (vector){0}))
                at += STRIDE_VECTORS;
        }
        ends = equal_bytes(*at, (vector){0});
    }
    return (const char *)at + __builtin_ctz(ends) - text;
}
