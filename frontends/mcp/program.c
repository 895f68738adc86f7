/* The tool run_program: a whole program in any language, as a job in a clean VM. */
#include "common/fields.h"
#include "frontends/mcp/use.h"
#include "service/accounting/admission.h"
#include "service/jobs/job.h"
#include "service/runtime/fiber.h"

static void on_output(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)stream;
    buffer_append(&((struct use *)context)->text, bytes.data, bytes.size);
}

static void describe_end(struct use *use, const struct job *job)
{
    const struct mayfly_result *result = &job->result;
    use->failed = result->status != MAYFLY_OK;
    if (!use->failed)
        return;
    end_line(&use->text);
    if (result->status == MAYFLY_TIMEOUT)
        buffer_printf(&use->text, "[Killed after its limit of %g s.]", job->spec.limits.timeout_s);
    else if (result->status == MAYFLY_MEMORY_LIMIT)
        buffer_printf(&use->text, "[Out of memory: its limit is %u MiB.]", job->spec.limits.memory_mib);
    else if (result->status == MAYFLY_OUTPUT_LIMIT)
        buffer_append_string(&use->text, "[Killed for writing too much output.]");
    else if (result->detail[0])
        buffer_printf(&use->text, "[Failed: %s.]", result->detail);
    else
        buffer_printf(&use->text, "[Exit status %d.]", result->exit_code);
}

bool run_program(struct use *use)
{
    struct mayfly_error *error = &use->error;
    const char *language = NULL;
    SCOPED(string_list_free) struct string_list arguments = {0};
    SCOPED(job_free)
    struct job job = {.start_by_s = clock_now_s() + ADMISSION_WAIT_S,
                      .finish_by_s = FIBER_NEVER,
                      .on_output = on_output,
                      .context = use};
    if (!field_required(use->arguments, "language", error) ||
        !field_required(use->arguments, "code", error) ||
        !field_string(use->arguments, "language", &language, error) ||
        !field_bytes(use->arguments, "code", &job.code, error) ||
        !field_bytes(use->arguments, "stdin", &job.spec.input, error) ||
        !field_strings(use->arguments, "args", &arguments, error) ||
        !settings_read_limits(NULL, &job.asked, error) || !job_set_language(&job, language, error))
        return false;
    job.spec.code = job.code;
    job.spec.arguments = arguments.items;
    if (!job_run(&job, use->caller, error))
        return false;
    describe_end(use, &job);
    mayfly_result_free(&job.result);
    return true;
}
