/* A job's result as the JSON object that `mayfly run --json` and the server give. */
#ifndef COMMON_RESULT_H
#define COMMON_RESULT_H

#include "common/json.h"

/* Writes the members without the braces, so that the caller can add its own. `flags` are json_flags. */
void result_write_members(struct buffer *text, const struct mayfly_result *result, unsigned flags);

/* The object keyed by MIME type in a "result" message, or NULL for any other or a malformed message. */
yyjson_doc *result_parse_rich(const struct mayfly_message *message);

/* About how many bytes it holds. */
size_t result_size(const struct mayfly_result *result);

#endif
