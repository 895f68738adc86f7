/*
 * Futexes that hold the id of their owner: the priority-inheriting kind, which the kernel hands from one
 * owner to the next, and the robust kind, which it marks when the owner dies. Priorities have no effect here,
 * so there is nothing to inherit.
 */
#include "task/futex.h"
#include "task/process.h"

#include <linux/futex.h>

#define CHAIN_LENGTH_MAX 1024

static int store(int *address, uint32_t value)
{
    return user_copy(address, &value, sizeof value);
}

static struct futex_waiter *first_in_line(struct futex_key key)
{
    futex_for_each_waiter (waiter, key)
        if (waiter->owner_id)
            return waiter;
    return NULL;
}

static void hand_over(struct futex_waiter *heir)
{
    futex_rouse(heir);
    futex_for_each_waiter (waiter, heir->key)
        if (waiter->owner_id)
            waiter->owner_id = heir->task_id;
}

/* The owner of the lock that a task waits for, or 0. */
static int awaited_owner(int task_id)
{
    list_for_each (waiter, &futex_lock_waiters, struct futex_waiter, lock_link)
        if (waiter->task_id == task_id)
            return waiter->owner_id;
    return 0;
}

/* Returns 0 if the task has taken the lock, the id of the owner that it must wait for, or an error. */
static int contend(const struct futex *lock, int task_id)
{
    const struct futex_waiter *rival = first_in_line(lock->key);
    int owner_id = rival ? rival->owner_id : lock->value & FUTEX_TID_MASK;
    if (!owner_id)
        return store(lock->address, task_id | (lock->value & FUTEX_OWNER_DIED));
    for (int id = owner_id, length = 0; id; id = awaited_owner(id))
        if (id == task_id || ++length > CHAIN_LENGTH_MAX)
            return -EDEADLK;
    if (store(lock->address, lock->value | FUTEX_WAITERS))
        return -EFAULT;
    return task_find(owner_id) ? owner_id : -ESRCH;
}

/* An owner that dies may have no way to write to the lock, so its heir does that. */
static long await_lock(struct futex_waiter *waiter, int *address, uint64_t deadline_ns)
{
    int error = futex_sleep(waiter, deadline_ns);
    return error || !waiter->owner_died ? error
                                        : store(address, current->id | FUTEX_WAITERS | FUTEX_OWNER_DIED);
}

long futex_lock(const struct futex *futex, uint64_t deadline_ns)
{
    int owner_id = contend(futex, current->id);
    if (owner_id <= 0 || !deadline_ns)
        return owner_id <= 0 ? owner_id : -EAGAIN;
    long result = await_lock(&(struct futex_waiter){.key = futex->key, .owner_id = owner_id}, futex->address,
                             deadline_ns);
    return result == -EINTERRUPTED ? -EINTERRUPTED_UNSEEN : result;
}

long futex_unlock(const struct futex *futex)
{
    if ((futex->value & FUTEX_TID_MASK) != current->id)
        return -EPERM;
    struct futex_waiter *heir = first_in_line(futex->key);
    int error = store(futex->address, heir ? heir->task_id | FUTEX_WAITERS : 0);
    if (heir && !error)
        hand_over(heir);
    return error;
}

long futex_wait_for_lock(const struct futex *futex, const struct futex *lock, uint64_t deadline_ns)
{
    if (futex_keys_equal(futex->key, lock->key))
        return -EINVAL;
    struct futex_waiter waiter = {.key = futex->key, .lock_key = lock->key};
    long result = await_lock(&waiter, lock->address, deadline_ns);
    return result != -EINTERRUPTED ? result : waiter.owner_id ? -EAGAIN : -EINTERRUPTED_UNSEEN;
}

long futex_move_to_lock(const struct futex *futex, const struct futex *lock, int count)
{
    struct futex state = *lock;
    long moved = 0;
    if (futex_keys_equal(futex->key, lock->key))
        return -EINVAL;
    futex_for_each_waiter (waiter, futex->key) {
        if (moved > count)
            break;
        if (!futex_keys_equal(waiter->lock_key, lock->key))
            return -EINVAL;
        int owner_id = contend(&state, waiter->task_id);
        if (owner_id < 0 || user_copy(&state.value, state.address, sizeof state.value))
            return owner_id < 0 ? owner_id : -EFAULT;
        waiter->owner_id = owner_id;
        futex_enqueue(waiter, lock->key);
        if (!owner_id)
            futex_rouse(waiter);
        moved++;
    }
    return moved;
}

/* The lowest bit of an entry says that the lock is of the priority-inheriting kind. */
static void mark_owner_dead(uintptr_t entry, long offset, bool is_pending)
{
    int *address = (int *)((entry & ~1UL) + offset);
    struct futex futex;
    if (futex_find(address, false, &futex))
        return;
    int owner_id = futex.value & FUTEX_TID_MASK;
    bool is_ours = owner_id == current->id;
    if (is_ours)
        store(address, (futex.value & FUTEX_WAITERS) | FUTEX_OWNER_DIED);

    /* The task may have died after letting go of the pending lock, but before waking anyone. */
    if (!(entry & 1) && (is_ours ? futex.value & FUTEX_WAITERS : is_pending && !owner_id))
        futex_wake_one(address);
}

static void walk_robust_list(const struct robust_list_head *user_head)
{
    struct robust_list_head head;
    if (user_copy(&head, user_head, sizeof head))
        return;
    uintptr_t entry = (uintptr_t)head.list.next, pending = (uintptr_t)head.list_op_pending, next;
    for (int count = 0; count < ROBUST_LIST_LIMIT && (entry & ~1UL) != (uintptr_t)user_head;
         count++, entry = next) {
        if (user_copy(&next, (void *)(entry & ~1UL), sizeof next))
            return;
        if (entry != pending)
            mark_owner_dead(entry, head.futex_offset, false);
    }
    if (pending)
        mark_owner_dead(pending, head.futex_offset, true);
}

void futex_abandon_locks(void)
{
    if (current->robust_list)
        walk_robust_list(current->robust_list);
    current->robust_list = NULL;
    list_for_each_safe (waiter, &futex_lock_waiters, struct futex_waiter, lock_link) {
        if (waiter->owner_id == current->id) {
            waiter->owner_died = true;
            hand_over(waiter);
        }
    }
}

SYSCALL(set_robust_list, struct robust_list_head *head, size_t size)
{
    if (size != sizeof *head)
        return -EINVAL;
    current->robust_list = head;
    return 0;
}

SYSCALL(get_robust_list, int id, uintptr_t *user_head, size_t *user_size)
{
    const struct task *task = task_named(id);
    if (!task || !caller_may_inspect(task->process))
        return task ? -EPERM : -ESRCH;
    return user_copy(user_size, &(size_t){sizeof *task->robust_list}, sizeof *user_size) |
           user_copy(user_head, &task->robust_list, sizeof *user_head);
}
