/* A job's result as the JSON object that `mayfly run --json` and the server give. */
#ifndef COMMON_RESULT_H
#define COMMON_RESULT_H

#include "common/json.h"

/* The `flags` below are json_flags, and this one: output that is not UTF-8 has an empty text. */
#define RESULT_BASE64_ONLY 0x100

/* Writes output as a member of text, and then as one of base64 if the text is not exact. */
void result_write_output(struct buffer *text, const char *key, const char *exact_key,
                         struct mayfly_bytes bytes, unsigned flags);

/* Writes the members without the braces, so that the caller can add its own. */
void result_write_members(struct buffer *text, const struct mayfly_result *result, unsigned flags);

/* The object keyed by MIME type in a "result" message, or NULL for any other or a malformed message. */
yyjson_doc *result_parse_rich(const struct mayfly_message *message);

/* About how many bytes it holds. */
size_t result_size(const struct mayfly_result *result);

#endif
