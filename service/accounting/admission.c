/*
 * The queue of one-shot calls. Few calls use all the memory that they may, so none is set aside: a call
 * starts while the host could still give it all of its limit.
 */
#include "service/accounting/admission.h"

#include "service/accounting/host_memory.h"
#include "service/accounting/metrics.h"
#include "service/accounting/shares.h"
#include "service/runtime/errors.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"

#include <inttypes.h>
#include <stdlib.h>

#define MEMORY_POLL_S 0.05

struct waiter {
    struct fiber *fiber;
    TAILQ_ENTRY(waiter) link;
};

/* The calls of one owner that wait. It exists only while there are some. */
struct line {
    struct owner *owner;
    TAILQ_HEAD(, waiter) waiters;
    TAILQ_ENTRY(line) link;
};

static TAILQ_HEAD(, line) lines = TAILQ_HEAD_INITIALIZER(lines); /* the one that moved last is last */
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

/* A new call cannot be held until its first tick, so a flood of short ones is kept to its share here. */
static bool may_have_more(const struct owner *owner)
{
    return owner->uses[USE_CALLS] < owner->grant.max_calls &&
           (!shares_are_contested(owner) || owner->uses[USE_SHORT_CALLS] < shares_short_calls(owner));
}

/* Of the lines that their own limits do not stop, the first of those with the fewest calls running. */
static struct line *next_line(void)
{
    struct line *next = NULL, *line;
    TAILQ_FOREACH (line, &lines, link)
        if ((!next || line->owner->uses[USE_CALLS] < next->owner->uses[USE_CALLS]) &&
            may_have_more(line->owner))
            next = line;
    return next;
}

/* However long the calls of others hold all the places, each key can have one call running. */
static bool may_start(const struct owner *owner, uint32_t memory_mib)
{
    if (!may_have_more(owner) || (running && !admission_has_memory(memory_mib)))
        return false;
    if (running && !owner->uses[USE_CALLS])
        return true;
    const struct line *next = next_line();
    return running < settings.max_running &&
           (!next || next->owner == owner || owner->uses[USE_CALLS] < next->owner->uses[USE_CALLS]);
}

static void wake_line(const struct line *line)
{
    if (line)
        fiber_wake(TAILQ_FIRST(&line->waiters)->fiber);
}

static struct line *line_of(const struct owner *owner)
{
    struct line *line = owner->uses[USE_QUEUE] ? TAILQ_FIRST(&lines) : NULL;
    while (line && line->owner != owner)
        line = TAILQ_NEXT(line, link);
    return line;
}

static bool await_turn(struct owner *owner, uint32_t memory_mib, double deadline_s)
{
    struct line *line = line_of(owner);
    if (!line) {
        line = allocated(calloc(1, sizeof *line));
        line->owner = owner;
        TAILQ_INIT(&line->waiters);
        TAILQ_INSERT_TAIL(&lines, line, link);
    }
    struct waiter self = {.fiber = fiber_self()};
    TAILQ_INSERT_TAIL(&line->waiters, &self, link);
    queued++;
    owner->uses[USE_QUEUE]++;
    bool admitted = false;
    while (!fiber_cancelled() && clock_now_s() < deadline_s && owner->grant.max_calls) {
        bool first = TAILQ_FIRST(&line->waiters) == &self;
        admitted = first && may_start(owner, memory_mib);
        if (admitted)
            break;
        fiber_sleep(first ? clock_now_s() + MEMORY_POLL_S : deadline_s);
    }
    queued--;
    TAILQ_REMOVE(&line->waiters, &self, link);
    if (!--owner->uses[USE_QUEUE]) {
        TAILQ_REMOVE(&lines, line, link);
        free(line);
    } else {
        if (admitted) {
            TAILQ_REMOVE(&lines, line, link);
            TAILQ_INSERT_TAIL(&lines, line, link);
        }
        wake_line(line);
    }
    wake_line(next_line());
    return admitted;
}

bool admission_check_allowed(const struct owner *owner, struct mayfly_error *error)
{
    return owner->grant.max_calls || mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                                                 "this key may make no one-shot calls: its max_calls is 0");
}

static bool fail_to_start(const struct owner *owner, double waited_s, struct mayfly_error *error)
{
    enum mayfly_error_kind kind = fiber_cancelled() ? SERVE_ERROR_CANCELLED : SERVE_ERROR_OVERLOADED;
    if (!admission_check_allowed(owner, error))
        return false;
    if (owner->uses[USE_CALLS] >= owner->grant.max_calls)
        return mayfly_fail(error, kind,
                           "the call could not start within %.0f s: this key has its max_calls of %" PRIu64
                           " running",
                           waited_s, owner->grant.max_calls);
    return mayfly_fail(error, kind, "the server is overloaded: the call could not start within %.0f s",
                       waited_s);
}

static bool enter(struct owner *owner, uint32_t memory_mib, double deadline_s, uint64_t max_queue,
                  struct mayfly_error *error)
{
    double arrived_s = clock_now_s();
    shares_note_call(owner);
    if (owner->uses[USE_QUEUE] || !may_start(owner, memory_mib)) {
        if (queued >= max_queue && !owner_is_within_part(owner, USE_QUEUE, 1, max_queue))
            return mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                               "the server is overloaded: %" PRIu64 " calls are running and %" PRIu64
                               " waiting%s (--max-queue)",
                               owner->uses[USE_CALLS], owner->uses[USE_QUEUE],
                               owners_are_many() ? " for this key" : "");
        if (!await_turn(owner, memory_mib, deadline_s))
            return fail_to_start(owner, clock_now_s() - arrived_s, error);
    }
    running++;
    owner->uses[USE_CALLS]++;
    histogram_add(&metrics.queue_wait, clock_now_s() - arrived_s);
    return true;
}

bool admission_enter(struct owner *owner, uint32_t memory_mib, double deadline_s, struct mayfly_error *error)
{
    return enter(owner, memory_mib, deadline_s, settings.max_queue, error);
}

bool admission_enter_promised(struct owner *owner, uint32_t memory_mib, struct mayfly_error *error)
{
    return enter(owner, memory_mib, FIBER_NEVER, UINT64_MAX, error);
}

void admission_leave(struct owner *owner)
{
    running--;
    owner->uses[USE_CALLS]--;
    const struct line *next = next_line(), *own = line_of(owner);
    wake_line(next);
    if (own != next)
        wake_line(own);
}

unsigned admission_running(void)
{
    return running;
}

unsigned admission_queued(void)
{
    return queued;
}
