/*
 * E2B's code interpreter: cells and contexts. A cell's answer is a stream of JSON lines, in ASCII because the
 * clients split lines and reads carelessly. It has no keep-alive lines: they would defeat the Python client's
 * timeout, which counts silence.
 */
#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/e2b/e2b.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/call.h"
#include "service/sandboxes/cell.h"

#include <string.h>

static const struct format {
    const char *mime_type, *name;
} formats[] = {
    {"text/plain", "text"},        {"text/html", "html"},
    {"text/markdown", "markdown"}, {"image/svg+xml", "svg"},
    {"image/png", "png"},          {"image/jpeg", "jpeg"},
    {"application/pdf", "pdf"},    {"text/latex", "latex"},
    {"application/json", "json"},  {"application/javascript", "javascript"},
};

static struct buffer open_line(const char *type)
{
    struct buffer line = {0};
    buffer_append_byte(&line, '{');
    member_string(&line, "type", type);
    return line;
}

static void send_line(struct cell *cell, struct buffer *line)
{
    buffer_append_string(line, "}\n");
    request_send(cell->context, line);
}

static void on_accepted(struct cell *cell)
{
    request_stream(cell->context, "application/x-ndjson");
}

static void on_started(struct cell *cell, uint64_t count)
{
    struct buffer line = open_line("number_of_executions");
    member_number(&line, "execution_count", count);
    send_line(cell, &line);
}

static void on_output(struct cell *cell, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct buffer line = open_line(stream == MAYFLY_STDOUT ? "stdout" : "stderr");
    member_bytes(&line, "text", bytes);
    buffer_printf(&line, ",\"timestamp\":%.0f", clock_epoch_s() * 1e9);
    send_line(cell, &line);
}

static const char *format_name(yyjson_val *mime_type)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (yyjson_equals_str(mime_type, formats[i].mime_type))
            return formats[i].name;
    return NULL;
}

/* As E2B does, the text of a string's value comes without its quotes. */
static struct mayfly_bytes unquoted(struct mayfly_bytes text)
{
    const char *data = text.data;
    if (text.size < 2 || (data[0] != '\'' && data[0] != '"') || data[text.size - 1] != data[0])
        return text;
    return (struct mayfly_bytes){data + 1, text.size - 2};
}

/* A line that may be long enough to be written on a thread. */
struct long_line {
    struct buffer text;
    const struct cell *cell;
    yyjson_val *by_mime_type;
};

static void write_formats(void *argument)
{
    struct long_line *line = argument;
    SCOPED(buffer_free) struct buffer extra = {0};
    buffer_append_byte(&extra, '{');
    size_t index, count;
    yyjson_val *mime_type, *value;
    yyjson_obj_foreach (line->by_mime_type, index, count, mime_type, value) {
        const char *name = format_name(mime_type);
        if (name && strcmp(name, "text") == 0) {
            member_bytes(&line->text, name, unquoted(json_get_bytes(value)));
            continue;
        }
        member_value(name ? &line->text : &extra, name ? name : yyjson_get_str(mime_type), value);
    }
    buffer_append_byte(&extra, '}');
    if (extra.size > 2)
        member_json(&line->text, "extra", extra.data);
}

static void on_result(struct cell *cell, yyjson_doc *by_mime_type, bool is_main)
{
    struct long_line line = {open_line("result"), .by_mime_type = yyjson_doc_get_root(by_mime_type)};
    member_bool(&line.text, "is_main_result", is_main);
    work_run_if_large(yyjson_doc_get_read_size(by_mime_type), write_formats, &line);
    send_line(cell, &line.text);
}

static void write_exception(void *argument)
{
    struct long_line *line = argument;
    member_bytes(&line->text, "name", buffer_bytes(&line->cell->name));
    member_bytes(&line->text, "value", buffer_bytes(&line->cell->value));
    member_bytes(&line->text, "traceback", buffer_bytes(&line->cell->traceback));
}

static void send_outcome(struct cell *cell)
{
    if (cell->status != MAYFLY_OK) {
        struct long_line line = {open_line("error"), .cell = cell};
        work_run_if_large(cell->name.size + cell->value.size + cell->traceback.size, write_exception, &line);
        send_line(cell, &line.text);
    }
    struct buffer line = open_line("end_of_execution");
    member_string(&line, "status", execution_status_name(cell->status));
    buffer_printf(&line, ",\"cpu_ms\":%.3f,\"wall_ms\":%.3f", cell->usage.cpu_ms, cell->usage.wall_ms);
    member_number(&line, "memory_kib", cell->usage.memory_kib);
    send_line(cell, &line);
}

static bool check_language(yyjson_val *body, struct mayfly_error *error)
{
    const char *language = "python";
    return field_string(body, "language", &language, error) &&
           (strcasecmp(language, "python") == 0 ||
            mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                        "Mayfly does not support the language '%.40s', only python", language));
}

struct order {
    struct request *request;
    yyjson_val *body;
    struct cell *cell;
    bool is_sound;
};

static void read_order(void *argument)
{
    struct order *order = argument;
    struct mayfly_error *error = &order->request->error;
    struct cell *cell = order->cell;
    yyjson_val *body = order->body;
    order->is_sound =
        field_required(body, "code", error) && field_bytes(body, "code", &cell->code, error) &&
        field_string(body, "context_id", &cell->context_id, error) && check_language(body, error) &&
        field_environment(body, "env_vars", &cell->environment, error) &&
        field_number(body, "timeout", 0.001, LIMIT_SECONDS_MAX, &cell->timeout_s, error) &&
        field_number(body, "wall_timeout", 0.001, LIMIT_SECONDS_MAX, &cell->wall_timeout_s, error) &&
        settings_check_limits(
            &(struct mayfly_limits){.timeout_s = cell->timeout_s, .wall_timeout_s = cell->wall_timeout_s},
            error) &&
        caller_read(&order->request->caller, body, error);
}

bool e2b_execute(struct request *request)
{
    struct mayfly_error *error = &request->error;
    SCOPED(cell_free)
    struct cell cell = {.on_accepted = on_accepted,
                        .on_started = on_started,
                        .on_output = on_output,
                        .on_result = on_result,
                        .context = request};
    struct order order = {.request = request, .body = request_large_json(request), .cell = &cell};
    if (order.body)
        work_run_if_large(request_body(request).size, read_order, &order);
    if (!order.is_sound)
        return false;
    if (cell.context_id && json_get(order.body, "language"))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "give \"context_id\" or \"language\", not both");
    if (!cell_run(&cell, request->sandbox, &request->caller, error))
        return false;
    send_outcome(&cell);
    return true;
}

bool e2b_health(struct request *request)
{
    SCOPED(call_end) struct call call = {0};
    return call_begin(&call, request->sandbox, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}

static void write_context(struct buffer *text, const struct context *context)
{
    buffer_append_byte(text, '{');
    member_string(text, "id", context->id);
    member_string(text, "language", "python");
    member_string(text, "cwd", context->directory);
    buffer_append_byte(text, '}');
}

bool e2b_create_context(struct request *request)
{
    const char *directory = NULL;
    char id[SECRET_SIZE];
    yyjson_val *body = request_json(request);
    if (!body || !check_language(body, &request->error) ||
        !field_string(body, "cwd", &directory, &request->error) ||
        !context_create(request->sandbox, directory, id, &request->error))
        return false;
    struct buffer reply = {0};
    write_context(&reply, context_find(request->sandbox, id));
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_list_contexts(struct request *request)
{
    SCOPED(call_end) struct call call = {0};
    if (!call_begin(&call, request->sandbox, &request->error))
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '[');
    const struct context *context;
    TAILQ_FOREACH (context, &request->sandbox->contexts, link) {
        json_write_item(&reply);
        write_context(&reply, context);
    }
    buffer_append_byte(&reply, ']');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_restart_context(struct request *request)
{
    return context_reset(request->sandbox, request->parameter, false, &request->error) &&
           request_reply_string(request, HTTP_OK, "application/json", "null");
}

bool e2b_remove_context(struct request *request)
{
    return context_reset(request->sandbox, request->parameter, true, &request->error) &&
           request_reply_string(request, HTTP_OK, "application/json", "null");
}
