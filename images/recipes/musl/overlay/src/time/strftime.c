/* strftime: see format_time.h. */
typedef char letter;

#include "format_time.h"

size_t strftime(char *restrict text, size_t room, const char *restrict pattern,
                const struct tm *restrict time)
{
    return format_time(text, room, pattern, time);
}

size_t __strftime_l(char *restrict text, size_t room, const char *restrict pattern,
                    const struct tm *restrict time, locale_t locale)
{
    return format_time(text, room, pattern, time);
}

weak_alias(__strftime_l, strftime_l);
