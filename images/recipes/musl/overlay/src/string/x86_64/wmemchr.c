/* wmemchr, a vector at a time. As with memchr, the count may exceed the block if the character is in it. */
#include "vector.h"
#include <wchar.h>

static inline bool stride_has_character(const wide_vector *stride, wide_vector wanted)
{
    wide_vector found = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < STRIDE_VECTORS; i++)
        found |= stride[i] == wanted;
    return marked_bytes((vector)found);
}

wchar_t *wmemchr(const wchar_t *start, wchar_t value, size_t count)
{
    if (count == 0)
        return NULL;
    const wide_vector *at = (const wide_vector *)vector_holding(start), wanted = (wide_vector){0} + value;
    unsigned found = marked_bytes((vector)(*at == wanted)) & ~0U << (uintptr_t)start % VECTOR_BYTES;
    while (!found) {
        if (starts_stride(++at)) {
            while ((size_t)((const wchar_t *)at - start) < count && !stride_has_character(at, wanted))
                at += STRIDE_VECTORS;
        }
        if ((size_t)((const wchar_t *)at - start) >= count)
            return NULL;
        found = marked_bytes((vector)(*at == wanted));
    }
    const wchar_t *match = (const wchar_t *)at + __builtin_ctz(found) / sizeof value;
    return (size_t)(match - start) < count ? (wchar_t *)match : NULL;
}
