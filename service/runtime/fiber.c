/* Fibers over ucontext. Each owns a libevent event, which resumes it when it is activated or times out. */
#include "service/runtime/fiber.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(saved, bottom, size) ((void)(saved))
#define __sanitizer_finish_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#endif

enum {
    STACK_BYTES = 512 * 1024,
    GUARD_BYTES = 64 * 1024,
    SPARE_MAX = 64,
};

struct fiber {
    ucontext_t context;
    char *mapping;
    struct event *event;
    void (*function)(void *); /* NULL once it has returned */
    void *argument;
    bool cancelled, was_woken; /* the second: its last sleep was not ended by its timer alone */
    LIST_ENTRY(fiber) link;    /* in a condition, or among the spares */
};

static struct event_base *loop;
static ucontext_t loop_context;
static const void *loop_stack;
static size_t loop_stack_size;
static struct fiber *current;
static double turn_ends_s; /* 0 until the current fiber first offers to give way */
static LIST_HEAD(, fiber) spares;
static unsigned spare_count;

struct event_base *fiber_loop(void)
{
    struct event_config *config = !loop && evthread_use_pthreads() == 0 ? event_config_new() : NULL;
    if (config) {
        /* Otherwise fibers that keep being woken would keep it from ever looking at the sockets. */
        event_config_set_max_dispatch_interval(config, &(struct timeval){0, (long)(FIBER_TURN_S * 1e6)}, -1,
                                               0);
        loop = event_base_new_with_config(config);
        event_config_free(config);
    }
    return loop;
}

void fiber_set_timer(struct event *event, double delay_s)
{
    long delay_us = delay_s <= 0 ? 0 : delay_s > 1e9 ? (long)1e15 : (long)(delay_s * 1e6);
    event_add(event, &(struct timeval){delay_us / 1000000, delay_us % 1000000});
}

static void return_to_loop(bool for_good)
{
    void *saved = NULL;
    __sanitizer_start_switch_fiber(for_good ? NULL : &saved, loop_stack, loop_stack_size);
    swapcontext(&current->context, &loop_context);
    __sanitizer_finish_switch_fiber(saved, &loop_stack, &loop_stack_size);
}

static void enter(void)
{
    __sanitizer_finish_switch_fiber(NULL, &loop_stack, &loop_stack_size);
    current->function(current->argument);
    current->function = NULL;
    return_to_loop(true);
}

static void destroy(struct fiber *fiber)
{
    if (fiber->event)
        event_free(fiber->event);
    if (fiber->mapping != MAP_FAILED)
        munmap(fiber->mapping, GUARD_BYTES + STACK_BYTES);
    free(fiber);
}

static void resume(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    struct fiber *fiber = current = argument;
    fiber->was_woken = what != EV_TIMEOUT;
    void *saved = NULL;
    __sanitizer_start_switch_fiber(&saved, fiber->mapping + GUARD_BYTES, STACK_BYTES);
    swapcontext(&loop_context, &fiber->context);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
    current = NULL;
    turn_ends_s = 0;
    if (fiber->function)
        return;

    event_del(fiber->event);
    if (spare_count == SPARE_MAX) {
        destroy(fiber);
        return;
    }
    LIST_INSERT_HEAD(&spares, fiber, link);
    spare_count++;
}

static struct fiber *allocate(void)
{
    struct fiber *fiber = LIST_FIRST(&spares);
    if (fiber) {
        LIST_REMOVE(fiber, link);
        spare_count--;
        return fiber;
    }
    fiber = calloc(1, sizeof *fiber);
    if (!fiber)
        return NULL;
    fiber->event = event_new(loop, -1, 0, resume, fiber);
    fiber->mapping =
        mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (fiber->event && fiber->mapping != MAP_FAILED &&
        mprotect(fiber->mapping + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0)
        return fiber;
    destroy(fiber);
    return NULL;
}

static void prepare(struct fiber *fiber)
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->mapping + GUARD_BYTES, .ss_size = STACK_BYTES};
    makecontext(&fiber->context, enter, 0);
}

struct fiber *fiber_start(void (*function)(void *), void *argument)
{
    struct fiber *fiber = allocate();
    if (!fiber)
        return NULL;
    fiber->function = function;
    fiber->argument = argument;
    fiber->cancelled = false;
    prepare(fiber);
    fiber_wake(fiber);
    return fiber;
}

struct fiber *fiber_self(void)
{
    return current;
}

bool fiber_sleep(double deadline_s)
{
    if (deadline_s != FIBER_NEVER) {
        double delay_s = deadline_s - clock_now_s();
        if (delay_s <= 0)
            return false;
        fiber_set_timer(current->event, delay_s);
    }
    return_to_loop(false);
    event_del(current->event);
    return true;
}

static void sleep_one_turn(void)
{
    fiber_set_timer(current->event, 0);
    fiber_sleep(FIBER_NEVER);
}

void fiber_give_way(void)
{
    double now_s = clock_now_s();
    if (!turn_ends_s)
        turn_ends_s = now_s + FIBER_TURN_S;
    if (now_s < turn_ends_s)
        return;
    sleep_one_turn();
    fiber_wake(current);
}

void fiber_wake(struct fiber *fiber)
{
    /* Not EV_TIMEOUT: setting a timer would cancel that. */
    event_active(fiber->event, EV_READ, 0);
}

void fiber_cancel(struct fiber *fiber)
{
    fiber->cancelled = true;
    fiber_wake(fiber);
}

bool fiber_cancelled(void)
{
    return current->cancelled;
}

bool fiber_cancelled_by_now(void)
{
    do /* only a timer is sure to come after a look at the sockets */
        sleep_one_turn();
    while (current->was_woken);
    return current->cancelled;
}

bool fiber_wait(struct fiber_condition *condition, double deadline_s)
{
    LIST_INSERT_HEAD(&condition->waiting, current, link);
    bool in_time = fiber_sleep(deadline_s);
    LIST_REMOVE(current, link);
    return in_time;
}

void fiber_broadcast(struct fiber_condition *condition)
{
    for (struct fiber *fiber = LIST_FIRST(&condition->waiting); fiber; fiber = LIST_NEXT(fiber, link))
        fiber_wake(fiber);
}

struct fiber_lock *fiber_lock(struct fiber_lock *lock)
{
    while (lock->is_held)
        fiber_wait(&lock->freed, FIBER_NEVER);
    lock->is_held = true;
    return lock;
}

void fiber_unlock(struct fiber_lock **lock)
{
    (*lock)->is_held = false;
    fiber_broadcast(&(*lock)->freed);
}
