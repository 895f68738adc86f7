/* Writes results. All that they hold came from the guest, so rich output is parsed and written afresh. */
#include "common/result.h"

#include <inttypes.h>

yyjson_doc *result_parse_rich(const struct mayfly_message *message)
{
    if (!mayfly_message_is(message, "result") || message->count < 2)
        return NULL;
    struct mayfly_error ignored;
    yyjson_doc *document = json_parse(message->fields[1], &ignored);
    yyjson_val *root = yyjson_doc_get_root(document);
    /* Strict readers of JSON refuse NaN and Infinity, and would lose the whole result. */
    if (yyjson_is_obj(root) && json_is_finite(root))
        return document;
    yyjson_doc_free(document);
    return NULL;
}

void result_write_output(struct buffer *text, const char *key, const char *exact_key,
                         struct mayfly_bytes bytes, unsigned flags)
{
    bool has_text = !(flags & RESULT_BASE64_ONLY) || utf8_is_valid(bytes);
    json_write_key(text, key);
    if (!json_write_string(text, has_text ? bytes : bytes_of_string(""), flags) || !has_text)
        member_base64(text, exact_key, bytes);
}

static void write_exception(struct buffer *text, const struct mayfly_result *result, unsigned flags)
{
    if (!result->exception.name.size) {
        buffer_append_string(text, "null");
        return;
    }
    buffer_append_byte(text, '{');
    json_write_key(text, "name");
    json_write_string(text, result->exception.name, flags);
    json_write_key(text, "value");
    json_write_string(text, result->exception.value, flags);
    json_write_key(text, "traceback");
    json_write_string(text, result->exception.traceback, flags);
    buffer_append_byte(text, '}');
}

static void write_rich_results(struct buffer *text, const struct mayfly_result *result, unsigned flags)
{
    buffer_append_byte(text, '[');
    for (size_t i = 0; i < result->message_count; i++) {
        yyjson_doc *document = result_parse_rich(&result->messages[i]);
        if (document) {
            json_write_item(text);
            json_write_value(text, yyjson_doc_get_root(document), flags);
            yyjson_doc_free(document);
        }
    }
    buffer_append_byte(text, ']');
}

void result_write_members(struct buffer *text, const struct mayfly_result *result, unsigned flags)
{
    member_string(text, "status", mayfly_status_name(result->status));
    buffer_printf(text, ",\"exit_code\":%d", result->exit_code);
    result_write_output(text, "stdout", "stdout_base64", result->output, flags);
    result_write_output(text, "stderr", "stderr_base64", result->error_output, flags);
    json_write_key(text, "error");
    write_exception(text, result, flags);
    json_write_key(text, "results");
    write_rich_results(text, result, flags);
    buffer_printf(text, ",\"cpu_ms\":%.3f,\"wall_ms\":%.3f,\"memory_kib\":%" PRIu64, result->usage.cpu_ms,
                  result->usage.wall_ms, result->usage.memory_kib);
    if (result->detail[0]) {
        json_write_key(text, "detail");
        json_write_string(text, bytes_of_string(result->detail), flags);
    }
}

size_t result_size(const struct mayfly_result *result)
{
    size_t size = result->output.size + result->error_output.size + result->exception.name.size +
                  result->exception.value.size + result->exception.traceback.size;
    for (size_t i = 0; i < result->file_count; i++)
        size += sizeof *result->files + result->files[i].content.size;
    for (size_t i = 0; i < result->message_count; i++)
        for (size_t field = 0; field < result->messages[i].count; field++)
            size += sizeof(struct mayfly_bytes) + result->messages[i].fields[field].size;
    return size;
}
