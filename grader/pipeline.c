/*
 * There is no reader or writer thread, since handing a row to another thread would cost as much as grading a
 * small one. Each worker reads a row, grades one entry, and writes every result whose turn has come. Only so
 * many results may wait behind a slow sample, which bounds the memory and the disk that a run takes.
 */
#include "grader/pipeline.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "common/report.h"
#include "grader/backlog.h"

#define WAITING_MAX 16384

struct shared_item {
    void *item;
    uint64_t index;
    size_t entries;
    atomic_size_t entries_left;
};

struct work {
    struct shared_item *shared;
    size_t entry;
    uint64_t number;
    double rows; /* how many rows of the input are done when this entry is */
};

struct waiting {
    struct backlog_entry result;
    double rows;
};

struct pipeline {
    const struct pipeline_steps *steps;
    int event_fd;
    pthread_t *threads;
    unsigned thread_count;
    atomic_uint working;

    pthread_mutex_t input_lock;
    struct rows *rows;
    struct shared_item *current; /* the item whose entries are being handed out */
    size_t next_entry;
    uint64_t taken, to_skip;

    pthread_mutex_t output_lock;
    pthread_cond_t has_room;
    struct results *results;
    uint64_t written;
    struct backlog backlog;
    bool failed;
    struct mayfly_error error;
    struct waiting waiting[WAITING_MAX];

    /* The progress line reads these copies without a lock, which a blocked write could hold. */
    _Atomic uint64_t samples_done, samples_passed;
    _Atomic double rows_done;
};

static void release(const struct pipeline *pipeline, struct shared_item *shared)
{
    if (atomic_fetch_sub(&shared->entries_left, 1) > 1)
        return;
    pipeline->steps->free(shared->item);
    free(shared);
}

static bool next_entry(struct pipeline *pipeline, struct work *work)
{
    if (!pipeline->current) {
        struct row row;
        if (!rows_next(pipeline->rows, &row))
            return false;
        struct shared_item *shared = pipeline->current = allocated(malloc(sizeof *shared));
        shared->index = row.index;
        shared->item = pipeline->steps->read(pipeline->steps->context, &row, &shared->entries);
        atomic_init(&shared->entries_left, shared->entries);
        pipeline->next_entry = 0;
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): entries that are not yet taken keep it alive */
    size_t count = pipeline->current->entries;
    *work = (struct work){.shared = pipeline->current, .entry = pipeline->next_entry++};
    work->rows = pipeline->current->index + (double)pipeline->next_entry / count;
    if (pipeline->next_entry == count)
        pipeline->current = NULL;
    return true;
}

static bool wait_for_room(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->output_lock);
    while (!pipeline->failed &&
           (pipeline->taken - pipeline->written >= WAITING_MAX || backlog_is_full(&pipeline->backlog)))
        pthread_cond_wait(&pipeline->has_room, &pipeline->output_lock);
    bool failed = pipeline->failed;
    pthread_mutex_unlock(&pipeline->output_lock);
    return !failed;
}

/* Another version may have found other answers in the same rows. Going on would then drop or repeat some. */
static void skip_finished(struct pipeline *pipeline)
{
    uint64_t numbering = 0;
    for (struct work work; pipeline->to_skip && next_entry(pipeline, &work); pipeline->to_skip--) {
        if (pipeline->steps->code_index)
            numbering =
                results_hash_number(numbering, pipeline->steps->code_index(work.shared->item, work.entry));
        pipeline->rows_done = work.rows;
        release(pipeline, work.shared);
    }
    pthread_mutex_lock(&pipeline->output_lock);
    if (pipeline->to_skip || numbering != pipeline->results->numbering) {
        mayfly_fail(&pipeline->error, MAYFLY_ERROR_INVALID,
                    "cannot resume the run: its results are not of the answers that this "
                    "version finds in the samples. Without --resume it starts again");
        pipeline->failed = true;
        eventfd_write(pipeline->event_fd, 1);
    }
    pthread_mutex_unlock(&pipeline->output_lock);
    pipeline->to_skip = 0;
}

static bool take(struct pipeline *pipeline, struct work *work)
{
    pthread_mutex_lock(&pipeline->input_lock);
    if (pipeline->to_skip)
        skip_finished(pipeline);
    bool taken = wait_for_room(pipeline) && next_entry(pipeline, work);
    if (taken)
        work->number = pipeline->taken++;
    pthread_mutex_unlock(&pipeline->input_lock);
    return taken;
}

static void note_progress(struct pipeline *pipeline)
{
    struct pipeline_progress counted = pipeline->steps->count(pipeline->steps->context);
    pipeline->samples_done = counted.samples;
    pipeline->samples_passed = counted.passed;
}

static void fail(struct pipeline *pipeline, const struct mayfly_error *error)
{
    if (!pipeline->failed)
        pipeline->error = *error;
    pipeline->failed = true;
    eventfd_write(pipeline->event_fd, 1);
}

static void write_result(struct pipeline *pipeline, const struct buffer *result, double rows)
{
    struct mayfly_error error;
    if (!pipeline->failed && !results_add(pipeline->results, buffer_bytes(result), &error))
        fail(pipeline, &error);
    pipeline->written++;
    pipeline->rows_done = rows;
}

/* Leaves `result` empty. */
static void deliver(struct pipeline *pipeline, const struct work *work, struct buffer *result)
{
    pthread_mutex_lock(&pipeline->output_lock);
    if (work->number != pipeline->written) {
        struct waiting *waiting = &pipeline->waiting[work->number % WAITING_MAX];
        waiting->rows = work->rows;
        backlog_put(&pipeline->backlog, &waiting->result, result);
    } else {
        write_result(pipeline, result, work->rows);
        for (struct waiting *next;
             next = &pipeline->waiting[pipeline->written % WAITING_MAX], next->result.size;) {
            struct mayfly_error error;
            if (!backlog_take(&pipeline->backlog, &next->result, result, &error))
                fail(pipeline, &error);
            write_result(pipeline, result, next->rows);
        }
        buffer_truncate(result, 0);
        note_progress(pipeline);
        pthread_cond_signal(&pipeline->has_room); /* only the holder of the input lock waits */
    }
    pthread_mutex_unlock(&pipeline->output_lock);
}

static void leave(struct pipeline *pipeline)
{
    if (atomic_fetch_sub(&pipeline->working, 1) == 1)
        eventfd_write(pipeline->event_fd, 1);
}

static void *work_on(void *argument)
{
    struct pipeline *pipeline = argument;
    struct buffer result = {0};
    for (struct work work; take(pipeline, &work);) {
        pipeline->steps->run(pipeline->steps->context, work.shared->item, work.entry, &result);
        buffer_append_byte(&result, '\n');
        release(pipeline, work.shared);
        deliver(pipeline, &work, &result);
    }
    buffer_free(&result);
    leave(pipeline);
    return NULL;
}

static void free_pipeline(struct pipeline *pipeline)
{
    if (pipeline->event_fd >= 0)
        close(pipeline->event_fd);
    backlog_free(&pipeline->backlog);
    free(pipeline->threads);
    free(pipeline);
}

struct pipeline *pipeline_start(const struct pipeline_steps *steps, struct rows *rows,
                                struct results *results, unsigned threads, struct mayfly_error *error)
{
    struct pipeline *pipeline = allocated(calloc(1, sizeof *pipeline));
    pipeline->steps = steps;
    pipeline->rows = rows;
    pipeline->results = results;
    pipeline->backlog.fd = -1;
    pipeline->threads = allocated(calloc(threads, sizeof *pipeline->threads));
    pipeline->working = 1; /* this thread counts until it has started the others */
    pthread_mutex_init(&pipeline->input_lock, NULL);
    pthread_mutex_init(&pipeline->output_lock, NULL);
    pthread_cond_init(&pipeline->has_room, NULL);
    note_progress(pipeline);
    pipeline->to_skip = pipeline->samples_done;

    pipeline->event_fd = eventfd(0, EFD_CLOEXEC);
    int failure = pipeline->event_fd < 0 ? errno : 0;
    while (!failure && pipeline->thread_count < threads) { /* the run can go on with fewer threads */
        pipeline->working++;
        failure = pthread_create(&pipeline->threads[pipeline->thread_count], NULL, work_on, pipeline);
        pipeline->working -= failure != 0;
        pipeline->thread_count += failure == 0;
    }
    if (!pipeline->thread_count) {
        mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot start a worker: %s", strerror(failure));
        free_pipeline(pipeline);
        return NULL;
    }
    leave(pipeline);
    return pipeline;
}

int pipeline_fd(const struct pipeline *pipeline)
{
    return pipeline->event_fd;
}

struct pipeline_progress pipeline_progress(struct pipeline *pipeline)
{
    return (struct pipeline_progress){pipeline->samples_done, pipeline->samples_passed, pipeline->rows_done};
}

bool pipeline_finish(struct pipeline *pipeline, struct mayfly_error *error)
{
    pthread_mutex_lock(&pipeline->output_lock);
    bool failed = pipeline->failed;
    pthread_mutex_unlock(&pipeline->output_lock);
    if (failed) {
        *error = pipeline->error;
        return false;
    }
    for (unsigned i = 0; i < pipeline->thread_count; i++)
        pthread_join(pipeline->threads[i], NULL);
    free_pipeline(pipeline);
    return true;
}

void pipeline_halt(struct pipeline *pipeline)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++; /* a write to a pipe that nobody reads would hold the lock for ever */
    pthread_mutex_timedlock(&pipeline->output_lock, &deadline);
}
