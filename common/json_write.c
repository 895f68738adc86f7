/* Writes JSON straight into a buffer. yyjson's writer cannot put back a lone surrogate. */
#include "common/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unicode/utf16.h>

static void write_comma_unless_after(struct buffer *text, char opening)
{
    if (text->size && text->data[text->size - 1] != opening)
        buffer_append_byte(text, ',');
}

void json_write_key(struct buffer *text, const char *key)
{
    write_comma_unless_after(text, '{');
    json_write_c_string(text, key);
    buffer_append_byte(text, ':');
}

void json_write_item(struct buffer *text)
{
    write_comma_unless_after(text, '[');
}

static void write_escape(struct buffer *text, uint32_t character)
{
    static const char short_forms[] = {['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    if (character < sizeof(short_forms) && short_forms[character]) {
        buffer_append(text, (char[]){'\\', short_forms[character]}, 2);
    } else if (character > 0xffff) {
        write_escape(text, U16_LEAD(character));
        write_escape(text, U16_TRAIL(character));
    } else {
        char escape[] = "\\u0000";
        for (int digit = 5; character; digit--, character >>= 4)
            escape[digit] = "0123456789abcdef"[character & 15];
        buffer_append(text, escape, 6);
    }
}

/* Besides what JSON demands: what a terminal would obey, and what some readers take for a line's end. */
static bool is_safe_unescaped(uint32_t character)
{
    return character >= 0xa0 && character != 0x2028 && character != 0x2029 && !U_IS_SURROGATE(character);
}

bool json_write_string(struct buffer *text, struct mayfly_bytes bytes, unsigned flags)
{
    const unsigned char *data = bytes.size ? bytes.data : "";
    bool exact = true;
    size_t copied = 0;
    buffer_append_byte(text, '"');
    for (size_t at = 0; at < bytes.size;) {
        if (data[at] >= ' ' && data[at] <= '~' && data[at] != '"' && data[at] != '\\') {
            at++;
            continue;
        }
        uint32_t character;
        size_t length = utf8_decode(data + at, bytes.size - at, flags & JSON_SURROGATES, &character);
        if (character == UTF8_INVALID || (flags & JSON_ASCII) || !is_safe_unescaped(character)) {
            exact = exact && character != UTF8_INVALID;
            buffer_append(text, data + copied, at - copied);
            if (character != UTF8_INVALID)
                write_escape(text, character);
            else
                buffer_append_string(text, flags & JSON_ASCII ? "\\ufffd" : "\xef\xbf\xbd");
            copied = at + length;
        }
        at += length;
    }
    buffer_append(text, data + copied, bytes.size - copied);
    buffer_append_byte(text, '"');
    return exact;
}

void json_write_c_string(struct buffer *text, const char *string)
{
    if (string)
        json_write_string(text, bytes_of_string(string), JSON_ASCII | JSON_SURROGATES);
    else
        buffer_append_string(text, "null");
}

void json_write_double(struct buffer *text, double number)
{
    if (!isfinite(number)) {
        buffer_append_string(text, "null");
        return;
    }
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof(digits), "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    buffer_append_string(text, digits);
    if (!strpbrk(digits, ".e"))
        buffer_append_string(text, ".0");
}

void json_write_value(struct buffer *text, yyjson_val *value, unsigned flags)
{
    size_t index, count;
    yyjson_val *key, *item;
    switch (yyjson_get_type(value)) {
    case YYJSON_TYPE_RAW:
        buffer_append(text, yyjson_get_raw(value), yyjson_get_len(value));
        break;
    case YYJSON_TYPE_BOOL:
        buffer_append_string(text, yyjson_get_bool(value) ? "true" : "false");
        break;
    case YYJSON_TYPE_STR:
        json_write_string(text, json_get_bytes(value), flags | JSON_SURROGATES);
        break;
    case YYJSON_TYPE_ARR:
        buffer_append_byte(text, '[');
        yyjson_arr_foreach (value, index, count, item) {
            json_write_item(text);
            json_write_value(text, item, flags);
        }
        buffer_append_byte(text, ']');
        break;
    case YYJSON_TYPE_OBJ:
        buffer_append_byte(text, '{');
        yyjson_obj_foreach (value, index, count, key, item) {
            write_comma_unless_after(text, '{');
            json_write_value(text, key, flags);
            buffer_append_byte(text, ':');
            json_write_value(text, item, flags);
        }
        buffer_append_byte(text, '}');
        break;
    default:
        buffer_append_string(text, "null");
    }
}

void member_string(struct buffer *text, const char *key, const char *string)
{
    json_write_key(text, key);
    json_write_c_string(text, string);
}

void member_bytes(struct buffer *text, const char *key, struct mayfly_bytes bytes)
{
    json_write_key(text, key);
    json_write_string(text, bytes, JSON_ASCII);
}

void member_base64(struct buffer *text, const char *key, struct mayfly_bytes bytes)
{
    member_json(text, key, "\"");
    base64_encode(text, bytes);
    buffer_append_byte(text, '"');
}

void member_value(struct buffer *text, const char *key, yyjson_val *value)
{
    json_write_key(text, key);
    json_write_value(text, value, JSON_ASCII);
}

void member_number(struct buffer *text, const char *key, double number)
{
    json_write_key(text, key);
    if (number > -0x1p63 && number < 0x1p63 && number == (double)(int64_t)number)
        buffer_printf(text, "%" PRId64, (int64_t)number);
    else
        json_write_double(text, number);
}

void member_bool(struct buffer *text, const char *key, bool value)
{
    member_json(text, key, value ? "true" : "false");
}

void member_strings(struct buffer *text, const char *key, const struct string_list *strings)
{
    member_json(text, key, "[");
    for (size_t i = 0; i < strings->count; i++) {
        json_write_item(text);
        json_write_c_string(text, strings->items[i]);
    }
    buffer_append_byte(text, ']');
}

void member_json(struct buffer *text, const char *key, const char *json)
{
    json_write_key(text, key);
    buffer_append_string(text, json);
}

void member_time(struct buffer *text, const char *key, double epoch_s)
{
    if (!(epoch_s > 0))
        epoch_s = 0; /* a guest can claim any time for a file, and RFC 3339 cannot write them all */
    time_t whole = (time_t)epoch_s;
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&whole, &parts));
    json_write_key(text, key);
    buffer_printf(text, "\"%s.%03dZ\"", date, (int)((epoch_s - (double)whole) * 1000));
}
