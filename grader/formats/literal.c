/* Only the escapes that repr() writes are known. Any other is copied, for the JSON reader to judge. */
#include "grader/formats/literal.h"

#include "grader/formats/source.h"

#include <ctype.h>

static bool take(struct mayfly_bytes *rest, const char *start)
{
    struct mayfly_bytes taken;
    return source_starts_with(*rest, start) && bytes_split(rest, &taken, strlen(start));
}

/* JSON writes a character beyond U+FFFF as two surrogates. */
static bool rewrite_wide_escape(struct buffer *json, struct mayfly_bytes *rest)
{
    uint32_t character = 0;
    for (int i = 0; i < 8; i++) {
        unsigned char digit;
        if (!bytes_take(rest, &digit, 1) || !isxdigit(digit))
            return false;
        character = character << 4 | (isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    if (character < 0x10000)
        buffer_printf(json, "\\u%04x", character);
    else
        buffer_printf(json, "\\u%04x\\u%04x", 0xd800 + ((character - 0x10000) >> 10),
                      0xdc00 + (character & 0x3ff));
    return character <= 0x10ffff;
}

static void rewrite_string(struct buffer *json, struct mayfly_bytes *rest, char quote)
{
    buffer_append_byte(json, '"');
    for (char byte; bytes_take(rest, &byte, 1);) {
        if (byte == quote) {
            buffer_append_byte(json, '"');
            return;
        }
        if (byte == '"') {
            buffer_append_string(json, "\\\"");
        } else if (byte != '\\') {
            buffer_append_byte(json, byte);
        } else if (take(rest, "'")) {
            buffer_append_byte(json, '\'');
        } else if (take(rest, "x")) {
            buffer_append_string(json, "\\u00");
        } else if (take(rest, "U")) {
            if (!rewrite_wide_escape(json, rest))
                buffer_append_string(json, "\\U");
        } else if (bytes_take(rest, &byte, 1)) {
            buffer_printf(json, "\\%c", byte);
        }
    }
}

void literal_to_json(struct buffer *json, struct mayfly_bytes literal)
{
    for (char byte; bytes_take(&literal, &byte, 1);) {
        if (byte == '\'' || byte == '"')
            rewrite_string(json, &literal, byte);
        else if (byte == 'N' && take(&literal, "one"))
            buffer_append_string(json, "null");
        else if (byte == 'T' && take(&literal, "rue"))
            buffer_append_string(json, "true");
        else if (byte == 'F' && take(&literal, "alse"))
            buffer_append_string(json, "false");
        else
            buffer_append_byte(json, byte);
    }
}
