/* strchrnul, a vector at a time. strchr is built on it. */
#include "vector.h"
#include <string.h>

static inline unsigned stops(vector bytes, vector wanted)
{
    return marked_bytes((bytes == wanted) | (bytes == (vector){0}));
}

char *__strchrnul(const char *text, int value)
{
    const vector *at = vector_holding(text), wanted = (vector){0} + (char)value;
    unsigned found = stops(*at, wanted) & ~0U << (uintptr_t)text % VECTOR_BYTES;
    while (!found)
        found = stops(*++at, wanted);
    return (char *)at + __builtin_ctz(found);
}

weak_alias(__strchrnul, strchrnul);
