/*
 * SandboxFusion's POST /run_code. verl waits compile_timeout + run_timeout + 10 seconds for the answer, and
 * scores a later one, or any refusal but a 504, as a failed test. So every call is answered before then.
 */
#include "frontends/fusion/fusion.h"

#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/fusion/launch.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <string.h>

enum {
    DEFAULT_TIMEOUT_S = 10,
    GRACE_S = 8 /* of verl's 10, leaving time for the answer to travel */
};

/* One request. Reading it, writing its reply and freeing it are done on a thread if there is much to do. */
struct order {
    struct request *request;
    yyjson_val *body;
    bool is_sound;
    struct job job;
    struct job_files files;
    struct string_list fetch_files;
    struct launch launch;
    struct buffer reply;
};

bool fusion_read_memory(yyjson_val *body, struct asked_limits *asked, struct mayfly_error *error)
{
    double memory_mib = -1;
    if (!field_number(body, "memory_limit_MB", INT32_MIN, INT32_MAX, &memory_mib, error) ||
        !settings_read_limits(NULL, asked, error))
        return false;
    if (memory_mib > 0)
        asked->limits.memory_mib = fmax(memory_mib, LIMIT_MEMORY_MIB_MIN);
    return true;
}

static bool read_limits(yyjson_val *body, struct job *job, struct mayfly_error *error)
{
    double run_s = DEFAULT_TIMEOUT_S < settings.max_timeout_s ? DEFAULT_TIMEOUT_S : settings.max_timeout_s;
    double compile_s = DEFAULT_TIMEOUT_S;
    if (!field_number(body, "run_timeout", 0.001, LIMIT_SECONDS_MAX, &run_s, error) ||
        !field_number(body, "compile_timeout", 0, LIMIT_SECONDS_MAX, &compile_s, error) ||
        !fusion_read_memory(body, &job->asked, error))
        return false;
    struct mayfly_limits *limits = &job->asked.limits;
    limits->timeout_s = limits->wall_timeout_s = run_s;
    job->source.limits.timeout_s = job->source.limits.wall_timeout_s =
        fmin(fmax(compile_s, 0.001), settings.max_timeout_s);

    /*
     * SandboxFusion's limit is on wall time. Here waiting for a core is free until the answer is due; a
     * program that by then has been running for its whole limit, and has had half of that in CPU, has timed
     * out.
     */
    job->finish_by_s = job->start_by_s = clock_now_s() + compile_s + run_s + GRACE_S;
    job->overdue_timeout_s = run_s / 2;
    return settings_check_limits(limits, error);
}

static void write_command_result(struct buffer *reply, const char *key, const struct mayfly_result *result,
                                 bool timed_out)
{
    int signal = mayfly_result_signal(result);
    member_json(reply, key, "{");
    member_string(reply, "status", timed_out ? "TimeLimitExceeded" : "Finished");
    member_number(reply, "execution_time", result->usage.wall_ms / 1000);
    member_number(reply, "cpu_time", result->usage.cpu_ms / 1000);
    if (timed_out)
        member_json(reply, "return_code", "null");
    else
        member_number(reply, "return_code",
                      signal && result->status != MAYFLY_MEMORY_LIMIT ? -signal : result->exit_code);
    member_bytes(reply, "stdout", result->output);
    member_bytes(reply, "stderr", result->error_output);
    buffer_append_byte(reply, '}');
}

static void write_result(void *argument)
{
    struct order *order = argument;
    const struct mayfly_result *result = &order->job.result;
    const struct program *built = &order->job.built;
    struct buffer *reply = &order->reply;
    bool has_run = program_is_ready(built),
         tells_compiler = built->was_compiled && !order->launch.hides_compiler;
    enum mayfly_status status = has_run ? result->status : built->compilation.status;
    bool plain = status == MAYFLY_OK || status == MAYFLY_ERROR;
    buffer_append_byte(reply, '{');
    member_string(reply, "status", status == MAYFLY_OK ? "Success" : "Failed");
    member_string(reply, "message",
                  plain     ? ""
                  : has_run ? mayfly_status_name(status)
                            : program_why_not_ready(built));
    if (tells_compiler)
        write_command_result(reply, "compile_result", &built->compilation,
                             built->compilation.status == MAYFLY_TIMEOUT);
    else
        member_json(reply, "compile_result", "null");
    if (has_run || !tells_compiler)
        write_command_result(reply, "run_result", result, status == MAYFLY_TIMEOUT);
    else
        member_json(reply, "run_result", "null");
    member_json(reply, "executor_pod_name", "null");
    job_files_write(reply, result);
    buffer_append_byte(reply, '}');
}

static bool run_and_reply(struct order *order)
{
    struct request *request = order->request;
    struct mayfly_result *result = &order->job.result;
    request->reply_by_s = order->job.finish_by_s;
    if (!job_run(&order->job, &request->caller, &request->error))
        return false;
    if (result->status != MAYFLY_INTERNAL_ERROR)
        return request_write_result(request, result, write_result, order) &&
               request_reply_json(request, HTTP_OK, &order->reply);
    /* A fault of the host's says nothing of the code. As an error, it has verl try again. */
    mayfly_fail(&request->error, MAYFLY_ERROR_INTERNAL, "%s", result->detail);
    mayfly_result_free(result);
    return false;
}

static void read_order(void *argument)
{
    struct order *order = argument;
    struct mayfly_error *error = &order->request->error;
    struct job *job = &order->job;
    struct job_files *files = &order->files;
    yyjson_val *body = order->body;
    const char *language = "";
    if (!field_required(body, "language", error) || !field_string(body, "language", &language, error) ||
        !field_required(body, "code", error) || !field_bytes(body, "code", &job->code, error) ||
        !field_bytes(body, "stdin", &job->spec.input, error) || !job_files_read(files, body, error) ||
        !field_strings(body, "fetch_files", &order->fetch_files, error) || !read_limits(body, job, error) ||
        !caller_read(&order->request->caller, body, error))
        return;

    job->spec.fetch_files = order->fetch_files.items;
    order->is_sound = launch_prepare(&order->launch, language, job, files, error);
}

static void free_order(void *argument)
{
    struct order *order = argument;
    job_files_free(&order->files);
    job_free(&order->job);
    launch_free(&order->launch);
    string_list_free(&order->fetch_files);
}

bool fusion_run(struct request *request)
{
    struct order order = {.request = request, .body = request_large_json(request)};
    if (!order.body)
        return false;
    work_run_if_large(request_body(request).size, read_order, &order);
    bool answered = order.is_sound && run_and_reply(&order);
    work_run_if_large(request_body(request).size, free_order, &order);
    return answered;
}

bool fusion_refuse_data_sets(struct request *request)
{
    return mayfly_fail(
        &request->error, SERVE_ERROR_UNSUPPORTED,
        "Mayfly does not serve SandboxFusion's data sets, so it has no %.100s. Send the samples with "
        "their tests to /v1/grade, or run them with /run_code",
        request->path);
}

bool fusion_ping(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "application/json", "\"pong\"");
}

/* verl tries again after a 504, and scores any other refusal as a failed test. */
int fusion_write_error(struct buffer *body, const struct mayfly_error *error)
{
    int status = errors_write_plain(body, error);
    return status >= HTTP_INTERNAL || error->kind == SERVE_ERROR_CANCELLED ? 504 : status;
}
