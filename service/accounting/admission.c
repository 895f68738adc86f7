/*
 * The queue of one-shot calls. Few calls use all the memory that they may, so none is set aside: a call
 * starts while the host could still give it all of its limit.
 */
#include "service/accounting/admission.h"

#include "service/accounting/host_memory.h"
#include "service/accounting/metrics.h"
#include "service/runtime/errors.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"

#define MEMORY_POLL_S 0.05

struct waiter {
    struct fiber *fiber;
    TAILQ_ENTRY(waiter) link;
};

static TAILQ_HEAD(, waiter) queue = TAILQ_HEAD_INITIALIZER(queue);
static unsigned running, queued;

bool admission_has_memory(uint32_t memory_mib)
{
    static double read_at_s = -INFINITY;
    static uint64_t available_mib = UINT64_MAX;

    if (clock_now_s() - read_at_s >= MEMORY_POLL_S) {
        read_at_s = clock_now_s();
        available_mib = host_memory_available_mib();
    }
    return available_mib >= memory_mib;
}

static bool has_room(uint32_t memory_mib)
{
    return !running || (running < settings.max_running && admission_has_memory(memory_mib));
}

static void wake_first(void)
{
    if (!TAILQ_EMPTY(&queue))
        fiber_wake(TAILQ_FIRST(&queue)->fiber);
}

static bool await_turn(uint32_t memory_mib, double deadline_s)
{
    struct waiter self = {.fiber = fiber_self()};
    TAILQ_INSERT_TAIL(&queue, &self, link);
    queued++;
    bool admitted = false;
    while (!fiber_cancelled() && clock_now_s() < deadline_s) {
        bool first = TAILQ_FIRST(&queue) == &self;
        admitted = first && has_room(memory_mib);
        if (admitted)
            break;
        fiber_sleep(first ? clock_now_s() + MEMORY_POLL_S : deadline_s);
    }
    queued--;
    TAILQ_REMOVE(&queue, &self, link);
    wake_first();
    return admitted;
}

static bool enter(uint32_t memory_mib, double deadline_s, uint64_t max_queue, struct mayfly_error *error)
{
    double arrived_s = clock_now_s();
    if (queued || !has_room(memory_mib)) {
        if (queued >= max_queue)
            return mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                               "the server is overloaded: %u calls are running and %u waiting (--max-queue)",
                               running, queued);
        if (!await_turn(memory_mib, deadline_s))
            return mayfly_fail(error, fiber_cancelled() ? SERVE_ERROR_CANCELLED : SERVE_ERROR_OVERLOADED,
                               "the server is overloaded: the call could not start within %.0f s",
                               clock_now_s() - arrived_s);
    }
    running++;
    histogram_add(&metrics.queue_wait, clock_now_s() - arrived_s);
    return true;
}

bool admission_enter(uint32_t memory_mib, double deadline_s, struct mayfly_error *error)
{
    return enter(memory_mib, deadline_s, settings.max_queue, error);
}

bool admission_enter_promised(uint32_t memory_mib, struct mayfly_error *error)
{
    return enter(memory_mib, FIBER_NEVER, UINT64_MAX, error);
}

void admission_leave(void)
{
    running--;
    wake_first();
}

unsigned admission_running(void)
{
    return running;
}

unsigned admission_queued(void)
{
    return queued;
}
