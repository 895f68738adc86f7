/* wcsftime: see format_time.h. */
#include <wchar.h>

typedef wchar_t letter;

#include "format_time.h"

size_t wcsftime(wchar_t *restrict text, size_t room, const wchar_t *restrict pattern,
                const struct tm *restrict time)
{
    return format_time(text, room, pattern, time);
}

size_t __wcsftime_l(wchar_t *restrict text, size_t room, const wchar_t *restrict pattern,
                    const struct tm *restrict time, locale_t locale)
{
    return format_time(text, room, pattern, time);
}

weak_alias(__wcsftime_l, wcsftime_l);
