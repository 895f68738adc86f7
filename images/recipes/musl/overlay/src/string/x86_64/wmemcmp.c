/* wmemcmp, a vector at a time. */
#include "vector.h"
#include <wchar.h>

int wmemcmp(const wchar_t *left, const wchar_t *right, size_t count)
{
    size_t at =
        first_difference((const char *)left, (const char *)right, count * sizeof *left) / sizeof *left;
    return at == count ? 0 : left[at] < right[at] ? -1 : 1;
}
