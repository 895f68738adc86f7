/* POST /v1/run and /v1/exec: one job in a clean VM, answered whole or as server-sent events. */
#include "common/fields.h"
#include "common/result.h"
#include "frontends/api/api.h"
#include "service/accounting/admission.h"
#include "service/jobs/job.h"
#include "service/runtime/fiber.h"

#include <string.h>

#define EVENT_STREAM "text/event-stream"

/* The stream starts only with its first event, so a call that is refused can still get an HTTP error. */
static void send_event(struct request *request, const char *name, struct buffer *data)
{
    if (!request->streaming)
        request_stream(request, EVENT_STREAM);
    struct buffer event = {0};
    buffer_printf(&event, "event: %s\ndata: %s\n\n", name, data->data);
    buffer_free(data);
    request_send(request, &event);
}

static void on_output(void *request, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct buffer data = {0};
    buffer_append_string(&data, "{\"text\":");
    if (!json_write_string(&data, bytes, JSON_ASCII))
        member_base64(&data, "base64", bytes);
    buffer_append_byte(&data, '}');
    send_event(request, stream == MAYFLY_STDOUT ? "stdout" : "stderr", &data);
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

static bool run_and_reply(struct request *request, struct job *job)
{
    const char *accept = request_header(request, "Accept");
    if (accept && strcasestr(accept, EVENT_STREAM)) {
        job->on_output = on_output;
        job->context = request;
    }
    struct buffer reply = {0};
    if (!job_run(job, &request->caller, &request->error)) {
        if (request->streaming) {
            request_write_error(request, &reply);
            send_event(request, "error", &reply);
        }
        return false;
    }
    buffer_append_byte(&reply, '{');
    result_write_members(&reply, &job->result, job->on_output ? JSON_ASCII : 0);
    if (job->spec.fetch_files)
        job_files_write(&reply, &job->result);
    buffer_append_byte(&reply, '}');
    mayfly_result_free(&job->result);
    if (!job->on_output)
        return request_reply_json(request, HTTP_OK, &reply);
    send_event(request, "result", &reply);
    return true;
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
    if (!words->count)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"command\" must list a program and its arguments");
    if (json_get(body, "code") || json_get(body, "args") || json_get(body, "filename"))
        return mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "\"code\", \"args\" and \"filename\" are for /v1/run: \"command\" lists the arguments too");
    job->program.name = words->items[0];
    job->spec.arguments = words->items + 1;
    job->code =
        bytes_of_string(words->items[words->count - 1]); /* as the audit log has a sandbox's command */
    return true;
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

static bool serve_job(struct request *request, bool is_command)
{
    struct mayfly_error *error = &request->error;
    struct job job = {.start_by_s = clock_now_s() + ADMISSION_WAIT_S, .finish_by_s = FIBER_NEVER};
    SCOPED(string_list_free) struct string_list arguments = {0};
    SCOPED(string_list_free) struct string_list fetch_files = {0};
    SCOPED(string_list_free_all) struct string_list environment = {0};
    SCOPED(job_files_free) struct job_files files = {0};
    SCOPED(buffer_free) struct buffer input = {0};
    yyjson_val *body = request_json(request), *variables = NULL;
    if (!body || !(is_command ? read_command : read_code)(body, &job, &arguments, error) ||
        !read_input(body, &input, &job.spec.input, error) ||
        !field_environment(body, "env", &variables, error) || !job_files_read(&files, body, error) ||
        !field_strings(body, "fetch_files", &fetch_files, error) ||
        !settings_read_limits(body, &job.asked, error) || !caller_read(&request->caller, body, error))
        return false;

    if (is_command)
        allow_running(&files, job.program.name);
    environment_add(&environment, variables);
    if (!check_text(&arguments, error) || !check_text(&environment, error))
        return false;
    job.spec.environment = environment.items;
    job.spec.files = files.files;
    job.spec.file_count = files.count;
    job.spec.fetch_files = fetch_files.items;
    return run_and_reply(request, &job);
}

bool api_run(struct request *request)
{
    return serve_job(request, false);
}

bool api_exec(struct request *request)
{
    return serve_job(request, true);
}
