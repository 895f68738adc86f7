/* POST /v1/run and /v1/exec: one job in a clean VM, answered whole or as server-sent events. */
#include "common/fields.h"
#include "common/result.h"
#include "frontends/api/api.h"
#include "service/accounting/admission.h"
#include "service/jobs/job.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <string.h>

#define EVENT_STREAM "text/event-stream"

/* One request. Reading it, writing its reply and freeing it are done on a thread if there is much to do. */
struct order {
    struct request *request;
    yyjson_val *body;
    bool is_command, is_sound, base64_only;
    struct job job;
    struct string_list arguments, fetch_files, environment, compiler_flags;
    struct job_files files;
    struct buffer input, reply;
};

static void open_event(struct buffer *event, const char *name)
{
    buffer_printf(event, "event: %s\ndata: ", name);
}

/* The stream starts only with its first event, so a call that is refused can still get an HTTP error. */
static void send_event(struct request *request, struct buffer *event)
{
    if (!request->streaming)
        request_stream(request, EVENT_STREAM);
    buffer_append_string(event, "\n\n");
    request_send(request, event);
}

struct output {
    struct mayfly_bytes bytes;
    unsigned flags;
    struct buffer event;
};

static void write_output(void *argument)
{
    struct output *output = argument;
    buffer_append_byte(&output->event, '{');
    result_write_output(&output->event, "text", "base64", output->bytes, output->flags);
    buffer_append_byte(&output->event, '}');
}

static unsigned flags_of(const struct order *order)
{
    return (order->job.on_output ? JSON_ASCII : 0) | (order->base64_only ? RESULT_BASE64_ONLY : 0);
}

static void on_output(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct order *order = context;
    struct output output = {.bytes = bytes, .flags = flags_of(order)};
    open_event(&output.event, stream == MAYFLY_STDOUT ? "stdout" : "stderr");
    work_run_if_large(bytes.size, write_output, &output);
    send_event(order->request, &output.event);
    fiber_give_way();
}

static bool read_input(yyjson_val *body, struct buffer *decoded, struct mayfly_bytes *input,
                       struct mayfly_error *error)
{
    struct mayfly_bytes encoded = {0};
    if (!field_bytes(body, "stdin", input, error) || !field_bytes(body, "stdin_base64", &encoded, error))
        return false;
    if (!encoded.size)
        return true;
    if (input->size || !base64_decode(decoded, encoded))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "\"stdin_base64\" must be base64, and comes in place of \"stdin\"");
    *input = buffer_bytes(decoded);
    return true;
}

static void write_result(void *argument)
{
    struct order *order = argument;
    const struct job *job = &order->job;
    if (job->on_output)
        open_event(&order->reply, "result");
    buffer_append_byte(&order->reply, '{');
    result_write_members(&order->reply, &job->result, flags_of(order));
    if (job->spec.fetch_files)
        job_files_write(&order->reply, &job->result);
    buffer_append_byte(&order->reply, '}');
}

static void run_and_reply(struct order *order)
{
    struct request *request = order->request;
    struct job *job = &order->job;
    const char *accept = request_header(request, "Accept");
    if (accept && strcasestr(accept, EVENT_STREAM)) {
        job->on_output = on_output;
        job->context = order;
    }
    if (job_run(job, &request->caller, &request->error) &&
        request_write_result(request, &job->result, write_result, order)) {
        if (job->on_output)
            send_event(request, &order->reply);
        else
            request_reply_json(request, HTTP_OK, &order->reply);
    } else if (request->streaming) {
        open_event(&order->reply, "error");
        request_write_error(request, &order->reply);
        send_event(request, &order->reply);
    }
}

static bool read_code(yyjson_val *body, struct job *job, struct string_list *words,
                      struct mayfly_error *error)
{
    if (!field_required(body, "code", error) || !field_bytes(body, "code", &job->code, error) ||
        !field_string(body, "filename", &job->spec.filename, error) ||
        !field_strings(body, "args", words, error))
        return false;
    job->spec.code = job->code;
    job->spec.arguments = words->items;
    return true;
}

static bool read_command(yyjson_val *body, struct job *job, struct string_list *words,
                         struct mayfly_error *error)
{
    if (!field_strings(body, "command", words, error) ||
        !field_string(body, "user", &job->program.user, error) ||
        !field_string(body, "cwd", &job->program.directory, error))
        return false;
    if (json_get(body, "command") && !words->count)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"command\" must list a program and its arguments");
    if (json_get(body, "code") || json_get(body, "args") || json_get(body, "filename"))
        return mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "\"code\", \"args\" and \"filename\" are for /v1/run: \"command\" lists the arguments too");
    job->is_command = true;
    if (!words->count)
        return true;
    job->program.name = words->items[0];
    job->spec.arguments = words->items + 1;
    job->code =
        bytes_of_string(words->items[words->count - 1]); /* as the audit log has a sandbox's command */
    return true;
}

static bool read_language(struct order *order, struct mayfly_error *error)
{
    struct job *job = &order->job;
    const char *name = NULL;
    if (!field_string(order->body, "language", &name, error) ||
        !field_strings(order->body, "compiler_flags", &order->compiler_flags, error) ||
        !field_seconds(order->body, "compile_timeout", &job->source.limits.timeout_s, error))
        return false;
    job->source.flags = order->compiler_flags.items;
    return job_set_language(job, name, error) &&
           (!order->compiler_flags.count || language_get(&job->language, "compile") ||
            mayfly_fail(error, MAYFLY_ERROR_INVALID,
                        "\"compiler_flags\" is for a language that is compiled"));
}

/* A request's files have no mode, so the one that is the command's program is made executable. */
static void allow_running(struct job_files *files, const char *program)
{
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->files[i].path;
        if (strcmp(program, path) == 0 || (strncmp(program, "./", 2) == 0 && strcmp(program + 2, path) == 0))
            files->files[i].mode = 0755;
    }
}

/* Python writes a byte that is not UTF-8 as a lone surrogate, which would reach the guest as three others. */
static bool check_text(const struct string_list *strings, struct mayfly_error *error)
{
    for (size_t i = 0; i < strings->count; i++)
        if (!utf8_is_valid(bytes_of_string(strings->items[i])))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "an argument or a variable holds a lone surrogate");
    return true;
}

static void read_order(void *argument)
{
    struct order *order = argument;
    struct mayfly_error *error = &order->request->error;
    struct job *job = &order->job;
    yyjson_val *body = order->body, *variables = NULL;
    if (!(order->is_command ? read_command : read_code)(body, job, &order->arguments, error) ||
        !read_input(body, &order->input, &job->spec.input, error) ||
        !field_environment(body, "env", &variables, error) || !job_files_read(&order->files, body, error) ||
        !field_strings(body, "fetch_files", &order->fetch_files, error) ||
        !field_bool(body, "base64_only", &order->base64_only, error) ||
        !settings_read_limits(body, &job->asked, error) ||
        !caller_read(&order->request->caller, body, error) ||
        (!order->is_command && !read_language(order, error)))
        return;

    if (job->program.name)
        allow_running(&order->files, job->program.name);
    environment_add(&order->environment, variables);
    job->spec.environment = order->environment.items;
    job->spec.files = order->files.files;
    job->spec.file_count = order->files.count;
    job->spec.fetch_files = order->fetch_files.items;
    order->is_sound = check_text(&order->arguments, error) && check_text(&order->environment, error);
}

static void free_order(void *argument)
{
    struct order *order = argument;
    string_list_free(&order->arguments);
    string_list_free(&order->fetch_files);
    string_list_free_all(&order->environment);
    string_list_free(&order->compiler_flags);
    job_files_free(&order->files);
    job_free(&order->job);
    buffer_free(&order->input);
}

static bool serve_job(struct request *request, bool is_command)
{
    struct order order = {
        .request = request,
        .body = request_large_json(request),
        .is_command = is_command,
        .job = {.start_by_s = clock_now_s() + ADMISSION_WAIT_S, .finish_by_s = FIBER_NEVER}};
    if (!order.body)
        return false;
    work_run_if_large(request_body(request).size, read_order, &order);
    if (order.is_sound)
        run_and_reply(&order);
    work_run_if_large(request_body(request).size, free_order, &order);
    return request->replied || request->streaming;
}

bool api_run(struct request *request)
{
    return serve_job(request, false);
}

bool api_exec(struct request *request)
{
    return serve_job(request, true);
}
