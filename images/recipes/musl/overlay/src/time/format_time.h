/*
 * strftime with glibc's directives, flags and widths, which copies a directive that it does not know. There
 * is one locale, C. The file that includes this defines `letter` as char or wchar_t.
 */
#include "locale_impl.h"
#include "time_impl.h"

#include <ctype.h>
#include <langinfo.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wctype.h>

struct output {
    letter *text;
    size_t room, length; /* the length goes on counting when the room has run out */
};

enum letter_case {
    AS_IT_IS,
    UPPER,
    LOWER
};

struct style {
    int pad; /* '0', '_' for spaces, '-' for none, or 0 for the directive's own */
    size_t width;
    bool upper, other_case; /* the flags ^ and # */
};

static void put(struct output *out, letter one)
{
    if (out->length < out->room)
        out->text[out->length] = one;
    out->length++;
}

static void fill(struct output *out, letter one, size_t length, size_t width)
{
    for (; length < width && out->length < out->room; length++)
        put(out, one);
}

static void pad_text(struct output *out, struct style style, size_t length)
{
    fill(out, style.pad == '0' ? '0' : ' ', length, style.width);
}

static void put_text(struct output *out, struct style style, const char *text, enum letter_case wanted)
{
    pad_text(out, style, strlen(text));
    for (const unsigned char *byte = (const void *)text; *byte; byte++)
        put(out, wanted == LOWER ? tolower(*byte) : wanted == UPPER || style.upper ? toupper(*byte) : *byte);
}

static void put_number(struct output *out, struct style style, long long value, size_t digits, int usual_pad)
{
    char text[24], *rest = text;
    size_t length = snprintf(text, sizeof(text), "%lld", value);
    int pad = style.pad ? style.pad : usual_pad;

    if (pad == '0' && value < 0)
        put(out, *rest++);
    fill(out, pad == '0' ? '0' : ' ', length, pad == '-' || style.width > digits ? style.width : digits);
    put_text(out, (struct style){0}, rest, AS_IT_IS);
}

static void put_name(struct output *out, struct style style, nl_item first, unsigned index, unsigned count)
{
    const char *name = index < count ? __nl_langinfo_l(first + index, C_LOCALE) : "?";

    put_text(out, style, name, style.other_case ? UPPER : AS_IT_IS);
}

static long long floor_remainder(long long value, int divisor)
{
    return (value % divisor + divisor) % divisor;
}

static int days_in(long long year)
{
    return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* An ISO 8601 week belongs to the year that its Thursday is in. Returns the week, and corrects the year. */
static int iso_week(const struct tm *time, long long *year)
{
    long long thursday = time->tm_yday + 3 - floor_remainder(time->tm_wday - 1LL, 7);

    if (thursday < 0)
        thursday += days_in(--*year);
    else if (thursday >= days_in(*year))
        thursday -= days_in((*year)++);
    return thursday / 7 + 1;
}

static void put_offset(struct output *out, struct style style, long seconds)
{
    long minutes = (seconds < 0 ? -seconds : seconds) / 60;

    put_text(out, style, seconds < 0 ? "-" : "+", AS_IT_IS);
    put_number(out, style, minutes / 60 * 100 + minutes % 60, 4, '0');
}

static const char *zone_name(const struct tm *time)
{
    if (time->__tm_zone && *time->__tm_zone)
        return time->__tm_zone;
    tzset();
    return time->tm_isdst < 0 ? "" : tzname[time->tm_isdst > 0];
}

/* The pattern that a directive abbreviates, or NULL. */
static const char *expansion_of(letter directive)
{
    switch (directive) {
    case 'c':
        return "%a %b %e %H:%M:%S %Y";
    case 'D':
    case 'x':
        return "%m/%d/%y";
    case 'F':
        return "%Y-%m-%d";
    case 'r':
        return "%I:%M:%S %p";
    case 'R':
        return "%H:%M";
    case 'T':
    case 'X':
        return "%H:%M:%S";
    default:
        return NULL;
    }
}

static bool put_numeric(struct output *out, struct style style, letter directive, const struct tm *time)
{
    long long year = time->tm_year + 1900LL, iso_year = year;
    int week = iso_week(time, &iso_year), hour = time->tm_hour;
    int hour_of_12 = hour > 12 ? hour - 12 : hour ? hour : 12;
    const struct {
        char directive, digits, pad;
        long long value;
    } numbers[] = {
        {'Y', 1, '0', year},
        {'m', 2, '0', time->tm_mon + 1LL},
        {'d', 2, '0', time->tm_mday},
        {'H', 2, '0', hour},
        {'M', 2, '0', time->tm_min},
        {'S', 2, '0', time->tm_sec},
        {'C', 1, '0', (year - floor_remainder(year, 100)) / 100},
        {'y', 2, '0', floor_remainder(year, 100)},
        {'G', 1, '0', iso_year},
        {'g', 2, '0', floor_remainder(iso_year, 100)},
        {'V', 2, '0', week},
        {'U', 2, '0', (time->tm_yday + 7LL - time->tm_wday) / 7},
        {'W', 2, '0', (time->tm_yday + 7LL - (time->tm_wday + 6LL) % 7) / 7},
        {'j', 3, '0', time->tm_yday + 1LL},
        {'e', 2, '_', time->tm_mday},
        {'u', 1, '0', (time->tm_wday + 6LL) % 7 + 1},
        {'w', 1, '0', time->tm_wday},
        {'k', 2, '_', hour},
        {'I', 2, '0', hour_of_12},
        {'l', 2, '_', hour_of_12},
    };

    for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
        if (numbers[i].directive == directive) {
            put_number(out, style, numbers[i].value, numbers[i].digits, numbers[i].pad);
            return true;
        }
    }
    return false;
}

/* Returns false, having written nothing, if there is no such directive. */
static bool put_directive(struct output *out, struct style style, letter directive, const struct tm *time)
{
    const char *expansion = expansion_of(directive);

    if (expansion) {
        char text[100];

        strftime(text, sizeof(text), expansion, time);
        put_text(out, style, text, AS_IT_IS);
        return true;
    }
    switch (directive) {
    case 'a':
    case 'A':
        put_name(out, style, directive == 'a' ? ABDAY_1 : DAY_1, time->tm_wday, 7);
        return true;
    case 'b':
    case 'h':
    case 'B':
        put_name(out, style, directive == 'B' ? MON_1 : ABMON_1, time->tm_mon, 12);
        return true;
    case 'p':
    case 'P':
        put_text(out, style, time->tm_hour < 12 ? "AM" : "PM",
                 directive == 'P' || style.other_case ? LOWER : AS_IT_IS);
        return true;
    case 'Z':
        put_text(out, style, zone_name(time), style.other_case ? LOWER : AS_IT_IS);
        return true;
    case 'z':
        if (time->tm_isdst >= 0)
            put_offset(out, style, time->__tm_gmtoff);
        return true;
    case 's': {
        struct tm copy = *time;
        char text[24];

        snprintf(text, sizeof(text), "%lld", (long long)mktime(&copy));
        put_text(out, style, text, AS_IT_IS);
        return true;
    }
    case 'n':
    case 't':
    case '%':
        put_text(out, style, directive == 'n' ? "\n" : directive == 't' ? "\t" : "%", AS_IT_IS);
        return true;
    default:
        return put_numeric(out, style, directive, time);
    }
}

static bool is_among(letter one, const char *set)
{
    return one > 0 && one < 128 && strchr(set, one);
}

static struct style read_style(const letter **pattern)
{
    struct style style = {0};
    const letter *at = *pattern;

    for (; is_among(*at, "0_-^#"); at++) {
        if (*at == '^')
            style.upper = true;
        else if (*at == '#')
            style.other_case = true;
        else
            style.pad = *at;
    }
    for (; *at >= '0' && *at <= '9'; at++)
        style.width = style.width > INT_MAX ? style.width : style.width * 10 + (*at - '0');
    *pattern = at;
    return style;
}

/* Writes the directive that starts at a %, and returns its end. */
static const letter *convert(struct output *out, const letter *start, const struct tm *time)
{
    const letter *at = start + 1;
    struct style style = read_style(&at);
    letter modifier = is_among(*at, "EO") ? *at++ : 0;
    const char *refusing = modifier == 'E' ? "aAbBdDeFgGhHIjklmMSUVwW" : modifier == 'O' ? "aAcDFxXY" : "";
    const letter *end = *at ? at + 1 : at;

    if (!is_among(*at, refusing) && put_directive(out, style, *at, time))
        return end;
    bool upper = style.upper || (style.other_case && is_among(*at, "bh"));
    pad_text(out, style, end - start);
    for (; start < end; start++)
        put(out, upper && (sizeof(letter) > 1 || *start > 0) ? towupper(*start) : *start);
    return end;
}

static size_t format_time(letter *text, size_t room, const letter *pattern, const struct tm *time)
{
    struct output out = {text, room};

    while (*pattern) {
        if (*pattern == '%')
            pattern = convert(&out, pattern, time);
        else
            put(&out, *pattern++);
    }
    if (room)
        text[out.length < room ? out.length : 0] = 0;
    return out.length < room ? out.length : 0;
}
