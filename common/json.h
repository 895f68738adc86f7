/*
 * JSON as Python reads and writes it. Reading gives a yyjson document; writing appends to a text buffer.
 *
 * In a document from json_parse:
 * - every number is raw (yyjson_is_raw), NaN and Infinity too, so none is rounded. yyjson_is_num is never
 *   true: use json_get_double and its kin;
 * - a string may hold NUL, and a lone surrogate escape becomes the three bytes of Python's "surrogatepass";
 * - nothing is nested deeper than JSON_DEPTH_MAX, so it is safe to recurse.
 */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include "common/buffer.h"
#include "common/encoding.h"
#include "common/string_list.h"

#include <yyjson.h>

#define JSON_DEPTH_MAX 512
#define JSON_GROWTH_MAX 6 /* the most bytes that one byte of a string is written as */

/* Copies what it needs of `source`. Free the document with yyjson_doc_free. */
yyjson_doc *json_parse(struct mayfly_bytes source, struct mayfly_error *error);

/* An object's member, or NULL if it is absent or null, or if `object` is not an object. */
yyjson_val *json_get(yyjson_val *object, const char *key);

/* Each is false for any other value, NULL included. An integer may be written as 2.0 or 1e3. */
bool json_get_double(yyjson_val *value, double *number);
bool json_get_int64(yyjson_val *value, int64_t *number);
bool json_get_uint64(yyjson_val *value, uint64_t *number);

/* Whether it is free of NaN and Infinity at every depth. */
bool json_is_finite(yyjson_val *value);

struct mayfly_bytes json_get_bytes(yyjson_val *value); /* of a string; empty for any other value */
const char *json_get_c_string(yyjson_val *value);      /* NULL unless it is a string that holds no NUL */

/* An object's member, as json_get_c_string gives it, but with "" in place of NULL. */
const char *json_get_text(yyjson_val *object, const char *key);

enum json_flags {
    JSON_ASCII = 1,      /* escape all that is not ASCII */
    JSON_SURROGATES = 2, /* the bytes are from json_parse: write a lone surrogate as its escape */
};

/* Start a member of the object, or an item of the array, that `text` ends in: they add the comma. */
void json_write_key(struct buffer *text, const char *key);
void json_write_item(struct buffer *text);

/* Any bytes as a string. What is not UTF-8 becomes U+FFFD, and then the result is false. */
bool json_write_string(struct buffer *text, struct mayfly_bytes bytes, unsigned flags);
void json_write_c_string(struct buffer *text, const char *string); /* in ASCII; NULL is null */
void json_write_double(struct buffer *text, double number); /* reads back exactly; null unless finite */

/* A value from json_parse, on one line, with its numbers as they were written. NULL is null. */
void json_write_value(struct buffer *text, yyjson_val *value, unsigned flags);

/* Members of the object that `text` ends in. A NULL string is null; `json` is JSON already. */
void member_string(struct buffer *text, const char *key, const char *string);
void member_bytes(struct buffer *text, const char *key, struct mayfly_bytes bytes);
void member_base64(struct buffer *text, const char *key, struct mayfly_bytes bytes);
void member_value(struct buffer *text, const char *key, yyjson_val *value);
void member_number(struct buffer *text, const char *key, double number);
void member_bool(struct buffer *text, const char *key, bool value);
void member_strings(struct buffer *text, const char *key, const struct string_list *strings);
void member_json(struct buffer *text, const char *key, const char *json);
void member_time(struct buffer *text, const char *key, double epoch_s); /* RFC 3339 */

#endif
