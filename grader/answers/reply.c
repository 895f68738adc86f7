/* A message with no text is an empty answer and not a broken row, since the model can bring that about. */
#include "grader/answers/reply.h"

#include "grader/formats/problem.h"

/* ShareGPT's chats have "from" and "value" where others have "role" and "content". */
static yyjson_val *role_of(yyjson_val *message)
{
    return json_get(message, "role") ?: json_get(message, "from");
}

static bool is_assistant(yyjson_val *message)
{
    yyjson_val *role = role_of(message);
    return yyjson_equals_str(role, "assistant") || yyjson_equals_str(role, "gpt") ||
           yyjson_equals_str(role, "model");
}

yyjson_val *reply_in_chat(yyjson_val *value)
{
    size_t index, count;
    yyjson_val *message, *last = NULL;
    yyjson_arr_foreach (value, index, count, message)
        last = is_assistant(message) ? message : last;
    return last;
}

static yyjson_val *fail_request(yyjson_val *body, struct mayfly_error *error)
{
    const char *cause = json_get_c_string(json_get(json_get(body, "error"), "message"));
    mayfly_fail(error, MAYFLY_ERROR_INVALID, "the request to the model failed%s%.300s", cause ? ": " : "",
                cause ?: "");
    return NULL;
}

yyjson_val *reply_unwrap(yyjson_val *value, struct mayfly_error *error)
{
    int64_t status = 200;
    json_get_int64(json_get(value, "status_code"), &status);
    yyjson_val *body = json_get(value, "body") ?: value;
    if (status != 200 || json_get(body, "error"))
        return fail_request(body, error);
    yyjson_val *replies = json_get(body, "choices") ?: json_get(body, "output") ?: json_get(body, "outputs") ?: body;
    yyjson_val *only = yyjson_arr_size(replies) == 1 ? yyjson_arr_get_first(replies) : NULL;
    bool is_choice = only && replies == json_get(body, "choices");
    return is_choice || reply_is_list(only) ? only : replies; /* lm-eval has a list for each request */
}

bool reply_is_list(yyjson_val *value)
{
    yyjson_val *first = yyjson_arr_get_first(value);
    return yyjson_is_arr(value) && !role_of(first) && !json_get(first, "type");
}

/* Parts of other types hold reasoning, images and calls of tools. */
static void append_parts(struct buffer *text, yyjson_val *parts)
{
    size_t index, count;
    yyjson_val *part;
    yyjson_arr_foreach (parts, index, count, part) {
        yyjson_val *type = json_get(part, "type");
        bool is_text = !type || yyjson_equals_str(type, "text") || yyjson_equals_str(type, "output_text");
        struct mayfly_bytes bytes = json_get_bytes(yyjson_is_str(part) ? part : json_get(part, "text"));
        if (is_text && !yyjson_is_true(json_get(part, "thought")))
            buffer_append(text, bytes.data, bytes.size);
    }
}

bool reply_append(struct buffer *text, yyjson_val *value)
{
    yyjson_val *message = reply_in_chat(value) ?: json_get(value, "message") ?: value, *content = value;
    if (yyjson_is_obj(message)) {
        content = json_get(message, "content") ?: json_get(message, "value") ?: json_get(message, "parts") ?: json_get(message, "text");
        if (!content)
            return is_assistant(message);
    } else if (reply_is_list(value) || role_of(yyjson_arr_get_first(value))) {
        return false;
    }
    append_parts(text, content);
    buffer_append(text, json_get_bytes(content).data, json_get_bytes(content).size);
    return yyjson_is_str(content) || yyjson_is_arr(content) || yyjson_is_null(content);
}
