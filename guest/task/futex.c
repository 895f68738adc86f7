/* Futexes: waiting on a word of memory, and waking those who do. */
#include "task/futex.h"

#include "memory/table.h"
#include "task/clock.h"

#include <linux/futex.h>

struct list futex_lock_waiters;
static struct tree waiters_by_key;

static struct futex_waiter *waiter_of(const struct tree_node *node)
{
    return tree_item(node, struct futex_waiter, node);
}

static bool key_precedes(struct futex_key a, struct futex_key b)
{
    return a.space != b.space ? (uintptr_t)a.space < (uintptr_t)b.space : a.address < b.address;
}

static bool waiter_precedes(const struct tree_node *node, const struct tree_node *other)
{
    return key_precedes(waiter_of(node)->key, waiter_of(other)->key);
}

struct futex_waiter *futex_first_waiter(struct futex_key key)
{
    struct futex_waiter *first = NULL;
    for (const struct tree_node *node = tree_root(&waiters_by_key); node;) {
        struct futex_waiter *waiter = waiter_of(node);
        first = futex_keys_equal(waiter->key, key) ? waiter : first;
        node = node->below[key_precedes(waiter->key, key) ? TREE_HIGHER : TREE_LOWER];
    }
    return first;
}

struct futex_waiter *futex_next_waiter(const struct futex_waiter *waiter)
{
    struct futex_waiter *next = waiter_of(tree_step(&waiter->node, TREE_HIGHER));
    return next && futex_keys_equal(next->key, waiter->key) ? next : NULL;
}

static void dequeue(struct futex_waiter *waiter)
{
    tree_remove(&waiter->node, NULL);
    list_remove(&waiter->lock_link);
}

void futex_enqueue(struct futex_waiter *waiter, struct futex_key key)
{
    dequeue(waiter);
    waiter->key = key;
    tree_add(&waiters_by_key, &waiter->node, waiter_precedes, NULL);
    if (waiter->owner_id)
        list_append(&futex_lock_waiters, &waiter->lock_link);
}

int futex_find(int *address, bool private, struct futex *futex)
{
    struct address_space *space = current->process->space;
    uintptr_t place = (uintptr_t)address;
    *futex = (struct futex){address, {space, place}, 0};
    if (place % sizeof *address)
        return -EINVAL;
    if (place >= USER_END || user_copy(&futex->value, address, sizeof futex->value))
        return -EFAULT;
    if (!private && space_find(space, place)->shared)
        futex->key = (struct futex_key){NULL, table_find_page(space, place) + place % PAGE_SIZE};
    return 0;
}

int futex_sleep(struct futex_waiter *waiter, uint64_t deadline_ns)
{
    struct wait_queue queue = {0};
    int error;
    waiter->queue = &queue;
    waiter->task_id = current->id;
    futex_enqueue(waiter, waiter->key);
    do
        error = wait_on(&queue, deadline_ns);
    while (tree_linked(&waiter->node) && !error);
    error = tree_linked(&waiter->node) ? error : 0;
    dequeue(waiter);
    waiter->queue = NULL;
    return error;
}

void futex_rouse(struct futex_waiter *waiter)
{
    dequeue(waiter);
    wait_wake(waiter->queue);
}

/* Wakes some waiters, and moves the next ones to another key. */
static long wake_at(struct futex_key key, uint32_t bits, long wake_count, struct futex_key target,
                    long move_count)
{
    long count = 0;
    futex_for_each_waiter (waiter, key) {
        if (count >= wake_count + move_count)
            break;
        if (!(waiter->bits & bits))
            continue;
        if (count++ < wake_count)
            futex_rouse(waiter);
        else if (!futex_keys_equal(key, target))
            futex_enqueue(waiter, target);
    }
    return count;
}

static long wake(const struct futex *futex, uint32_t bits, int count)
{
    return wake_at(futex->key, bits, MAX(count, 1), futex->key, 0);
}

void futex_wake_one(int *address)
{
    struct futex futex;
    if (!futex_find(address, false, &futex))
        wake(&futex, UINT32_MAX, 1);
}

static long wait_at(const struct futex *futex, int expected, uint32_t bits, uint64_t deadline_ns)
{
    if (futex->value != expected)
        return -EAGAIN;
    int error = futex_sleep(&(struct futex_waiter){.key = futex->key, .bits = bits}, deadline_ns);
    return error == -EINTERRUPTED && deadline_ns != NO_DEADLINE ? deadline_suspend(deadline_ns) : error;
}

/* FUTEX_WAKE_OP packs an operation, a comparison and a signed operand of 12 bits for each into one word. */
static long change_and_wake(const struct futex *first, int first_count, const struct futex *second,
                            int second_count, uint32_t code)
{
    unsigned operation = code >> 28 & ~FUTEX_OP_OPARG_SHIFT, comparison = code >> 24 & 0xf;
    uint32_t operand = (int32_t)(code << 8) >> 20;
    int bound = (int32_t)(code << 20) >> 20, old = second->value;
    if (code >> 28 & FUTEX_OP_OPARG_SHIFT)
        operand = 1U << operand % 32;
    const uint32_t results[] = {[FUTEX_OP_SET] = operand,
                                [FUTEX_OP_ADD] = old + operand,
                                [FUTEX_OP_OR] = old | operand,
                                [FUTEX_OP_ANDN] = old & ~operand,
                                [FUTEX_OP_XOR] = old ^ operand};
    const bool verdicts[] = {[FUTEX_OP_CMP_EQ] = (old == bound), [FUTEX_OP_CMP_NE] = (old != bound),
                             [FUTEX_OP_CMP_LT] = (old < bound),  [FUTEX_OP_CMP_LE] = (old <= bound),
                             [FUTEX_OP_CMP_GT] = (old > bound),  [FUTEX_OP_CMP_GE] = (old >= bound)};
    if (operation >= ARRAY_SIZE(results) || comparison >= ARRAY_SIZE(verdicts))
        return -ENOSYS;
    if (user_copy(second->address, &results[operation], sizeof *results))
        return -EFAULT;
    long count = wake(first, UINT32_MAX, first_count);
    return count + (verdicts[comparison] ? wake(second, UINT32_MAX, second_count) : 0);
}

static int find_deadline(int operation, const struct timespec *timeout, uint64_t *deadline_ns)
{
    bool realtime = operation & FUTEX_CLOCK_REALTIME;
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return realtime ? -ENOSYS : clock_deadline_after(timeout, deadline_ns);
    case FUTEX_LOCK_PI:
        return realtime ? -ENOSYS : clock_deadline_at(timeout, true, deadline_ns);
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI2:
        return clock_deadline_at(timeout, realtime, deadline_ns);
    default:
        *deadline_ns = 0;
        return realtime ? -ENOSYS : 0;
    }
}

/* The operations that are about two futexes. `count` stands in the place of the timeout. */
static long serve_pair(int command, const struct futex *futex, int argument, int count,
                       const struct futex *other, int third, uint64_t deadline_ns)
{
    if (command == FUTEX_WAKE_OP)
        return change_and_wake(futex, argument, other, count, third);
    if (command == FUTEX_WAIT_REQUEUE_PI)
        return futex->value == argument ? futex_wait_for_lock(futex, other, deadline_ns) : -EAGAIN;
    if (argument < 0 || count < 0 || (command == FUTEX_CMP_REQUEUE_PI && argument != 1))
        return -EINVAL;
    if (command != FUTEX_REQUEUE && futex->value != third)
        return -EAGAIN;
    return command == FUTEX_CMP_REQUEUE_PI ? futex_move_to_lock(futex, other, count)
                                           : wake_at(futex->key, UINT32_MAX, argument, other->key, count);
}

SYSCALL_PARTIAL("Every operation works, but priorities have no effect, so waiters are served in their order.",
                futex);

SYSCALL(futex, int *address, int operation, int argument, const struct timespec *timeout, int *other_address,
        int third)
{
    int command = operation & FUTEX_CMD_MASK;
    bool private = operation & FUTEX_PRIVATE_FLAG;
    uint32_t bits =
        command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET ? (uint32_t)third : UINT32_MAX;
    struct futex futex, other;
    uint64_t deadline_ns = 0;
    int error = bits ? find_deadline(operation, timeout, &deadline_ns) : -EINVAL;
    deadline_ns = deadline_resume(deadline_ns);
    if (error)
        return error;

    /* A lock may be freed as soon as it is let go, so its wake-up can come when the memory is gone. */
    bool only_wakes = command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
    if ((error = futex_find(address, private, &futex)))
        return error == -EFAULT && only_wakes && private ? 0 : error;

    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait_at(&futex, argument, bits, deadline_ns);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(&futex, bits, argument);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return futex_lock(&futex, MAX(deadline_ns, 1));
    case FUTEX_TRYLOCK_PI:
        return futex_lock(&futex, 0);
    case FUTEX_UNLOCK_PI:
        return futex_unlock(&futex);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_WAKE_OP:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI:
        error = futex_find(other_address, private, &other);
        return error ? error
                     : serve_pair(command, &futex, argument, (intptr_t)timeout, &other, third, deadline_ns);
    default:
        return -ENOSYS;
    }
}

static int join_queue(struct futex_waiter *waiter, const struct futex_waitv *user_entry,
                      struct wait_queue *queue)
{
    struct futex_waitv entry;
    struct futex futex;
    if (user_copy(&entry, user_entry, sizeof entry))
        return -EFAULT;
    if ((entry.flags & ~FUTEX_PRIVATE_FLAG) != FUTEX_32 || entry.__reserved || entry.val > UINT32_MAX)
        return -EINVAL;
    int error = futex_find((int *)entry.uaddr, entry.flags & FUTEX_PRIVATE_FLAG, &futex);
    if (error || (uint32_t)futex.value != entry.val)
        return error ? error : -EAGAIN;
    *waiter = (struct futex_waiter){.key = futex.key, .bits = UINT32_MAX, .queue = queue};
    futex_enqueue(waiter, waiter->key);
    return 0;
}

SYSCALL(futex_waitv, const struct futex_waitv *user_entries, unsigned count, unsigned flags,
        const struct timespec *timeout, clockid_t clock)
{
    uint64_t deadline_ns;
    if (flags || !count || count > FUTEX_WAITV_MAX || !user_entries ||
        (timeout && clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
        return -EINVAL;
    long result = clock_deadline_at(timeout, clock == CLOCK_REALTIME, &deadline_ns);
    struct futex_waiter *waiters = result ? NULL : heap_allocate(count * sizeof *waiters);
    if (!waiters)
        return result ? result : -ENOMEM;

    struct wait_queue queue = {0};
    for (unsigned index = 0; index < count && !result; index++)
        result = join_queue(&waiters[index], &user_entries[index], &queue);
    if (!result)
        result = wait_on(&queue, deadline_ns);
    bool was_woken = false;
    for (unsigned index = 0; index < count; index++) {
        if (waiters[index].queue && !tree_linked(&waiters[index].node)) {
            result = index;
            was_woken = true;
        }
        dequeue(&waiters[index]);
    }
    heap_free(waiters);
    return result || was_woken ? result : -EINTERRUPTED;
}
