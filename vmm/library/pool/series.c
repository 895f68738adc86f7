/*
 * A series runs its program without any input until the program first looks for it. The monitor keeps that
 * state as a starting point, and each job then begins there. Whatever does not fit that pattern is a plain
 * mayfly_exec.
 */
#include "command.h"
#include "common/error.h"
#include "job.h"
#include "pool.h"
#include "result.h"
#include "vmm/library/vm/vm.h"

#include <stdlib.h>

/*
 * What a point costs, with a margin: a new monitor in place of the one that it uses up, and for each MiB a
 * copy and the first touches of its pages.
 */
#define POINT_COST_NS 16000000
#define POINT_COST_NS_PER_MIB 2000000

_Static_assert(LINK_POINT_GROWTH_MAX >> 20 == MAYFLY_SERIES_COPY_MIB_MAX,
               "mayfly.h states the monitor's limit");
#define RETURN_COST_NS 500000 /* for each job, beyond the cost of the usual reset */

/* A program that starts without its input could use the memory that is meant for that, so the input must be
 * small. */
#define FIRST_INPUT_MAX (1 << 20)

/*
 * The point's memory is logged in small pages. A job pays up to 3 ms for its first touches of each MiB, and
 * more than the TLB can hold is slower to use. Within these bounds, that is under a twentieth of the job's
 * time limit.
 */
#define HARMLESS_MEMORY_KIB (8 << 10)
#define HARMLESS_LIMIT_S 0.5

struct mayfly_series {
    struct mayfly_pool *pool;
    size_t jobs_left;
    bool is_plain; /* a point has been tried, and is of no use */

    struct mayfly_vm *vm; /* at the point, or NULL; the rest describe that point */
    struct mayfly_limits limits;
    struct buffer state;
    uint32_t main_process;
    struct mayfly_result start;
};

struct mayfly_series *mayfly_series_open(struct mayfly_pool *pool, size_t job_count,
                                         struct mayfly_error *error)
{
    struct mayfly_series *series = calloc(1, sizeof *series);
    if (series)
        *series = (struct mayfly_series){.pool = pool, .jobs_left = job_count};
    else
        error_out_of_memory(error);
    return series;
}

static void drop_point(struct mayfly_series *series)
{
    mayfly_vm_release(series->vm);
    series->vm = NULL;
    buffer_free(&series->state);
    mayfly_result_free(&series->start);
}

void mayfly_series_close(struct mayfly_series *series)
{
    if (series)
        drop_point(series);
    free(series);
}

static bool has_only_input_and_output(const struct mayfly_program *program, const struct mayfly_job *job)
{
    return job->input_as_file && !job->input_from_fd && !job->signals_from_fd && !job->on_output &&
           !job->converse && !job->fetch_files && !job->fetch_directory &&
           !(program && (program->user || program->terminal || program->changes_to_fd)) &&
           !job->limits.network && !job->limits.disk_mib && !job->limits.debug;
}

/* The program may have seen these limits already. */
static bool fits_point(const struct mayfly_series *series, const struct mayfly_limits *limits)
{
    return limits->memory_mib == series->limits.memory_mib &&
           limits->max_processes == series->limits.max_processes &&
           limits->max_output_bytes == series->limits.max_output_bytes;
}

/*
 * Runs the program as far as the point. If none is taken, the job has run to its end, and this gives its
 * result. False if it gives none.
 */
static bool start(struct mayfly_series *series, const struct mayfly_program *program,
                  const struct mayfly_job *job, struct mayfly_result *result)
{
    struct mayfly_error error;
    struct mayfly_vm *vm = series->vm = pool_acquire(series->pool, &job->limits, MAYFLY_UNTIL_EXIT, &error);
    struct link_point terms = {RETURN_COST_NS + POINT_COST_NS / series->jobs_left,
                               POINT_COST_NS_PER_MIB / series->jobs_left};
    bool gathered = false;
    if (vm && result_start(&series->start)) {
        link_send(vm, LINK_POINT, &terms, sizeof terms);
        vm->session.late_input = &job->input;
        gathered = job_send(vm, program, job, &error);
    }
    if (gathered)
        job_gather(vm, program, job, &series->start);

    if (gathered && vm->has_point) {
        series->limits = job->limits;
        series->main_process = vm->session.main_process;
        state_encode(vm, &series->state);
        /* A guest can say that its program has ended, or leave its files unanswered, and still park. */
        if (vm->session.verdict == MAYFLY_OK && !vm->session.main_exited && !vm->file_requests.size &&
            vm->session.reusable && !vm->session.spoiled && !series->state.failed &&
            !series->start.exception.name.size)
            return false;
    }
    bool has_result = gathered && !vm->has_point && series->start.status != MAYFLY_INTERNAL_ERROR;
    if (has_result) {
        *result = series->start;
        series->start = (struct mayfly_result){0};
    }
    series->is_plain = true;
    drop_point(series);
    return has_result;
}

/* Whether the point itself may be why the job ended as it did. */
static bool is_in_doubt(const struct mayfly_series *series, const struct mayfly_job *job,
                        enum mayfly_status status)
{
    struct mayfly_limits limits = mayfly_limits_complete(job->limits);
    bool may_have_slowed = series->start.usage.memory_kib > HARMLESS_MEMORY_KIB ||
                           (limits.timeout_s > 0 && limits.timeout_s < HARMLESS_LIMIT_S) ||
                           (limits.wall_timeout_s > 0 && limits.wall_timeout_s < HARMLESS_LIMIT_S);
    return status == MAYFLY_INTERNAL_ERROR || status == MAYFLY_MEMORY_LIMIT ||
           (status == MAYFLY_TIMEOUT && may_have_slowed);
}

/* False if the job gives no result that can be trusted to be that of a plain run. */
static bool resume(struct mayfly_series *series, const struct mayfly_program *program,
                   const struct mayfly_job *job, struct mayfly_result *result)
{
    struct mayfly_vm *vm = series->vm;
    struct mayfly_error error;
    vm_forget_session(vm);
    bool ran = result_start(result) && result_add_output(result, MAYFLY_STDOUT, series->start.output) &&
               result_add_output(result, MAYFLY_STDERR, series->start.error_output);
    for (size_t i = 0; ran && i < series->start.message_count; i++)
        ran = result_add_message(result, &series->start.messages[i]);
    ran = ran && vm_begin(vm, &job->limits, MAYFLY_UNTIL_EXIT, buffer_bytes(&series->state), &error);
    if (ran) {
        struct mayfly_job rest = {.limits = job->limits, .on_tick = job->on_tick, .context = job->context};
        vm->session.main_process = series->main_process;
        vm->session.output_left -= result->output.size + result->error_output.size;
        vm_give_late_input(vm, job->input);
        job_gather(vm, program, &rest, result);
    }
    series->is_plain = !ran || is_in_doubt(series, job, result->status);
    if (series->is_plain || !vm->session.reusable || vm->session.spoiled)
        drop_point(series);
    if (series->is_plain)
        mayfly_result_free(result);
    return !series->is_plain;
}

bool mayfly_series_exec(struct mayfly_series *series, const struct mayfly_program *program,
                        const struct mayfly_job *job, struct mayfly_result *result,
                        struct mayfly_error *error)
{
    *result = (struct mayfly_result){0};
    if ((program && !job_check_command(program, job, error)) || !command_check_job(job, error))
        return false;
    series->jobs_left -= series->jobs_left > 0;
    bool suits = !series->is_plain && has_only_input_and_output(program, job);
    if (suits && !series->vm && series->jobs_left && job->input.size < FIRST_INPUT_MAX &&
        start(series, program, job, result))
        return true;
    if (suits && series->vm && fits_point(series, &job->limits) && resume(series, program, job, result))
        return true;
    return program ? mayfly_exec(series->pool, program, job, result, error)
                   : mayfly_run(series->pool, job, result, error);
}
