/* UTF-8 and base64, for bytes that cannot be trusted. */
#ifndef COMMON_ENCODING_H
#define COMMON_ENCODING_H

#include "common/buffer.h"

#define UTF8_INVALID UINT32_MAX
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/*
 * Decodes the first character of `size` > 0 bytes, and returns its length. Where there is none it gives
 * UTF8_INVALID and the length that Python would replace with one U+FFFD.
 */
size_t utf8_decode(const unsigned char *data, size_t size, bool allow_surrogates, uint32_t *character);
bool utf8_is_valid(struct mayfly_bytes bytes);

/* The length of `bytes` without a last character that is cut short: where to split a stream. */
size_t utf8_whole_size(struct mayfly_bytes bytes);

/* Without the byte order mark that an editor may have put at its start. */
struct mayfly_bytes text_without_bom(struct mayfly_bytes text);

/*
 * Appends code that may have been saved on Windows, without its byte order mark and with plain line ends.
 * javac and a #! line refuse the mark, and a shell takes a carriage return for part of a word.
 */
void text_append_as_on_linux(struct buffer *clean, struct mayfly_bytes code);

void base64_encode(struct buffer *text, struct mayfly_bytes bytes);

/* Takes either alphabet, with or without padding and line breaks. On false, nothing is appended. */
bool base64_decode(struct buffer *text, struct mayfly_bytes encoded);

#endif
