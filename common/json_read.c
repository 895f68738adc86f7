/* Reads JSON with yyjson, working around its refusal of lone surrogates and its lack of a depth limit. */
#include "common/json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define READ_FLAGS (YYJSON_READ_ALLOW_INF_AND_NAN | YYJSON_READ_NUMBER_AS_RAW)
#define ESCAPE_SIZE 6

/* The code unit of the \uXXXX at that offset, or 0. */
static unsigned escaped_unit(struct mayfly_bytes source, size_t at)
{
    const char *escape = (const char *)source.data + at;
    if (source.size - at < ESCAPE_SIZE || escape[0] != '\\' || escape[1] != 'u')
        return 0;
    char digits[5] = {0};
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)escape[2 + i]))
            return 0;
        digits[i] = escape[2 + i];
    }
    return strtoul(digits, NULL, 16);
}

/* Reads a copy in which each lone surrogate escape is its own three bytes, or else another escape. */
static yyjson_doc *read_rewritten(struct mayfly_bytes source, bool as_bytes, yyjson_read_err *failure)
{
    const char *data = source.data;
    struct buffer copy = {0};
    for (size_t at = 0; at < source.size;) {
        unsigned unit = escaped_unit(source, at);
        size_t size = data[at] == '\\' && at + 1 < source.size ? 2 : 1;
        if ((unit & 0xfc00) == 0xd800 && (escaped_unit(source, at + ESCAPE_SIZE) & 0xfc00) == 0xdc00) {
            size = 2 * ESCAPE_SIZE;
        } else if ((unit & 0xf800) == 0xd800) {
            unsigned char bytes[] = {0xed, 0x80 | (unit >> 6 & 0x3f), 0x80 | (unit & 0x3f), 0};
            buffer_append_string(&copy, as_bytes ? (char *)bytes : "\\ufffd");
            at += ESCAPE_SIZE;
            continue;
        }
        buffer_append(&copy, data + at, size);
        at += size;
    }
    yyjson_read_flag flags = READ_FLAGS | (as_bytes ? YYJSON_READ_ALLOW_INVALID_UNICODE : 0);
    yyjson_doc *document = yyjson_read_opts(copy.data, copy.size, flags, NULL, failure);
    buffer_free(&copy);
    return document;
}

static bool fits_depth(yyjson_val *value, unsigned depth_left)
{
    if (!yyjson_is_ctn(value))
        return true;
    if (depth_left == 0)
        return false;
    size_t index, count;
    yyjson_val *key, *item;
    yyjson_arr_foreach (value, index, count, item) {
        if (!fits_depth(item, depth_left - 1))
            return false;
    }
    yyjson_obj_foreach (value, index, count, key, item) {
        if (!fits_depth(item, depth_left - 1))
            return false;
    }
    return true;
}

yyjson_doc *json_parse(struct mayfly_bytes source, struct mayfly_error *error)
{
    yyjson_read_err failure;
    if (!source.data)
        source = bytes_of_string("");
    yyjson_doc *document = yyjson_read_opts((char *)source.data, source.size, READ_FLAGS, NULL, &failure);
    if (!document && failure.code == YYJSON_READ_ERROR_INVALID_STRING) {
        /* The first copy has the same offsets and is checked strictly; the second is the one to keep. */
        document = read_rewritten(source, false, &failure);
        if (document) {
            yyjson_doc_free(document);
            document = read_rewritten(source, true, &failure);
        }
    }
    if (!document && failure.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION) {
        mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "no memory to read %zu bytes of JSON", source.size);
    } else if (!document) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "invalid JSON at byte %zu: %s", failure.pos,
                    source.size ? failure.msg : "it is empty");
    } else if (!fits_depth(yyjson_doc_get_root(document), JSON_DEPTH_MAX)) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "the JSON is nested more than %d deep", JSON_DEPTH_MAX);
        yyjson_doc_free(document);
        return NULL;
    }
    return document;
}

yyjson_val *json_get(yyjson_val *object, const char *key)
{
    yyjson_val *value = yyjson_obj_get(object, key);
    return yyjson_is_null(value) ? NULL : value;
}

bool json_get_double(yyjson_val *value, double *number)
{
    if (!yyjson_is_raw(value))
        return false;
    *number = strtod(yyjson_get_raw(value), NULL);
    return true;
}

bool json_is_finite(yyjson_val *value)
{
    double number;
    if (json_get_double(value, &number))
        return isfinite(number);
    size_t index, count;
    yyjson_val *key, *item;
    bool finite = true;
    yyjson_arr_foreach (value, index, count, item)
        finite = finite && json_is_finite(item);
    yyjson_obj_foreach (value, index, count, key, item)
        finite = finite && json_is_finite(item);
    return finite;
}

/* A long double holds every 64-bit integer exactly. */
static bool get_in_range(yyjson_val *value, long double low, long double high, long double *number)
{
    if (!yyjson_is_raw(value))
        return false;
    *number = strtold(yyjson_get_raw(value), NULL);
    return *number >= low && *number <= high;
}

bool json_get_int64(yyjson_val *value, int64_t *number)
{
    long double exact;
    if (!get_in_range(value, INT64_MIN, INT64_MAX, &exact) || exact != (int64_t)exact)
        return false;
    *number = (int64_t)exact;
    return true;
}

bool json_get_uint64(yyjson_val *value, uint64_t *number)
{
    long double exact;
    if (!get_in_range(value, 0, UINT64_MAX, &exact) || exact != (uint64_t)exact)
        return false;
    *number = (uint64_t)exact;
    return true;
}

struct mayfly_bytes json_get_bytes(yyjson_val *value)
{
    if (!yyjson_is_str(value))
        return bytes_of_string("");
    return (struct mayfly_bytes){yyjson_get_str(value), yyjson_get_len(value)};
}

const char *json_get_c_string(yyjson_val *value)
{
    const char *string = yyjson_get_str(value);
    return string && strlen(string) == yyjson_get_len(value) ? string : NULL;
}

const char *json_get_text(yyjson_val *object, const char *key)
{
    return json_get_c_string(json_get(object, key)) ?: "";
}
