/* UTF-8 is read by ICU's macros, which need no library at run time. base64 is libsodium's. */
#include "common/encoding.h"

#include <sodium.h>
#include <unicode/utf8.h>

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

bool base64_decode(struct buffer *text, struct mayfly_bytes encoded)
{
    const char *digits = encoded.size ? encoded.data : "";
    size_t length = encoded.size, room = length / 4 * 3 + 3, size;
    while (length && (digits[length - 1] == '=' || digits[length - 1] == '\n' || digits[length - 1] == '\r'))
        length--;
    /* Protocol Buffers' JSON, and so E2B's clients, may use either alphabet. */
    int variant = memchr(digits, '-', length) || memchr(digits, '_', length)
                      ? sodium_base64_VARIANT_URLSAFE_NO_PADDING
                      : sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
    /* libsodium 1.0.18 skips a NUL, and takes any byte above 127 for a digit. */
    for (size_t at = 0; at < length; at++)
        if ((signed char)digits[at] <= 0)
            return false;
    unsigned char *decoded = (unsigned char *)buffer_reserve(text, room);
    bool valid = sodium_base642bin(decoded, room, digits, length, "\r\n", &size, NULL, variant) == 0;
    buffer_commit(text, valid ? size : 0);
    return valid;
}
