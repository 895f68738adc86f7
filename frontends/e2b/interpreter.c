/*
 * E2B's code interpreter: cells. A cell's answer is a stream of JSON lines, in ASCII because the
 * clients split lines and reads carelessly.
 *
 * E2B's clients never send their timeout, but close the connection when it passes. So their cells run for as
 * long as they wait.
 */
#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/e2b/e2b.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/call.h"
#include "service/sandboxes/cell.h"

#include <event2/event.h>
#include <string.h>

#define KEEP_ALIVE_S 5

static const struct format {
    const char *mime_type, *name;
} formats[] = {
    {"text/plain", "text"},
    {"text/html", "html"},
    {"text/markdown", "markdown"},
    {"image/svg+xml", "svg"},
    {"image/png", "png"},
    {"image/jpeg", "jpeg"},
    {"application/pdf", "pdf"},
    {"text/latex", "latex"},
    {"application/json", "json"},
    {"application/javascript", "javascript"},
    {"application/vnd.mayfly.data+json", "data"},
    {"application/vnd.mayfly.chart+json", "chart"},
};

struct answer {
    struct request *request;
    bool has_exact_text;
    struct event *keep_alive; /* or NULL */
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
    request_send(((struct answer *)cell->context)->request, line);
}

static void send_keep_alive(evutil_socket_t none, short what, void *cell)
{
    (void)none, (void)what;
    struct buffer line = open_line("keepalive");
    send_line(cell, &line);
}

/*
 * Node's fetch gives up after 300 s of silence. But the timeout of older Python clients counts only silence,
 * and keep-alives would defeat it.
 */
static void on_accepted(struct cell *cell)
{
    struct answer *answer = cell->context;
    request_stream(answer->request, "application/x-ndjson");
    const char *agent = request_header(answer->request, "User-Agent");
    if (agent && !strcasestr(agent, "python") &&
        (answer->keep_alive = event_new(fiber_loop(), -1, EV_PERSIST, send_keep_alive, cell)))
        fiber_set_timer(answer->keep_alive, KEEP_ALIVE_S);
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
    const struct answer *answer = line->cell->context;
    SCOPED(buffer_free) struct buffer extra = {0};
    buffer_append_byte(&extra, '{');
    size_t index, count;
    yyjson_val *mime_type, *value;
    yyjson_obj_foreach (line->by_mime_type, index, count, mime_type, value) {
        const char *name = format_name(mime_type);
        if (name && strcmp(name, "text") == 0 && !answer->has_exact_text) {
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
    struct long_line line = {open_line("result"), cell, yyjson_doc_get_root(by_mime_type)};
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

struct order {
    struct answer *answer;
    yyjson_val *body;
    struct cell *cell;
    const char *language;
    bool is_sound;
};

static void read_order(void *argument)
{
    struct order *order = argument;
    struct mayfly_error *error = &order->answer->request->error;
    struct cell *cell = order->cell;
    yyjson_val *body = order->body;
    order->is_sound =
        field_required(body, "code", error) && field_bytes(body, "code", &cell->code, error) &&
        field_string(body, "context_id", &cell->context_id, error) &&
        field_string(body, "language", &order->language, error) &&
        (!order->language || (order->language = context_language(order->language, error))) &&
        field_bool(body, "exact_text", &order->answer->has_exact_text, error) &&
        field_environment(body, "env_vars", &cell->environment, error) &&
        field_number(body, "timeout", 0.001, LIMIT_SECONDS_MAX, &cell->timeout_s, error) &&
        field_number(body, "wall_timeout", 0.001, LIMIT_SECONDS_MAX, &cell->wall_timeout_s, error) &&
        settings_check_limits(
            &(struct mayfly_limits){.timeout_s = cell->timeout_s, .wall_timeout_s = cell->wall_timeout_s},
            error) &&
        caller_read(&order->answer->request->caller, body, error);
}

bool e2b_execute(struct request *request)
{
    struct mayfly_error *error = &request->error;
    /* Mayfly's own package states its limits, and reads why a sandbox stopped. */
    bool is_e2b_client = e2b_is_from_its_client(request);
    struct answer answer = {.request = request};
    SCOPED(cell_free)
    struct cell cell = {.is_patient = is_e2b_client,
                        .wants_structure = true,
                        .on_accepted = on_accepted,
                        .on_started = on_started,
                        .on_output = on_output,
                        .on_result = on_result,
                        .context = &answer};
    struct order order = {.answer = &answer, .body = request_large_json(request), .cell = &cell};
    if (order.body)
        work_run_if_large(request_body(request).size, read_order, &order);
    if (!order.is_sound)
        return false;
    if (cell.context_id && order.language)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "give \"context_id\" or \"language\", not both");
    if (order.language &&
        !(cell.context_id = context_default(request->sandbox, order.language, &request->caller, error)))
        return false;
    bool has_run = cell_run(&cell, request->sandbox, &request->caller, error);
    if (answer.keep_alive)
        event_free(answer.keep_alive);
    if (!has_run)
        return false;
    /* E2B's clients learn that a sandbox was killed from a broken stream. */
    if (is_e2b_client && cell.status != MAYFLY_OK && request->sandbox->state == SANDBOX_GONE)
        request_break(request);
    else
        send_outcome(&cell);
    return true;
}

bool e2b_health(struct request *request)
{
    SCOPED(call_end) struct call call = {0};
    return call_begin(&call, request->sandbox, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}
