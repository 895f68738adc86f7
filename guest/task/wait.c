/* Wait queues and timers. */
#include "task/clock.h"
#include "task/scheduler.h"

struct sleeper {
    struct waiter waiter;
    struct timer timer;
    struct task *task;
    bool woken;
};

static struct tree timers; /* soonest first */

static struct timer *timer_of(const struct tree_node *node)
{
    return tree_item(node, struct timer, node);
}

static bool is_sooner(const struct tree_node *node, const struct tree_node *other)
{
    return timer_of(node)->deadline_ns < timer_of(other)->deadline_ns;
}

void timer_stop(struct timer *timer)
{
    tree_remove(&timer->node, NULL);
}

void timer_start(struct timer *timer, uint64_t deadline_ns)
{
    timer_stop(timer);
    timer->deadline_ns = deadline_ns;
    tree_add(&timers, &timer->node, is_sooner, NULL);
    scheduler_timers_changed();
}

uint64_t timer_next_deadline(void)
{
    const struct timer *first = timer_of(tree_first(&timers));
    return first ? first->deadline_ns : NO_DEADLINE;
}

void timer_run_expired(uint64_t now_ns)
{
    for (struct timer *timer; (timer = timer_of(tree_first(&timers))) && timer->deadline_ns <= now_ns;) {
        timer_stop(timer);
        timer->expire(timer);
    }
}

uint64_t deadline_resume(uint64_t fresh_ns)
{
    uint64_t deadline_ns = current->unfinished_deadline_ns;
    current->unfinished_deadline_ns = 0;
    return deadline_ns ? deadline_ns : fresh_ns;
}

int deadline_suspend(uint64_t deadline_ns)
{
    current->unfinished_deadline_ns = deadline_ns;
    return -EINTERRUPTED_SLEEP;
}

void wait_add(struct wait_queue *queue, struct waiter *waiter)
{
    list_append(&queue->waiters, &waiter->link);
}

void wait_wake(struct wait_queue *queue)
{
    list_for_each_safe (waiter, &queue->waiters, struct waiter, link)
        waiter->notify(waiter);
}

static void sleeper_notify(struct waiter *waiter)
{
    struct sleeper *sleeper = CONTAINER_OF(waiter, struct sleeper, waiter);

    /* Leaving now lets the queue's owner free it before the sleeper runs. */
    list_remove(&waiter->link);
    sleeper->woken = true;
    scheduler_wake(sleeper->task);
}

static void sleeper_expire(struct timer *timer)
{
    scheduler_wake(CONTAINER_OF(timer, struct sleeper, timer)->task);
}

int wait_uninterrupted(struct wait_queue *queue, uint64_t deadline_ns)
{
    struct sleeper sleeper = {
        .waiter.notify = sleeper_notify, .timer.expire = sleeper_expire, .task = current};
    bool timed = deadline_ns != NO_DEADLINE;
    if (timed && deadline_ns <= clock_monotonic_ns())
        return -ETIMEDOUT;
    if (timed)
        timer_start(&sleeper.timer, deadline_ns);
    if (queue)
        wait_add(queue, &sleeper.waiter);

    scheduler_block();

    bool expired = timed && !tree_linked(&sleeper.timer.node);
    timer_stop(&sleeper.timer);
    list_remove(&sleeper.waiter.link);
    if (sleeper.woken)
        return 0;
    return expired ? -ETIMEDOUT : current->interrupted ? -EINTERRUPTED : 0;
}

int wait_on(struct wait_queue *queue, uint64_t deadline_ns)
{
    return current->interrupted ? -EINTERRUPTED : wait_uninterrupted(queue, deadline_ns);
}
