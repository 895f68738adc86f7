/* E2B's process.Process service. As Connect requires, a stream reports a failure in its last frame. */
#include "common/fields.h"
#include "frontends/e2b/e2b.h"
#include "frontends/http/envelope.h"
#include "service/runtime/work.h"
#include "service/sandboxes/command.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define STREAM_TYPE "application/connect+json"

enum {
    KEEP_ALIVE_S = 50,
    TAG_BYTES_MAX = 1024,
};

static void send_frame(struct request *request, uint8_t flags, struct buffer *message)
{
    if (!request->streaming)
        request_stream(request, STREAM_TYPE);
    uint8_t header[ENVELOPE_HEADER_BYTES];
    envelope_header(header, flags, message->size);
    struct buffer frame = {0};
    buffer_append(&frame, header, sizeof header);
    buffer_append(&frame, message->data, message->size);
    buffer_free(message);
    request_send(request, &frame);
}

/* A command that has ended gets its status in a trailer, which Connect's clients accept without knowing it.
 */
static bool end_stream(struct request *request, const struct watch *watch, bool succeeded)
{
    struct buffer message = {0};
    buffer_append_byte(&message, '{');
    if (watch && watch->started && watch->ended)
        buffer_printf(&message, "\"metadata\":{\"mayfly-status\":[\"%s\"]}",
                      mayfly_status_name(watch->status));
    if (!succeeded) {
        json_write_key(&message, "error");
        request_write_error(request, &message);
    }
    buffer_append_byte(&message, '}');
    send_frame(request, ENVELOPE_END_OF_STREAM, &message);
    return true;
}

static yyjson_val *take_message(struct request *request, struct mayfly_bytes *body)
{
    struct mayfly_bytes message;
    const char *problem = envelope_take(body, &message);
    if (!problem)
        return request_parse_json(request, message);
    mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the body is not " STREAM_TYPE ": %s", problem);
    return NULL;
}

static struct buffer open_event(const char *type)
{
    struct buffer message = {0};
    buffer_printf(&message, "{\"event\":{\"%s\":{", type);
    return message;
}

static void send_event(struct watch *watch, struct buffer *message)
{
    buffer_append_string(message, "}}}");
    send_frame(watch->context, 0, message);
}

static void on_started(struct watch *watch)
{
    struct buffer message = open_event("start");
    member_number(&message, "pid", watch->pid);
    send_event(watch, &message);
}

static void on_output(struct watch *watch, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct buffer message = open_event("data");
    member_base64(&message, stream == MAYFLY_STDOUT ? "stdout" : "stderr", bytes);
    send_event(watch, &message);
}

static void send_end(struct watch *watch)
{
    SCOPED(buffer_free) struct buffer status = {0};
    if (watch->signal)
        buffer_printf(&status, "signal: %s%s", strsignal(watch->signal),
                      watch->status == MAYFLY_MEMORY_LIMIT ? " (out of memory)" : "");
    else
        buffer_printf(&status, "exit status %d", watch->exit_code);
    struct buffer message = open_event("end");
    member_number(&message, "exitCode", watch->signal ? -1 : watch->exit_code);
    member_bool(&message, "exited", !watch->signal);
    member_string(&message, "status", status.data);
    if (watch->signal || watch->exit_code)
        member_string(&message, "error", status.data);
    send_event(watch, &message);
}

static double header_number(struct request *request, const char *name)
{
    const char *text = request_header(request, name);
    return text ? (double)strtoull(text, NULL, 10) : 0;
}

static bool follow(struct request *request, struct watch *watch)
{
    double interval_s = header_number(request, "Keepalive-Ping-Interval");
    for (;;) {
        if (!watch_wait(watch, clock_now_s() + (interval_s ? interval_s : KEEP_ALIVE_S), &request->error))
            return false;
        if (watch->ended)
            break;
        struct buffer message = open_event("keepalive");
        send_event(watch, &message);
    }
    if (watch->status == MAYFLY_OUTPUT_LIMIT)
        return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE,
                           "the command passed its limit of %" PRIu64 " bytes of output, and was killed",
                           request->sandbox->limits.max_output_bytes);
    if (watch->status == MAYFLY_TIMEOUT)
        return mayfly_fail(&request->error, SERVE_ERROR_TOO_SLOW,
                           "the command passed its timeout, and was killed");
    send_end(watch);
    return true;
}

static bool start(struct request *request, struct watch *watch)
{
    struct mayfly_error *error = &request->error;
    struct mayfly_bytes frames = request_body(request);
    yyjson_val *body = request_check_small(request) ? take_message(request, &frames) : NULL, *process = NULL;
    const char *program = "", *tag = NULL;
    if (!body || !field_required(body, "process", error) || !field_object(body, "process", &process, error) ||
        !field_required(process, "cmd", error) || !field_string(process, "cmd", &program, error))
        return false;
    if (json_get(body, "pty"))
        return mayfly_fail(error, SERVE_ERROR_UNSUPPORTED, "Mayfly does not support commands on a terminal");

    SCOPED(string_list_free) struct string_list arguments = {0};
    string_list_add(&arguments, program);
    struct command_request command = {.input_open = true,
                                      .timeout_s = header_number(request, "Connect-Timeout-Ms") / 1000};
    if (!field_strings(process, "args", &arguments, error) ||
        !field_environment(process, "envs", &command.environment, error) ||
        !field_string(process, "cwd", &command.directory, error) ||
        !field_bool(body, "stdin", &command.input_open, error) || !field_string(body, "tag", &tag, error) ||
        !e2b_read_user(request, &command.as_root) || !caller_read(&request->caller, body, error))
        return false;
    if (tag && strlen(tag) > TAG_BYTES_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"tag\" may be at most %d bytes", TAG_BYTES_MAX);

    SCOPED(buffer_free) struct buffer description = {0};
    buffer_append_string(&description, "{\"config\":{");
    static const char *const listed[] = {"cmd", "args", "envs", "cwd"};
    for (size_t i = 0; i < sizeof listed / sizeof *listed; i++)
        member_value(&description, listed[i], json_get(process, listed[i]));
    buffer_append_byte(&description, '}');
    member_string(&description, "tag", tag);
    buffer_append_byte(&description, '}');
    command.arguments = arguments;
    command.description = description.data;
    return command_start(watch, request->sandbox, &command, &request->caller, error);
}

bool e2b_start_process(struct request *request)
{
    SCOPED(watch_end)
    struct watch watch = {.on_started = on_started, .on_output = on_output, .context = request};
    return end_stream(request, &watch, start(request, &watch) && follow(request, &watch));
}

static bool read_pid(yyjson_val *message, int *pid, struct mayfly_error *error)
{
    yyjson_val *selector = json_get(message, "process");
    uint64_t number = 0;
    bool read =
        field_required(selector, "pid", error) && field_count(selector, "pid", 0, INT32_MAX, &number, error);
    *pid = (int)number;
    return read;
}

bool e2b_connect_process(struct request *request)
{
    SCOPED(watch_end)
    struct watch watch = {.on_started = on_started, .on_output = on_output, .context = request};
    struct mayfly_bytes frames = request_body(request);
    yyjson_val *body = take_message(request, &frames);
    int pid;
    return end_stream(request, &watch,
                      body && read_pid(body, &pid, &request->error) &&
                          command_attach(&watch, request->sandbox, pid, &request->error) &&
                          follow(request, &watch));
}

bool e2b_list_processes(struct request *request)
{
    SCOPED(call_end) struct call call = {0};
    if (!call_begin(&call, request->sandbox, &request->error))
        return false;
    struct buffer reply = {0};
    buffer_append_string(&reply, "{\"processes\":[");
    const struct command *command;
    TAILQ_FOREACH (command, &request->sandbox->commands, link) {
        if (!command->pid)
            continue;
        json_write_item(&reply);
        buffer_append(&reply, command->description,
                      strlen(command->description) - 1); /* all but its last brace */
        member_number(&reply, "pid", command->pid);
        buffer_append_byte(&reply, '}');
    }
    buffer_append_string(&reply, "]}");
    return request_reply_json(request, HTTP_OK, &reply);
}

struct decoding {
    struct mayfly_bytes encoded;
    struct buffer *bytes;
    bool is_base64;
};

static void decode(void *argument)
{
    struct decoding *decoding = argument;
    decoding->is_base64 = base64_decode(decoding->bytes, decoding->encoded);
}

static bool write_input(struct request *request, int pid, yyjson_val *message)
{
    yyjson_val *input = json_get(message, "input");
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct decoding decoding = {.bytes = &bytes};
    if (!e2b_refuse_member(input, "pty", &request->error) ||
        !field_bytes(input, "stdin", &decoding.encoded, &request->error))
        return false;
    work_run_if_large(decoding.encoded.size, decode, &decoding);
    if (!decoding.is_base64)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "\"stdin\" must be base64");
    return command_write_input(request->sandbox, pid, buffer_bytes(&bytes), false, &request->error);
}

static bool reply_done(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "application/json", "{}");
}

bool e2b_send_input(struct request *request)
{
    yyjson_val *body = request_large_json(request);
    int pid;
    return body && read_pid(body, &pid, &request->error) && write_input(request, pid, body) &&
           reply_done(request);
}

bool e2b_stream_input(struct request *request)
{
    int pid = 0;
    for (struct mayfly_bytes frames = request_body(request); frames.size; fiber_give_way()) {
        yyjson_val *message = take_message(request, &frames);
        yyjson_val *start = json_get(message, "start"), *data = json_get(message, "data");
        if (!message || (start && !read_pid(start, &pid, &request->error)) ||
            (data && !write_input(request, pid, data)))
            return end_stream(request, NULL, false);
    }
    struct buffer reply = {0};
    buffer_append_string(&reply, "{}");
    send_frame(request, 0, &reply);
    return end_stream(request, NULL, true);
}

bool e2b_close_input(struct request *request)
{
    yyjson_val *body = request_json(request);
    int pid;
    return body && read_pid(body, &pid, &request->error) &&
           command_write_input(request->sandbox, pid, (struct mayfly_bytes){0}, true, &request->error) &&
           reply_done(request);
}

bool e2b_send_signal(struct request *request)
{
    yyjson_val *body = request_json(request), *name = json_get(body, "signal");
    int pid;
    if (!body || !read_pid(body, &pid, &request->error))
        return false;
    int signal = yyjson_equals_str(name, "SIGNAL_SIGKILL")   ? SIGKILL
                 : yyjson_equals_str(name, "SIGNAL_SIGTERM") ? SIGTERM
                                                             : 0;
    if (!signal)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "\"signal\" must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
    return command_signal(request->sandbox, pid, signal, &request->error) && reply_done(request);
}
