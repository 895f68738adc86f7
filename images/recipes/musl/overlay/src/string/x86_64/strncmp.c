/* strncmp and strcmp, a vector at a time wherever neither vector would reach into another page. */
#include "vector.h"
#include <limits.h>
#include <string.h>

static inline bool vector_fits_page(const void *start)
{
    return (uintptr_t)start % PAGESIZE <= PAGESIZE - VECTOR_BYTES;
}

static inline int compare(const unsigned char *left, const unsigned char *right, size_t size)
{
    for (size_t at = 0; at < size;) {
        if (vector_fits_page(left + at) && vector_fits_page(right + at)) {
            vector ours = *(const vector *)(left + at), theirs = *(const vector *)(right + at);
            unsigned stops = marked_bytes((ours != theirs) | (ours == (vector){0}));
            if (stops) {
                at += __builtin_ctz(stops);
                return at < size ? left[at] - right[at] : 0;
            }
            at += VECTOR_BYTES;
        } else if (left[at] != right[at] || !left[at]) {
            return left[at] - right[at];
        } else {
            at++;
        }
    }
    return 0;
}

int strncmp(const char *left, const char *right, size_t size)
{
    return compare((const unsigned char *)left, (const unsigned char *)right, size);
}

int strcmp(const char *left, const char *right)
{
    return compare((const unsigned char *)left, (const unsigned char *)right, SIZE_MAX);
}
