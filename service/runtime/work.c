/* Threads made on demand. The one that ran last runs next, and one that stays idle ends. */
#include "service/runtime/work.h"

#include "common/thread.h"
#include "service/runtime/fiber.h"

#include <errno.h>
#include <time.h>

enum {
    IDLE_S = 10,
    STACK_BYTES = 1024 * 1024,
};

struct worker {
    pthread_cond_t given;
    struct work *work;
    LIST_ENTRY(worker) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, worker) idle;

/* Called with the lock held. Leaves `work` NULL if none came. */
static void await_work(struct worker *worker)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += IDLE_S;
    worker->work = NULL;
    LIST_INSERT_HEAD(&idle, worker, link);
    while (!worker->work)
        if (pthread_cond_clockwait(&worker->given, &lock, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT)
            break;
    if (!worker->work)
        LIST_REMOVE(worker, link);
}

static void *run_worker(void *first)
{
    struct worker worker = {.given = PTHREAD_COND_INITIALIZER, .work = first};
    while (worker.work) {
        worker.work->function(worker.work->argument);
        pthread_mutex_lock(&lock);
        worker.work->done = true;
        fiber_wake(worker.work->owner);
        await_work(&worker);
        pthread_mutex_unlock(&lock);
    }
    pthread_cond_destroy(&worker.given);
    return NULL; /* NOLINT(clang-analyzer-core.StackAddressEscape): await_work unlisted it */
}

bool work_start(struct work *work, void (*function)(void *), void *argument)
{
    *work = (struct work){.function = function, .argument = argument, .owner = fiber_self()};
    pthread_mutex_lock(&lock);
    struct worker *worker = LIST_FIRST(&idle);
    if (worker) {
        LIST_REMOVE(worker, link);
        worker->work = work;
        pthread_cond_signal(&worker->given);
    }
    pthread_mutex_unlock(&lock);
    return worker || thread_start(run_worker, work, STACK_BYTES) == 0;
}

bool work_done(struct work *work)
{
    pthread_mutex_lock(&lock);
    bool done = work->done;
    pthread_mutex_unlock(&lock);
    return done;
}

void work_run(void (*function)(void *), void *argument)
{
    struct work work;
    if (!fiber_self() || !work_start(&work, function, argument)) {
        function(argument);
        return;
    }
    while (!work_done(&work))
        fiber_sleep(FIBER_NEVER);
}

void work_run_if_large(size_t size, void (*function)(void *), void *argument)
{
    if (size <= WORK_SMALL_BYTES || !fiber_self()) {
        function(argument);
        return;
    }
    work_run(function, argument);
    fiber_wake(fiber_self());
}
