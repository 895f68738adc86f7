/* UTF-8 is read by ICU's macros, which need no library at run time. base64 is libsodium's. */
#include "common/encoding.h"

#include <sodium.h>
#include <stdlib.h>
#include <unicode/utf8.h>

#include "common/report.h"

size_t utf8_decode(const unsigned char *data, size_t size, bool allow_surrogates, uint32_t *character)
{
    size_t length = 0;
    UChar32 value;
    if (allow_surrogates && size >= 3 && data[0] == 0xed && U8_IS_TRAIL(data[1]) && U8_IS_TRAIL(data[2]))
        U8_NEXT_UNSAFE(data, length, value);
    else
        U8_NEXT(data, length, size, value);
    *character = value < 0 ? UTF8_INVALID : (uint32_t)value;
    return length;
}

bool utf8_is_valid(struct mayfly_bytes bytes)
{
    const unsigned char *data = bytes.data;
    UChar32 value = 0;
    for (size_t at = 0; at < bytes.size && value >= 0;)
        U8_NEXT(data, at, bytes.size, value);
    return value >= 0;
}

size_t utf8_whole_size(struct mayfly_bytes bytes)
{
    const unsigned char *data = bytes.data;
    ptrdiff_t size = bytes.size; /* the macro needs it signed */
    U8_TRUNCATE_IF_INCOMPLETE(data, 0, size);
    return size;
}

void base64_encode(struct buffer *text, struct mayfly_bytes bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.size, sodium_base64_VARIANT_ORIGINAL); /* with a NUL */
    sodium_bin2base64(buffer_reserve(text, size), size, bytes.data, bytes.size,
                      sodium_base64_VARIANT_ORIGINAL);
    buffer_commit(text, size - 1);
}

/*
 * libsodium reads only one exact form, and its version 1.0.18 takes any byte above 127 for a digit. So the
 * text is first copied in that form: one alphabet, no line breaks, and zero digits in place of padding.
 */
bool base64_decode(struct buffer *text, struct mayfly_bytes encoded)
{
    const char *given = encoded.data;
    while (encoded.size && given[encoded.size - 1] && strchr("=\r\n", given[encoded.size - 1]))
        encoded.size--;
    char *digits = allocated(malloc(encoded.size + 3));
    size_t count = 0;
    for (size_t at = 0; at < encoded.size; at++)
        if (given[at] != '\r' && given[at] != '\n')
            digits[count++] = given[at] == '-'   ? '+'
                              : given[at] == '_' ? '/'
                              : given[at] & 0x80 ? '?'
                                                 : given[at];
    memset(digits + count, 'A', 3);

    size_t groups = (count + 3) / 4;
    unsigned char *decoded = (unsigned char *)buffer_reserve(text, 3 * groups);
    bool valid = count % 4 != 1 && sodium_base642bin(decoded, 3 * groups, digits, 4 * groups, NULL, NULL,
                                                     NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0;
    buffer_commit(text, valid ? count * 3 / 4 : 0);
    free(digits);
    return valid;
}

struct mayfly_bytes text_without_bom(struct mayfly_bytes text)
{
    struct mayfly_bytes rest = text, start;
    return bytes_split(&rest, &start, 3) && bytes_equal_string(start, "\xef\xbb\xbf") ? rest : text;
}

void text_append_as_on_linux(struct buffer *clean, struct mayfly_bytes code)
{
    code = text_without_bom(code);
    const char *text = code.size ? code.data : "", *end = text + code.size;
    const char *line_end = memchr(text, '\n', end - text);
    bool is_from_windows = line_end && line_end > text && line_end[-1] == '\r';
    for (; is_from_windows && (line_end = memmem(text, end - text, "\r\n", 2)); text = line_end + 1)
        buffer_append(clean, text, line_end - text);
    buffer_append(clean, text, end - text);
}
