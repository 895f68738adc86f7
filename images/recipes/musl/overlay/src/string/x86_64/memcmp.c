/* memcmp, a vector at a time. */
#include "vector.h"
#include <string.h>

int memcmp(const void *first, const void *second, size_t size)
{
    const unsigned char *left = first, *right = second;
    size_t at = first_difference(first, second, size);
    return at == size ? 0 : left[at] - right[at];
}
