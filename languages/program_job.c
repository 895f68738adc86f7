/* Runs a job whose code must first be compiled, so that its caller gets one result whichever step fails. */
#include "languages/program.h"

#include <stdio.h>

/* The program keeps a view of the compiler's result, and no longer owns it. */
static void hand_over_failure(struct program *program, const struct mayfly_job *job,
                              struct mayfly_result *result)
{
    const struct mayfly_bytes message = program_message(program), none = bytes_of_string("");
    *result = program->compilation;
    program->compilation.storage = NULL;
    result->file_count = 0;
    result->output = none;
    result->error_output = job->on_output ? none : message;
    if (job->on_output && message.size)
        job->on_output(job->context, MAYFLY_STDERR, message);
    if (result->status == MAYFLY_INTERNAL_ERROR)
        return;
    result->exception.name = bytes_of_string(PROGRAM_COMPILE_ERROR);
    result->exception.value = bytes_of_string(program_why_not_ready(program));
    result->exception.traceback = message;
    if (result->status != MAYFLY_ERROR || !result->detail[0])
        snprintf(result->detail, sizeof result->detail, "%s", program_why_not_ready(program));
    if (result->status != MAYFLY_ERROR) { /* the other statuses would speak of the program, which never ran */
        result->status = MAYFLY_ERROR;
        result->exit_code = 1;
    }
}

struct program_source program_source_of_job(struct program_source source, const struct mayfly_job *job)
{
    source.code = job->code;
    source.filename = job->filename;
    source.files = job->files;
    source.file_count = job->file_count;
    source.on_tick = job->on_tick;
    source.context = job->context;
    source.limits.disk_mib = job->limits.disk_mib;
    return source;
}

bool program_run_if_ready(struct program *program, struct mayfly_pool *pool, const struct mayfly_job *job,
                          struct mayfly_result *result, struct mayfly_error *error)
{
    if (program_is_ready(program))
        return program_run(program, pool, job, result, error);
    hand_over_failure(program, job, result);
    return true;
}

bool program_build_and_run(struct program *program, const struct language *language, struct mayfly_pool *pool,
                           struct program_source source, const struct mayfly_job *job,
                           struct mayfly_result *result, struct mayfly_error *error)
{
    source = program_source_of_job(source, job);
    *result = (struct mayfly_result){0};
    return program_build(program, language, pool, &source, error) &&
           program_run_if_ready(program, pool, job, result, error);
}
