/* A reply is what a model said, as a tool saved it: text, a chat, or the response of OpenAI's API. */
#ifndef GRADER_ANSWERS_REPLY_H
#define GRADER_ANSWERS_REPLY_H

#include "common/json.h"

/* Returns the last message of the assistant, or NULL if `value` is no chat or has none. */
yyjson_val *reply_in_chat(yyjson_val *value);

/*
 * Looks inside what an API or a harness wraps around its replies. Returns one reply or a list of them, or
 * NULL if the request for them failed.
 */
yyjson_val *reply_unwrap(yyjson_val *value, struct mayfly_error *error);

bool reply_is_list(yyjson_val *value); /* of several replies, and not of one's messages or parts */

/* Appends a reply's text, which is empty for null. Returns false if `value` is no reply. */
bool reply_append(struct buffer *text, yyjson_val *value);

#endif
