/* A small printf. */
#include "lib/kernel.h"

struct output {
    char *buffer;
    size_t size, length;
};

struct field {
    size_t width, precision;
    bool left, zeros, wide;
};

static void put(struct output *output, char character, size_t count)
{
    for (; count && output->length + 1 < output->size; count--)
        output->buffer[output->length++] = character;
}

static void put_field(struct output *output, const struct field *field, const char *text, size_t length)
{
    size_t padding = field->width > length ? field->width - length : 0;
    if (!field->left)
        put(output, field->zeros ? '0' : ' ', padding);
    for (size_t index = 0; index < length; index++)
        put(output, text[index], 1);
    if (field->left)
        put(output, ' ', padding);
}

static void put_number(struct output *output, const struct field *field, uint64_t value, unsigned base,
                       bool negative)
{
    char digits[24], *end = digits + sizeof digits, *start = end;
    do
        *--start = "0123456789abcdef"[value % base];
    while (value /= base);
    if (negative)
        *--start = '-';
    put_field(output, field, start, end - start);
}

size_t format_list(char *buffer, size_t size, const char *pattern, va_list arguments)
{
    struct output output = {buffer, size, 0};

    for (; *pattern; pattern++) {
        if (*pattern != '%') {
            put(&output, *pattern, 1);
            continue;
        }
        struct field field = {.precision = SIZE_MAX};
        for (pattern++; *pattern == '-' || *pattern == '0'; pattern++)
            *(*pattern == '-' ? &field.left : &field.zeros) = true;
        for (; *pattern >= '0' && *pattern <= '9'; pattern++)
            field.width = field.width * 10 + (*pattern - '0');
        if (*pattern == '.') {
            field.precision = va_arg(arguments, int);
            pattern += 2;
        }
        for (; *pattern == 'l' || *pattern == 'z'; pattern++)
            field.wide = true;

        if (*pattern == 's') {
            const char *text = va_arg(arguments, const char *);
            put_field(&output, &field, text, strnlen(text, field.precision));
        } else if (*pattern == 'c') {
            put(&output, (char)va_arg(arguments, int), 1);
        } else if (*pattern == 'd') {
            long value = field.wide ? va_arg(arguments, long) : va_arg(arguments, int);
            put_number(&output, &field, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
        } else if (*pattern == '%') {
            put(&output, '%', 1);
        } else {
            uint64_t value = field.wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);
            put_number(&output, &field, value, *pattern == 'x' ? 16 : *pattern == 'o' ? 8 : 10, false);
        }
    }
    if (size)
        buffer[output.length] = 0;
    return output.length;
}

size_t format(char *buffer, size_t size, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    size_t length = format_list(buffer, size, pattern, arguments);
    va_end(arguments);
    return length;
}
