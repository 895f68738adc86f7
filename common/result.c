/* Writes results. All that they hold came from the guest, so rich output is parsed and written afresh. */
#include "common/result.h"

#include <ctype.h>
#include <inttypes.h>

#define BINARY_TEXT_BYTES_MAX (1 << 20)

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

/* Whether it is not UTF-8, and over a quarter of it is control characters or what U+FFFD would stand for. */
static bool is_binary(struct mayfly_bytes bytes)
{
    if (utf8_is_valid(bytes))
        return false;
    size_t odd = 0;
    for (size_t at = 0; at < bytes.size && odd <= bytes.size / 4;) {
        uint32_t character;
        at += utf8_decode((const unsigned char *)bytes.data + at, bytes.size - at, false, &character);
        odd += character == UTF8_INVALID || (character < ' ' && !isspace((int)character));
    }
    return odd > bytes.size / 4;
}

struct stream_keys {
    const char *text, *exact, *truncated;
};

/* As text, binary data is of no use and six times its size, so only its start is given in that form. */
static void write_stream(struct buffer *text, struct stream_keys keys, struct mayfly_bytes bytes,
                         unsigned flags)
{
    bool truncated = bytes.size > BINARY_TEXT_BYTES_MAX && is_binary(bytes);
    struct mayfly_bytes shown = {bytes.data, truncated ? BINARY_TEXT_BYTES_MAX : bytes.size};
    json_write_key(text, keys.text);
    if (!json_write_string(text, shown, flags) || truncated)
        member_base64(text, keys.exact, bytes);
    if (truncated)
        member_bool(text, keys.truncated, true);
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
    write_stream(text, (struct stream_keys){"stdout", "stdout_base64", "stdout_truncated"}, result->output,
                 flags);
    write_stream(text, (struct stream_keys){"stderr", "stderr_base64", "stderr_truncated"},
                 result->error_output, flags);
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
