/* UTF-8 as table 3-7 of the Unicode standard has it, and base64 as RFC 4648 does. */
#include "common/encoding.h"

static size_t utf8_length(unsigned char first)
{
    if (first < 0xc2 || first > 0xf4)
        return 1;
    return 2 + (first >= 0xe0) + (first >= 0xf0);
}

size_t utf8_decode(const unsigned char *data, size_t size, bool allow_surrogates, uint32_t *character)
{
    unsigned char first = data[0];
    size_t length = utf8_length(first);
    *character = first < 0x80 ? first : UTF8_INVALID;
    if (length == 1)
        return 1;

    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    unsigned char low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    unsigned char high = first == 0xed && !allow_surrogates ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    uint32_t value = first & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if (i == size || data[i] < low || data[i] > high)
            return i;
        value = value << 6 | (data[i] & 0x3f);
        low = 0x80;
        high = 0xbf;
    }
    *character = value;
    return length;
}

bool utf8_is_valid(struct mayfly_bytes bytes)
{
    const unsigned char *data = bytes.data;
    uint32_t character = 0;
    for (size_t at = 0; at < bytes.size && character != UTF8_INVALID;)
        at += data[at] < 0x80 ? 1 : utf8_decode(data + at, bytes.size - at, false, &character);
    return character != UTF8_INVALID;
}

size_t utf8_whole_size(struct mayfly_bytes bytes)
{
    const unsigned char *data = bytes.data;
    for (size_t tail = 1; tail <= 3 && tail <= bytes.size; tail++) {
        unsigned char byte = data[bytes.size - tail];
        if ((byte & 0xc0) != 0x80)
            return utf8_length(byte) > tail ? bytes.size - tail : bytes.size;
    }
    return bytes.size;
}

void base64_encode(struct buffer *text, struct mayfly_bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const unsigned char *data = bytes.data;
    size_t size = (bytes.size + 2) / 3 * 4;
    char *out = buffer_reserve(text, size);
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t left = bytes.size - at;
        uint32_t group = data[at] << 16 | (left > 1 ? data[at + 1] << 8 : 0) | (left > 2 ? data[at + 2] : 0);
        *out++ = digits[group >> 18];
        *out++ = digits[group >> 12 & 63];
        *out++ = left > 1 ? digits[group >> 6 & 63] : '=';
        *out++ = left > 2 ? digits[group & 63] : '=';
    }
    buffer_commit(text, size);
}

static int base64_digit_value(char digit)
{
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    if (digit >= 'a' && digit <= 'z')
        return digit - 'a' + 26;
    if (digit >= '0' && digit <= '9')
        return digit - '0' + 52;
    if (digit == '+' || digit == '-')
        return 62;
    return digit == '/' || digit == '_' ? 63 : -1;
}

bool base64_decode(struct buffer *text, struct mayfly_bytes encoded)
{
    const char *digits = encoded.data;
    char *out = buffer_reserve(text, encoded.size / 4 * 3 + 3);
    size_t size = 0;
    uint32_t bits = 0, bit_count = 0;
    bool padded = false, valid = true;
    for (size_t at = 0; at < encoded.size && valid; at++) {
        int value = base64_digit_value(digits[at]);
        if (value < 0) {
            padded |= digits[at] == '=';
            valid = digits[at] == '=' || digits[at] == '\n' || digits[at] == '\r';
            continue;
        }
        valid = !padded;
        bits = bits << 6 | value;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            out[size++] = (char)(bits >> bit_count);
        }
    }
    valid = valid && bit_count != 6;
    buffer_commit(text, valid ? size : 0);
    return valid;
}
