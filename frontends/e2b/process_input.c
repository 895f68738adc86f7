/* The calls of process.Process that act on a running command: its input, its terminal's size, and signals. */
#include "common/fields.h"
#include "frontends/e2b/envd.h"
#include "frontends/e2b/stream.h"
#include "service/runtime/work.h"
#include "service/sandboxes/command.h"

#include <signal.h>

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

static bool write_input(struct request *request, struct command_name name, yyjson_val *message)
{
    yyjson_val *input = json_get(message, "input");
    bool is_typed = json_get(input, "pty");
    const char *key = is_typed ? "pty" : "stdin";
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct decoding decoding = {.bytes = &bytes};
    if (!field_bytes(input, key, &decoding.encoded, &request->error))
        return false;
    work_run_if_large(decoding.encoded.size, decode, &decoding);
    if (!decoding.is_base64)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "\"%s\" must be base64", key);
    return command_write_input(request->sandbox, name, is_typed ? INPUT_KEYS : INPUT_STDIN,
                               buffer_bytes(&bytes), &request->error);
}

bool e2b_send_input(struct request *request)
{
    yyjson_val *body = request_large_json(request);
    struct command_name name;
    return body && e2b_read_command_name(body, &name, &request->error) && write_input(request, name, body) &&
           e2b_reply_done(request);
}

/* A tag lasts only as long as its message, so the stream goes on by the command's pid. */
static bool take_streamed_message(struct request *request, yyjson_val *message, int *pid)
{
    yyjson_val *start = json_get(message, "start"), *data = json_get(message, "data");
    struct command_name name;
    if (start)
        return e2b_read_command_name(start, &name, &request->error) &&
               command_find_pid(request->sandbox, name, pid, &request->error);
    if (data && !*pid)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "\"start\" must come before \"data\"");
    return !data || write_input(request, (struct command_name){.pid = *pid}, data);
}

bool e2b_stream_input(struct request *request)
{
    SCOPED(stream_reader_end) struct stream_reader reader = {0};
    int pid = 0;
    for (yyjson_val *message;; fiber_give_way()) {
        if (!stream_await_message(request, &reader, &message) ||
            (message && !take_streamed_message(request, message, &pid)))
            return stream_end(request, NULL, false);
        if (!message)
            break;
    }
    struct buffer reply = {0};
    buffer_append_string(&reply, "{}");
    stream_send(request, &reply);
    return stream_end(request, NULL, true);
}

bool e2b_close_input(struct request *request)
{
    yyjson_val *body = request_json(request);
    struct command_name name;
    return body && e2b_read_command_name(body, &name, &request->error) &&
           command_write_input(request->sandbox, name, INPUT_END, (struct mayfly_bytes){0},
                               &request->error) &&
           e2b_reply_done(request);
}

bool e2b_update_process(struct request *request)
{
    struct mayfly_error *error = &request->error;
    yyjson_val *body = request_json(request);
    struct command_name name;
    struct mayfly_window window;
    int pid;
    if (!body || !e2b_read_command_name(body, &name, error) || !e2b_read_window(body, &window, error))
        return false;
    return (json_get(body, "pty") ? command_resize(request->sandbox, name, window, error)
                                  : command_find_pid(request->sandbox, name, &pid, error)) &&
           e2b_reply_done(request);
}

bool e2b_send_signal(struct request *request)
{
    yyjson_val *body = request_json(request), *word = json_get(body, "signal");
    struct command_name name;
    if (!body || !e2b_read_command_name(body, &name, &request->error))
        return false;
    int signal = yyjson_equals_str(word, "SIGNAL_SIGKILL")   ? SIGKILL
                 : yyjson_equals_str(word, "SIGNAL_SIGTERM") ? SIGTERM
                                                             : 0;
    if (!signal)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "\"signal\" must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
    return command_signal(request->sandbox, name, signal, &request->error) && e2b_reply_done(request);
}
