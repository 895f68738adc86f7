/* wcslen, at the speed of wmemchr. */
#include <stdint.h>
#include <wchar.h>

size_t wcslen(const wchar_t *text)
{
    return wmemchr(text, 0, PTRDIFF_MAX / sizeof *text) - text;
}
