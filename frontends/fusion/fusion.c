/*
 * SandboxFusion's POST /run_code. verl waits compile_timeout + run_timeout + 10 seconds for the answer, and
 * scores a later one, or any refusal but a 504, as a failed test. So every call is answered before then.
 */
#include "frontends/fusion/fusion.h"

#include "common/embed.h"
#include "common/fields.h"
#include "common/job_limits.h"
#include "service/jobs/job.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <string.h>

EMBED_TEXT(fusion_launcher, "frontends/fusion/launcher.py");

enum {
    DEFAULT_TIMEOUT_S = 10,
    GRACE_S = 8 /* of verl's 10, leaving time for the answer to travel */
};

static const struct launch {
    const char *name;
    const char *script; /* not a name that a caller's own files are likely to have */
    bool launched;
    bool needs_packages;
} languages[] = {
    {"python", "tmp_main.py", false, false},
    {"pytest", "tmp_test.py", true, true},
    {"bash", "tmp_main.sh", true, false},
};

/* One request. Reading it, writing its reply and freeing it are done on a thread if there is much to do. */
struct order {
    struct request *request;
    yyjson_val *body;
    bool is_sound;
    struct job job;
    struct job_files files;
    struct string_list fetch_files;
    const char *arguments[3];
    struct buffer reply;
};

static const struct launch *read_language(yyjson_val *body, struct mayfly_error *error)
{
    const char *name = "";
    if (!field_required(body, "language", error) || !field_string(body, "language", &name, error))
        return NULL;
    for (size_t i = 0; i < sizeof languages / sizeof *languages; i++)
        if (strcmp(name, languages[i].name) == 0)
            return &languages[i];
    mayfly_fail(error, MAYFLY_ERROR_INVALID,
                "the language '%.40s' is not supported: only python, pytest and bash are", name);
    return NULL;
}

static bool read_limits(yyjson_val *body, struct job *job, struct mayfly_error *error)
{
    double run_s = DEFAULT_TIMEOUT_S < settings.max_timeout_s ? DEFAULT_TIMEOUT_S : settings.max_timeout_s;
    double compile_s = DEFAULT_TIMEOUT_S, memory_mib = -1;
    if (!field_number(body, "run_timeout", 0.001, LIMIT_SECONDS_MAX, &run_s, error) ||
        !field_number(body, "compile_timeout", 0, LIMIT_SECONDS_MAX, &compile_s, error) ||
        !field_number(body, "memory_limit_MB", INT32_MIN, INT32_MAX, &memory_mib, error) ||
        !settings_read_limits(NULL, &job->asked, error))
        return false;
    struct mayfly_limits *limits = &job->asked.limits;
    limits->timeout_s = limits->wall_timeout_s = run_s;
    if (memory_mib > 0)
        limits->memory_mib = memory_mib < LIMIT_MEMORY_MIB_MIN ? LIMIT_MEMORY_MIB_MIN : memory_mib;

    /*
     * SandboxFusion's limit is on wall time. Here waiting for a core is free until the answer is due; a
     * program that by then has been running for its whole limit, and has had half of that in CPU, has timed
     * out.
     */
    job->finish_by_s = job->start_by_s = clock_now_s() + compile_s + run_s + GRACE_S;
    job->overdue_timeout_s = run_s / 2;
    return settings_check_limits(limits, error);
}

static void write_run_result(struct buffer *reply, const struct mayfly_result *result)
{
    bool timed_out = result->status == MAYFLY_TIMEOUT;
    member_json(reply, "run_result", "{");
    member_string(reply, "status", timed_out ? "TimeLimitExceeded" : "Finished");
    member_number(reply, "execution_time", result->usage.wall_ms / 1000);
    member_number(reply, "cpu_time", result->usage.cpu_ms / 1000);
    if (timed_out)
        member_json(reply, "return_code", "null");
    else
        member_number(reply, "return_code", result->exit_code);
    member_bytes(reply, "stdout", result->output);
    member_bytes(reply, "stderr", result->error_output);
    buffer_append_byte(reply, '}');
}

static void write_result(void *argument)
{
    struct order *order = argument;
    const struct mayfly_result *result = &order->job.result;
    struct buffer *reply = &order->reply;
    bool plain = result->status == MAYFLY_OK || result->status == MAYFLY_ERROR;
    buffer_append_byte(reply, '{');
    member_string(reply, "status", result->status == MAYFLY_OK ? "Success" : "Failed");
    member_string(reply, "message", plain ? "" : mayfly_status_name(result->status));
    member_json(reply, "compile_result", "null");
    write_run_result(reply, result);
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
    const struct launch *language = read_language(body, error);
    if (!language || !field_required(body, "code", error) || !field_bytes(body, "code", &job->code, error) ||
        !field_bytes(body, "stdin", &job->spec.input, error) || !job_files_read(files, body, error) ||
        !field_strings(body, "fetch_files", &order->fetch_files, error) || !read_limits(body, job, error) ||
        !caller_read(&order->request->caller, body, error))
        return;

    if (language->launched) {
        /* It is not counted among the files, since its text is the request's to free. */
        files->files[files->count] = (struct mayfly_file){language->script, job->code, 0};
        order->arguments[0] = language->name;
        order->arguments[1] = language->script;
        job->spec.code = bytes_of_string(fusion_launcher);
        job->spec.arguments = order->arguments;
    } else {
        job->spec.code = job->code;
        job->spec.filename = language->script;
    }
    if (language->needs_packages && strcmp(job->asked.image, "python") == 0)
        job->asked.image = "data";
    job->spec.files = files->files;
    job->spec.file_count = files->count + language->launched;
    job->spec.fetch_files = order->fetch_files.items;
    order->is_sound = true;
}

static void free_order(void *argument)
{
    struct order *order = argument;
    job_files_free(&order->files);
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
