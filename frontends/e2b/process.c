/* The calls of E2B's process.Process service that start commands and terminals, follow them and list them. */
#include "common/fields.h"
#include "frontends/e2b/envd.h"
#include "frontends/e2b/stream.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define BACKLOG_POLL_S 0.01

enum {
    TERMINAL_BACKLOG_BYTES = 256 << 10, /* beyond this, a terminal's programs wait for its client */
    TAG_BYTES_MAX = 1024,
    START_BYTES_MAX = 16 << 20,  /* the longest command that Linux takes, however JSON spells it */
    STRINGS_MAX = (2 << 20) / 9, /* in its 2 MiB, each also takes a NUL and a pointer */
};

static bool end_stream(struct request *request, const struct watch *watch, bool succeeded)
{
    return stream_end(request, watch->started && watch->ended ? mayfly_status_name(watch->status) : NULL,
                      succeeded);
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
    stream_send(watch->context, message);
}

static void on_started(struct watch *watch)
{
    struct buffer message = open_event("start");
    member_number(&message, "pid", watch->pid);
    send_event(watch, &message);
}

static bool is_behind(const struct watch *watch)
{
    return watch->has_terminal && stream_backlog_bytes(watch->context) > TERMINAL_BACKLOG_BYTES;
}

static void on_output(struct watch *watch, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct buffer message = open_event("data");
    member_base64(&message,
                  watch->has_terminal       ? "pty"
                  : stream == MAYFLY_STDOUT ? "stdout"
                                            : "stderr",
                  bytes);
    send_event(watch, &message);
    watch->is_behind = !watch->holds && is_behind(watch);
}

/* Clients know the words of Go, which are the C library's with a small first letter. */
static void describe_signal(struct buffer *status, int signal)
{
    const char *words = strsignal(signal);
    buffer_printf(status, "signal: %c%s", islower(words[1]) ? tolower(words[0]) : words[0], words + 1);
}

static void send_end(struct watch *watch)
{
    SCOPED(buffer_free) struct buffer status = {0};
    if (watch->signal)
        describe_signal(&status, watch->signal);
    else
        buffer_printf(&status, "exit status %d", watch->exit_code);
    if (watch->signal && watch->status == MAYFLY_MEMORY_LIMIT)
        buffer_append_string(&status, " (out of memory)");
    struct buffer message = open_event("end");
    member_number(&message, "exitCode", watch->signal ? -1 : watch->exit_code);
    member_bool(&message, "exited", !watch->signal);
    member_string(&message, "status", status.data);
    if (watch->signal || watch->exit_code)
        member_string(&message, "error", status.data);
    send_event(watch, &message);
}

static bool follow(struct request *request, struct watch *watch)
{
    for (double sign_at_s = stream_keep_alive_at_s(request); !watch->ended;) {
        if (clock_now_s() >= sign_at_s) {
            struct buffer message = open_event("keepalive");
            send_event(watch, &message);
            sign_at_s = stream_keep_alive_at_s(request);
        }
        watch_hold(watch, is_behind(watch));
        if (!watch_wait(watch, watch->holds ? clock_now_s() + BACKLOG_POLL_S : sign_at_s, &request->error))
            return false;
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

bool e2b_read_window(yyjson_val *message, struct mayfly_window *window, struct mayfly_error *error)
{
    yyjson_val *terminal = NULL, *size = NULL;
    uint64_t rows = 0, columns = 0;
    bool read = field_object(message, "pty", &terminal, error) &&
                field_object(terminal, "size", &size, error) &&
                field_count(size, "rows", 0, UINT16_MAX, &rows, error) &&
                field_count(size, "cols", 0, UINT16_MAX, &columns, error);
    *window = (struct mayfly_window){rows, columns};
    return read;
}

static bool start(struct request *request, struct watch *watch)
{
    struct mayfly_error *error = &request->error;
    struct mayfly_bytes frames = request_body(request);
    if (frames.size > START_BYTES_MAX)
        return mayfly_fail(error, SERVE_ERROR_TOO_LARGE, "a request to start a command may be at most %d MiB",
                           START_BYTES_MAX >> 20);
    yyjson_val *body = stream_take_message(request, &frames), *process = NULL;
    const char *program = "";
    struct mayfly_window window;
    if (!body || !field_required(body, "process", error) || !field_object(body, "process", &process, error) ||
        !field_required(process, "cmd", error) || !field_string(process, "cmd", &program, error) ||
        !e2b_read_window(body, &window, error))
        return false;
    if (yyjson_get_len(json_get(process, "args")) + yyjson_get_len(json_get(process, "envs")) > STRINGS_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a command may have at most %d arguments and variables", STRINGS_MAX);

    SCOPED(string_list_free) struct string_list arguments = {0};
    string_list_add(&arguments, program);
    SCOPED(buffer_free) struct buffer user = {0};
    struct command_request command = {.user = e2b_user_name(request, &user),
                                      .input_open = true,
                                      .timeout_s = stream_timeout_s(request),
                                      .terminal = json_get(body, "pty") ? &window : NULL};
    if (!field_strings(process, "args", &arguments, error) ||
        !field_environment(process, "envs", &command.environment, error) ||
        !field_string(process, "cwd", &command.directory, error) ||
        !field_bool(body, "stdin", &command.input_open, error) ||
        !field_string(body, "tag", &command.tag, error) || !caller_read(&request->caller, body, error))
        return false;
    if (command.tag && strlen(command.tag) > TAG_BYTES_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"tag\" may be at most %d bytes", TAG_BYTES_MAX);

    SCOPED(buffer_free) struct buffer description = {0};
    buffer_append_string(&description, "{\"config\":{");
    static const char *const listed[] = {"cmd", "args", "envs", "cwd"};
    for (size_t i = 0; i < sizeof listed / sizeof *listed; i++)
        member_value(&description, listed[i], json_get(process, listed[i]));
    buffer_append_byte(&description, '}');
    member_string(&description, "tag", command.tag);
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

bool e2b_read_command_name(yyjson_val *message, struct command_name *name, struct mayfly_error *error)
{
    yyjson_val *selector = json_get(message, "process");
    uint64_t pid = 0;
    name->tag = NULL;
    bool read = field_string(selector, "tag", &name->tag, error) &&
                (name->tag || field_required(selector, "pid", error)) &&
                field_count(selector, "pid", 0, INT32_MAX, &pid, error);
    name->pid = (int)pid;
    return read;
}

bool e2b_connect_process(struct request *request)
{
    SCOPED(watch_end)
    struct watch watch = {.on_started = on_started, .on_output = on_output, .context = request};
    struct mayfly_bytes frames = request_body(request);
    yyjson_val *body = request_check_small(request) ? stream_take_message(request, &frames) : NULL;
    struct command_name name;
    return end_stream(request, &watch,
                      body && e2b_read_command_name(body, &name, &request->error) &&
                          command_attach(&watch, request->sandbox, name, &request->error) &&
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
