/*
 * A job runs in mayfly_run on a thread of its own. Its fiber stays behind to pass on output and to notice
 * that the client has left. Long jobs take turns (turns.h), so that short ones overtake endless loops.
 */
#include "service/jobs/job.h"

#include "common/report.h"
#include "languages/builds.h"
#include "service/accounting/admission.h"
#include "service/jobs/pools.h"
#include "service/jobs/turns.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    PIECES_MAX = 4096,     /* that wait for the fiber; beyond that, the job waits too */
    PIECE_BYTES = 1 << 20, /* a larger one takes no more, because the event loop copies it */
};

struct piece {
    enum mayfly_stream stream;
    struct buffer bytes;
    STAILQ_ENTRY(piece) link;
};

/* What the fiber and the thread share. */
struct running {
    struct job *job;
    struct mayfly_error *error;
    struct work work;
    atomic_bool abandoned;
    pthread_mutex_t lock; /* of `pieces` and their count */
    pthread_cond_t taken;
    STAILQ_HEAD(pieces, piece) pieces;
    size_t piece_count;

    /* The thread's, until the work is done. */
    struct piece *last_piece;
    struct turn turn;
    double began_s; /* after any compiler has ended */
    bool succeeded, cut_short;
};

static bool is_wanted(void *context)
{
    struct running *running = context;
    running->cut_short =
        running->cut_short || running->abandoned || clock_now_s() >= running->job->finish_by_s;
    return !running->cut_short;
}

static bool on_tick(void *context, struct mayfly_vm *vm, double cpu_ms)
{
    struct running *running = context;
    turn_update(&running->turn, vm, cpu_ms);
    return is_wanted(running);
}

static bool on_output(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct running *running = context;
    if (stream == MAYFLY_LOG)
        return true;
    pthread_mutex_lock(&running->lock);
    while (running->piece_count == PIECES_MAX)
        pthread_cond_wait(&running->taken, &running->lock);
    if (!running->piece_count || running->last_piece->stream != stream ||
        running->last_piece->bytes.size > PIECE_BYTES) {
        running->piece_count++;
        running->last_piece = allocated(calloc(1, sizeof(struct piece)));
        running->last_piece->stream = stream;
        STAILQ_INSERT_TAIL(&running->pieces, running->last_piece, link);
    }
    buffer_append(&running->last_piece->bytes, bytes.data, bytes.size);
    pthread_mutex_unlock(&running->lock);
    fiber_wake(running->work.owner);
    return true;
}

static bool build_and_run(struct running *running, struct mayfly_pool *pool)
{
    struct job *job = running->job;
    struct program_source source = program_source_of_job(job->source, &job->spec);
    job->build = builds_get(&job->language, pool, &source, is_wanted, running->error);
    if (!job->build)
        return running->cut_short; /* judge_cut_short then gives the error */
    job->built = builds_view(job->build);
    job->built.wrapper = job->wrapper;

    /* However long the compiler took, the program starts as a short job. */
    turn_leave(&running->turn);
    running->began_s = clock_now_s();
    return program_run_if_ready(&job->built, pool, &job->spec, &job->result, running->error);
}

static void run_on_thread(void *context)
{
    struct running *running = context;
    struct job *job = running->job;
    bool is_prepared = !job->prepare || job->prepare(job->context, running->error);
    struct mayfly_pool *pool =
        is_prepared ? pools_get_for(running->turn.owner, job->asked.image, running->error) : NULL;
    if (pool && job->is_command)
        running->succeeded = mayfly_exec(pool, &job->program, &job->spec, &job->result, running->error);
    else if (pool && job->language.name)
        running->succeeded = build_and_run(running, pool);
    else if (pool)
        running->succeeded = mayfly_run(pool, &job->spec, &job->result, running->error);
    turn_leave(&running->turn);
}

/* `held` keeps, for each stream, a character that has not all come yet. */
static void deliver(struct running *running, struct buffer held[], bool last)
{
    struct job *job = running->job;
    struct pieces pieces = STAILQ_HEAD_INITIALIZER(pieces);
    pthread_mutex_lock(&running->lock);
    STAILQ_CONCAT(&pieces, &running->pieces);
    running->piece_count = 0;
    pthread_cond_signal(&running->taken);
    pthread_mutex_unlock(&running->lock);

    for (struct piece *piece = STAILQ_FIRST(&pieces), *next; piece; piece = next) {
        struct buffer *text = &held[piece->stream];
        buffer_append(text, piece->bytes.data, piece->bytes.size);
        size_t size = utf8_whole_size(buffer_bytes(text));
        if (size)
            job->on_output(job->context, piece->stream, (struct mayfly_bytes){text->data, size});
        buffer_consume(text, size);
        next = STAILQ_NEXT(piece, link);
        buffer_free(&piece->bytes);
        free(piece);
    }
    for (enum mayfly_stream stream = MAYFLY_STDOUT; last && stream <= MAYFLY_STDERR; stream++) {
        if (held[stream].size)
            job->on_output(job->context, stream, buffer_bytes(&held[stream]));
        buffer_free(&held[stream]);
    }
}

static bool judge_cut_short(struct job *job, double began_s, struct mayfly_error *error)
{
    bool has_run = !job->language.name || (job->build && program_is_ready(&job->built));
    if (!fiber_cancelled() && has_run && clock_now_s() - began_s >= job->spec.limits.timeout_s &&
        job->result.usage.cpu_ms >= job->overdue_timeout_s * 1000) {
        job->result.status = MAYFLY_TIMEOUT;
        return true;
    }
    mayfly_result_free(&job->result);
    if (fiber_cancelled())
        return error_cancelled(error);
    return mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                       "the server is overloaded: the call did not get enough CPU to finish in time");
}

static bool run_admitted(struct job *job, struct owner *owner, struct mayfly_error *error)
{
    struct running running = {
        .job = job, .error = error, .lock = PTHREAD_MUTEX_INITIALIZER, .taken = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&running.pieces);
    job->spec.on_tick = on_tick;
    job->spec.on_output = job->on_output ? on_output : NULL;
    job->spec.context = &running;

    struct buffer held[MAYFLY_STDERR + 1] = {0};
    running.began_s = clock_now_s();
    turn_begin(&running.turn, owner);
    bool started = work_start(&running.work, run_on_thread, &running);
    for (bool done = !started; !done;) {
        fiber_sleep(FIBER_NEVER);
        running.abandoned = fiber_cancelled();
        done = work_done(&running.work);
        if (job->on_output)
            deliver(&running, held, done);
    }
    job->spec.context = NULL;
    turn_leave(&running.turn);
    if (!started)
        return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "the server cannot start another thread");
    return running.succeeded && (!running.cut_short || judge_cut_short(job, running.began_s, error));
}

bool job_run(struct job *job, const struct caller *caller, struct mayfly_error *error)
{
    struct egress *egress =
        egress_open((struct egress_rules){.owner = caller->owner,
                                          .allow = job->asked.allow,
                                          .allow_others = !job->asked.allow && !job->is_offline},
                    error);
    if (!egress)
        return false;
    job->spec.limits = job->asked.limits;
    job->spec.limits.network = egress_network(egress);
    settings_complete_limits(&job->spec.limits);

    struct execution execution;
    execution_begin(
        &execution, caller,
        (struct execution_subject){.kind = EXECUTION_RUN, .image = job->asked.image, .code = job->code});
    uint32_t memory_mib = fmax(job->spec.limits.memory_mib, job->source.limits.memory_mib);
    bool ran = job->is_promised ? admission_enter_promised(caller->owner, memory_mib, error)
                                : admission_enter(caller->owner, memory_mib, job->start_by_s, error);
    if (ran) {
        SCOPED(pools_leave) struct pools_use use;
        pools_enter(&use);
        ran = run_admitted(job, caller->owner, error);
        admission_leave(caller->owner);
    }
    execution_end(&execution, ran ? (int)job->result.status : execution_status_of(error),
                  ran ? &job->result.usage : NULL, egress);
    egress_close(egress);
    return ran;
}

bool job_set_language(struct job *job, const char *name, struct mayfly_error *error)
{
    if (language_is_python(name))
        return true;
    struct language_query query = {.name = name};
    *(job->asked.has_image ? &query.image : &query.default_image) = job->asked.image;
    struct language language;
    return language_find(&language, &query, error) && job_use_language(job, &language, error);
}

bool job_use_language(struct job *job, const struct language *language, struct mayfly_error *error)
{
    job->language = *language;
    job->asked.image = job->language.image;
    struct mayfly_limits *limits = &job->source.limits;
    limits->timeout_s = limits->timeout_s ?: fmin(PROGRAM_COMPILE_TIMEOUT_S, settings.max_timeout_s);
    limits->memory_mib = fmin(PROGRAM_COMPILE_MEMORY_MIB, settings.max_memory_mib);
    return settings_check_limits(limits, error);
}

void job_free(struct job *job)
{
    builds_release(job->build);
    job->build = NULL;
    job->built = (struct program){0};
}
