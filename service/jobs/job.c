/*
 * A job runs in mayfly_run on a thread of its own. Its fiber stays behind to pass on output and to notice
 * that the client has left. Long jobs take turns (turns.h), so that short ones overtake endless loops.
 */
#include "service/jobs/job.h"

#include "common/fields.h"
#include "common/report.h"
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
    bool succeeded, cut_short;
};

static bool on_tick(void *context, struct mayfly_vm *vm, double cpu_ms)
{
    struct running *running = context;
    turn_update(&running->turn, vm, cpu_ms);
    running->cut_short =
        running->cut_short || running->abandoned || clock_now_s() >= running->job->finish_by_s;
    return !running->cut_short;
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

static void run_on_thread(void *context)
{
    struct running *running = context;
    struct job *job = running->job;
    struct mayfly_pool *pool = pools_get(job->asked.image, running->error);
    if (pool && job->is_command)
        running->succeeded = mayfly_exec(pool, &job->program, &job->spec, &job->result, running->error);
    else if (pool && job->language.name)
        running->succeeded = program_build_and_run(&job->built, &job->language, pool, job->source, &job->spec,
                                                   &job->result, running->error);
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
    if (!fiber_cancelled() && clock_now_s() - began_s >= job->spec.limits.timeout_s &&
        job->result.usage.cpu_ms >= job->overdue_timeout_s * 1000) {
        job->result.status = MAYFLY_TIMEOUT;
        return true;
    }
    mayfly_result_free(&job->result);
    if (fiber_cancelled())
        return mayfly_fail(error, SERVE_ERROR_CANCELLED, "the call was cancelled");
    return mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                       "the server is overloaded: the call did not get enough CPU to finish in time");
}

static bool run_admitted(struct job *job, struct mayfly_error *error)
{
    struct running running = {
        .job = job, .error = error, .lock = PTHREAD_MUTEX_INITIALIZER, .taken = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&running.pieces);
    job->spec.on_tick = on_tick;
    job->spec.on_output = job->on_output ? on_output : NULL;
    job->spec.context = &running;

    struct buffer held[MAYFLY_STDERR + 1] = {0};
    double began_s = clock_now_s();
    bool started = work_start(&running.work, run_on_thread, &running);
    for (bool done = !started; !done;) {
        fiber_sleep(FIBER_NEVER);
        running.abandoned = fiber_cancelled();
        done = work_done(&running.work);
        if (job->on_output)
            deliver(&running, held, done);
    }
    job->spec.context = NULL;
    if (!started)
        return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "the server cannot start another thread");
    return running.succeeded && (!running.cut_short || judge_cut_short(job, began_s, error));
}

bool job_run(struct job *job, const struct caller *caller, struct mayfly_error *error)
{
    struct egress *egress = egress_open(
        (struct egress_rules){.allow = job->asked.allow, .allow_others = !job->asked.allow}, error);
    if (!egress)
        return false;
    job->spec.limits = job->asked.limits;
    job->spec.limits.network = egress_network(egress);
    settings_complete_limits(&job->spec.limits);

    struct execution execution;
    execution_begin(
        &execution, caller,
        (struct execution_subject){.kind = EXECUTION_RUN, .image = job->asked.image, .code = job->code});
    bool ran = admission_enter(fmax(job->spec.limits.memory_mib, job->source.limits.memory_mib),
                               job->start_by_s, error);
    if (ran) {
        SCOPED(pools_leave) struct pools_use use;
        pools_enter(&use);
        ran = run_admitted(job, error);
        admission_leave();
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
    if (!language_find(&job->language, &query, error))
        return false;
    job->asked.image = job->language.image;
    struct mayfly_limits *limits = &job->source.limits;
    limits->timeout_s = limits->timeout_s ?: fmin(PROGRAM_COMPILE_TIMEOUT_S, settings.max_timeout_s);
    limits->memory_mib = fmin(PROGRAM_COMPILE_MEMORY_MIB, settings.max_memory_mib);
    return settings_check_limits(limits, error);
}

void job_free(struct job *job)
{
    program_free(&job->built);
}

bool job_files_read(struct job_files *files, yyjson_val *request, struct mayfly_error *error)
{
    yyjson_val *map = NULL, *path, *encoded;
    if (!field_object(request, "files", &map, error))
        return false;
    files->files = allocated(calloc(yyjson_obj_size(map) + 1, sizeof *files->files));
    size_t index, count;
    yyjson_obj_foreach (map, index, count, path, encoded) {
        if (yyjson_is_null(encoded))
            continue;
        struct buffer content = {0};
        if (!json_get_c_string(path) || !yyjson_is_str(encoded) ||
            !base64_decode(&content, json_get_bytes(encoded))) {
            buffer_free(&content);
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "\"files\" must map paths to base64, and \"%.200s\" does not",
                               yyjson_get_str(path));
        }
        files->files[files->count++] =
            (struct mayfly_file){.path = yyjson_get_str(path), .content = {content.data, content.size}};
    }
    return true;
}

void job_files_free(struct job_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free((void *)files->files[i].content.data);
    free(files->files);
}

void job_files_write(struct buffer *text, const struct mayfly_result *result)
{
    member_json(text, "files", "{");
    for (size_t i = 0; i < result->file_count; i++)
        member_base64(text, result->files[i].path, result->files[i].content);
    buffer_append_byte(text, '}');
}
