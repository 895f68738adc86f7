/*
 * Fibers: functions with stacks of their own that take turns on the event loop's thread.
 *
 * Each request is handled by one, so a handler reads as straight-line code and shared state needs no lock: it
 * can change only while the fiber sleeps. A sleep may end early, so always sleep in a loop on a condition.
 */
#ifndef SERVICE_RUNTIME_FIBER_H
#define SERVICE_RUNTIME_FIBER_H

#include "common/clock.h"

#include <math.h>
#include <stdbool.h>
#include <sys/queue.h>

#define FIBER_NEVER INFINITY /* deadlines are times of clock_now_s */

/* How long anything should keep the event loop from the sockets. */
#define FIBER_TURN_S 0.002

struct fiber;

/* The one event loop, made on first use; NULL if it cannot be. */
struct event_base *fiber_loop(void);

/* Has an event's timer fire after `delay_s`. */
struct event;
void fiber_set_timer(struct event *event, double delay_s);

/* The fiber first runs once the caller has returned to the loop or slept. NULL if there is no memory. */
struct fiber *fiber_start(void (*function)(void *), void *argument);
struct fiber *fiber_self(void);

/* Sleeps until woken, or until the deadline; false, at once, if that has passed. */
bool fiber_sleep(double deadline_s);

/*
 * For a long loop to call often: sleeps for one turn of the event loop if the fiber has had its share. Its
 * next sleep then ends at once, in case this one took a wake-up that was meant for that.
 */
void fiber_give_way(void);

/* May be called from any thread, so long as the fiber cannot end meanwhile. */
void fiber_wake(struct fiber *fiber);

/* Tells a fiber that nobody wants its answer any more. It stops when it sees fit. */
void fiber_cancel(struct fiber *fiber);
bool fiber_cancelled(void);

/* The same, after a turn of the event loop, in which it may learn that a client has left. */
bool fiber_cancelled_by_now(void);

/* Fibers that wait for something to change. A zeroed one is empty. */
struct fiber_condition {
    LIST_HEAD(, fiber) waiting;
};

bool fiber_wait(struct fiber_condition *condition, double deadline_s);
void fiber_broadcast(struct fiber_condition *condition);

/* For a change that sleeps midway, and that other fibers must not begin meanwhile. A zeroed one is free. */
struct fiber_lock {
    bool is_held;
    struct fiber_condition freed;
};

struct fiber_lock *fiber_lock(struct fiber_lock *lock);
void fiber_unlock(struct fiber_lock **lock);

/* Sleeps until the lock is free, and holds it to the end of the block. */
#define FIBER_LOCKED(lock)                                                                                   \
    __attribute__((cleanup(fiber_unlock), unused)) struct fiber_lock *held = fiber_lock(lock)

#endif
