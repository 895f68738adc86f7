/* What plain futexes (futex.c) and those that are locks with an owner (futex_lock.c) share. */
#ifndef GUEST_TASK_FUTEX_H
#define GUEST_TASK_FUTEX_H

#include "task/task.h"

/* A futex in shared memory is known by its physical address, and any other by its space and its address. */
struct futex_key {
    const struct address_space *space;
    uintptr_t address;
};

/* A futex as a call has just found it. Nothing else runs before the call blocks, so `value` holds till then.
 */
struct futex {
    int *address;
    struct futex_key key;
    int value;
};

struct futex_waiter {
    struct tree_node node; /* among all waiters, until it is woken */
    struct list lock_link; /* in futex_lock_waiters, while it has an `owner_id` and is not woken */
    struct futex_key key;
    uint32_t bits;
    struct wait_queue *queue;
    int task_id;
    int owner_id;              /* of the lock that it waits for, or 0 on a plain futex */
    struct futex_key lock_key; /* where FUTEX_WAIT_REQUEUE_PI expects to be moved; else zeros */
    bool owner_died;           /* it was given the lock, but must still write that down */
};

extern struct list futex_lock_waiters; /* longest waiting first */

/* The waiters at one key, longest waiting first. The body may wake the waiter, or move it to another key. */
struct futex_waiter *futex_first_waiter(struct futex_key key);
struct futex_waiter *futex_next_waiter(const struct futex_waiter *waiter);
// NOLINTBEGIN(bugprone-macro-parentheses)
#define futex_for_each_waiter(waiter, key)                                                                   \
    for (struct futex_waiter *waiter = futex_first_waiter(key), *waiter##_next;                              \
         waiter && (waiter##_next = futex_next_waiter(waiter), true); waiter = waiter##_next)
// NOLINTEND(bugprone-macro-parentheses)

/* Puts the waiter last in line at a key, and takes it out of any line that it was in. */
void futex_enqueue(struct futex_waiter *waiter, struct futex_key key);

int futex_find(int *address, bool private, struct futex *futex);

static inline bool futex_keys_equal(struct futex_key a, struct futex_key b)
{
    return a.space == b.space && a.address == b.address;
}

/* Queues the waiter until it is woken, giving 0, or else -ETIMEDOUT or -EINTERRUPTED. */
int futex_sleep(struct futex_waiter *waiter, uint64_t deadline_ns);
void futex_rouse(struct futex_waiter *waiter);
void futex_wake_one(int *address);

/* The operations whose names end in _PI. A deadline of 0 only tries. */
long futex_lock(const struct futex *futex, uint64_t deadline_ns);
long futex_unlock(const struct futex *futex);
long futex_wait_for_lock(const struct futex *futex, const struct futex *lock, uint64_t deadline_ns);
long futex_move_to_lock(const struct futex *futex, const struct futex *lock, int count);

/* Passes on the locks that the current task holds, when it exits or starts another program. */
void futex_abandon_locks(void);

#endif
