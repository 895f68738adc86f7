/*
 * Futexes. A futex in shared memory is identified by its physical address, and any other by its address space
 * and its virtual address.
 */
#include "memory/table.h"
#include "task/clock.h"
#include "task/process.h"

#include <linux/futex.h>

struct futex_key {
    const struct address_space *space;
    uintptr_t address;
};

struct futex_waiter {
    struct list link;
    struct futex_key key;
    uint32_t bits;
    struct wait_queue queue;
};

static struct list waiters; /* longest waiting first */

static int find_key(int *address, bool private, struct futex_key *key, int *value)
{
    struct address_space *space = current->process->space;
    *key = (struct futex_key){space, (uintptr_t)address};
    if (key->address % sizeof *address)
        return -EINVAL;
    if (key->address >= USER_END || user_copy(value, address, sizeof *value))
        return -EFAULT;
    if (!private && space_find(space, key->address)->shared)
        *key = (struct futex_key){NULL, (*table_find(space, key->address) & ENTRY_ADDRESS) +
                                            key->address % PAGE_SIZE};
    return 0;
}

static long wait_at(struct futex_key key, uint32_t bits, uint64_t deadline_ns)
{
    struct futex_waiter waiter = {.key = key, .bits = bits};
    int error;
    list_append(&waiters, &waiter.link);
    do
        error = wait_on(&waiter.queue, deadline_ns);
    while (list_linked(&waiter.link) && !error);
    if (!list_linked(&waiter.link))
        return 0;
    list_remove(&waiter.link);
    return error == -EINTERRUPTED && deadline_ns != NO_DEADLINE ? -EINTERRUPTED_SLEEP : error;
}

/* Wakes some waiters, and moves the next ones to another key. */
static long wake_at(struct futex_key key, uint32_t bits, long wake_count, struct futex_key target,
                    long move_count)
{
    long count = 0;
    list_for_each_safe (waiter, &waiters, struct futex_waiter, link) {
        if (count >= wake_count + move_count)
            break;
        if (waiter->key.space != key.space || waiter->key.address != key.address || !(waiter->bits & bits))
            continue;
        if (count++ < wake_count) {
            list_remove(&waiter->link);
            wait_wake(&waiter->queue);
        } else {
            waiter->key = target;
        }
    }
    return count;
}

static int find_deadline(int operation, const struct timespec *timeout, uint64_t *deadline_ns)
{
    struct timespec time;
    if (!timeout || (operation & FUTEX_CMD_MASK) == FUTEX_WAIT)
        return clock_deadline_after(timeout, deadline_ns);
    if (user_copy(&time, timeout, sizeof time))
        return -EFAULT;
    if (timespec_to_ns(time, deadline_ns))
        return -EINVAL;
    if (operation & FUTEX_CLOCK_REALTIME) {
        uint64_t now_ns = clock_realtime_ns();
        *deadline_ns = ns_add(clock_monotonic_ns(), *deadline_ns - MIN(*deadline_ns, now_ns));
    }
    return 0;
}

SYSCALL(futex, int *address, int operation, int argument, const struct timespec *timeout, int *other,
        int third)
{
    int command = operation & FUTEX_CMD_MASK, value, other_value;
    bool private = operation & FUTEX_PRIVATE_FLAG;
    uint32_t bits =
        command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET ? (uint32_t)third : UINT32_MAX;
    struct futex_key key, other_key;
    uint64_t deadline_ns;
    int error = bits ? find_key(address, private, &key, &value) : -EINVAL;
    if (error)
        return error;

    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        if ((error = find_deadline(operation, timeout, &deadline_ns)))
            return error;
        return value == argument ? wait_at(key, bits, deadline_ns) : -EAGAIN;
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake_at(key, bits, MAX(argument, 1), key, 0);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        if ((error = find_key(other, private, &other_key, &other_value)))
            return error;
        if (command == FUTEX_CMP_REQUEUE && value != third)
            return -EAGAIN;
        return wake_at(key, bits, argument, other_key, (int)(intptr_t)timeout);
    default:
        return -ENOSYS;
    }
}

void futex_wake_one(int *address)
{
    sys_futex(address, FUTEX_WAKE, 1, NULL, NULL, 0);
}
