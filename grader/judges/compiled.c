/* A compiler has read the sample's code, so its VM too may only choose among the failing verdicts. */
#include "grader/judges/compiled.h"

#include <math.h>

struct order {
    struct program *program;
    struct build **shared; /* if it is set, `program` is only a view of that */
    const struct language *language;
    struct mayfly_pool *pool;
    struct program_source source;
};

static bool is_always_wanted(void *context)
{
    (void)context;
    return true;
}

static bool build_once(void *context, struct mayfly_result *result, struct mayfly_error *error)
{
    struct order *order = context;
    if (order->shared) {
        builds_release(*order->shared);
        *order->shared = builds_get(order->language, order->pool, &order->source, is_always_wanted, error);
        if (!*order->shared)
            return false;
        *order->program = builds_view(*order->shared);
    } else {
        program_free(order->program);
        if (!program_build(order->program, order->language, order->pool, &order->source, error))
            return false;
    }
    *result = order->program->compilation;
    result->storage = NULL; /* the program keeps it */
    return true;
}

static bool build(struct grading *grading, struct order order)
{
    const struct grade_options *options = grading->options;
    order.source.checks = true;
    order.source.limits = (struct mayfly_limits){
        .timeout_s = fmin(PROGRAM_COMPILE_TIMEOUT_S, options->max_timeout_s ?: INFINITY),
        .memory_mib = fmin(PROGRAM_COMPILE_MEMORY_MIB, options->max_memory_mib ?: MAYFLY_MEMORY_MIB_MAX),
        .disk_mib = order.shared ? 0 : grading->limits.disk_mib};
    *order.program = (struct program){0};
    struct mayfly_result result;
    return guest_persist(grading, build_once, &order, &result);
}

struct build *compiled_build_shared(struct grading *grading, struct program *view,
                                    const struct language *language, struct mayfly_pool *pool,
                                    struct program_source source)
{
    struct build *shared = NULL;
    if (build(grading, (struct order){view, &shared, language, pool, source}))
        return shared;
    builds_release(shared);
    return NULL;
}

bool compiled_build_sample(struct grading *grading, struct program *program, const char *variant,
                           struct program_source source)
{
    if (grading->lacks_answer) {
        *program = (struct program){0};
        outcome_fail(&grading->outcome, VERDICT_RUNTIME_ERROR, 0,
                     "the reasoning never ends, so there is no answer");
        return false;
    }
    struct language language = *grading->language;
    language.variant = variant;
    if (!source.files) {
        source.files = grading->problem->files;
        source.file_count = grading->problem->file_count;
    }
    if (!build(grading, (struct order){program, NULL, &language, grading->pool, source}))
        return false;
    if (program_is_ready(program))
        return true;
    struct outcome *outcome = &grading->outcome;
    if (outcome_fail(outcome, VERDICT_SYNTAX_ERROR, 0, "%s", program_why_not_ready(program))) {
        outcome_detail(outcome, DETAIL_ERROR, bytes_of_string(PROGRAM_COMPILE_ERROR));
        if (program->compilation.status == MAYFLY_ERROR && program_message(program).size)
            outcome_detail(outcome, DETAIL_MESSAGE, program_message(program));
    }
    return false;
}

struct run {
    const struct program *program;
    struct mayfly_pool *pool;
    const struct mayfly_job *job;
};

static bool run_once(void *context, struct mayfly_result *result, struct mayfly_error *error)
{
    const struct run *run = context;
    return program_run(run->program, run->pool, run->job, result, error);
}

bool compiled_run(struct grading *grading, const struct program *program, struct mayfly_pool *pool,
                  const struct mayfly_job *job, struct mayfly_result *result)
{
    return guest_persist(grading, run_once, &(struct run){program, pool, job}, result);
}

bool compiled_run_once(struct grading *grading, const struct program *program, struct mayfly_pool *pool,
                       const struct mayfly_job *job, struct mayfly_result *result)
{
    struct mayfly_error error;
    bool ran =
        program ? program_run(program, pool, job, result, &error) : mayfly_run(pool, job, result, &error);
    if (ran && result->status != MAYFLY_INTERNAL_ERROR)
        return true;
    outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "%s", ran ? result->detail : error.message);
    if (ran)
        mayfly_result_free(result);
    return false;
}
