/* Blocking, waking and time. */
#ifndef GUEST_TASK_WAIT_H
#define GUEST_TASK_WAIT_H

#include "lib/list.h"
#include "lib/tree.h"

#include <time.h>

#define NO_DEADLINE UINT64_MAX

uint64_t clock_monotonic_ns(void); /* deadlines are on this clock */
uint64_t clock_realtime_ns(void);

/* Reads a user's relative timeout, where NULL is for ever. 0, -EFAULT or -EINVAL. */
int clock_deadline_after(const struct timespec *user_timeout, uint64_t *deadline_ns);

/*
 * A call that a stop interrupts starts again, and must keep its deadline. So it begins with deadline_resume,
 * which gives `fresh_ns` the first time, and on an interruption it returns what deadline_suspend does.
 */
uint64_t deadline_resume(uint64_t fresh_ns);
int deadline_suspend(uint64_t deadline_ns);

/* Reads a user's absolute time on one of the two clocks, where NULL is never. 0, -EFAULT or -EINVAL. */
int clock_deadline_at(const struct timespec *user_time, bool realtime, uint64_t *deadline_ns);

/* A zeroed queue is ready for use. */
struct wait_queue {
    struct list waiters;
};

/* Stays on its queue until list_remove(&waiter->link). `notify` must not block. */
struct waiter {
    struct list link;
    void (*notify)(struct waiter *waiter);
};

void wait_add(struct wait_queue *queue, struct waiter *waiter);
void wait_wake(struct wait_queue *queue); /* notifies every waiter; never switches tasks */

/*
 * Blocks until the queue (which may be NULL) is woken, giving 0, or else -ETIMEDOUT or -EINTERRUPTED. Check
 * the condition again afterwards. A task that is killed gets -EINTERRUPTED too, so callers always unwind.
 */
int wait_on(struct wait_queue *queue, uint64_t deadline_ns);

/* Likewise, but deaf to signals. For waits that are sure to end soon. */
int wait_uninterrupted(struct wait_queue *queue, uint64_t deadline_ns);

/* Calls `expire`, which must not block, once at the deadline. A zeroed timer is stopped. */
struct timer {
    struct tree_node node;
    uint64_t deadline_ns;
    void (*expire)(struct timer *timer);
};

void timer_start(struct timer *timer, uint64_t deadline_ns);
void timer_stop(struct timer *timer);

#endif
