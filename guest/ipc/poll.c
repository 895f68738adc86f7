/*
 * poll and select. Both turn their arguments into an array of watches, which join their files' wait queues
 * only if nothing is ready at first. As on Linux, a signal handler never restarts these calls.
 */
#include "ipc/poll.h"
#include "task/clock.h"
#include "task/task.h"

#define SELECT_SETS 3
#define SELECT_DESCRIPTORS_MAX 65536
#define WORD_BITS 64

struct watch {
    int descriptor;
    unsigned wanted, ready;
    struct file *file; /* NULL if the descriptor is not open */
    struct waiter waiter;
    struct wait_queue *sleeper;
};

static void watch_start(struct watch *watch, int descriptor, unsigned wanted)
{
    watch->descriptor = descriptor;
    watch->wanted = wanted;
    watch->file = descriptor < 0 ? NULL : descriptor_get(descriptor);
}

static void watch_notify(struct waiter *waiter)
{
    wait_wake(CONTAINER_OF(waiter, struct watch, waiter)->sleeper);
}

static void watches_free(struct watch *watches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (watches[i].file)
            file_release(watches[i].file);
    heap_free(watches);
}

static long watches_check(struct watch *watches, size_t count)
{
    long ready = 0;
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        if (watch->file)
            watch->ready = poll_file(watch->file) & watch->wanted;
        else if (watch->descriptor >= 0)
            watch->ready = POLLNVAL;
        ready += watch->ready != 0;
    }
    return ready;
}

/* Gives the number that are ready, or -EINTERRUPTED_SLEEP. */
static long watches_wait(struct watch *watches, size_t count, uint64_t deadline_ns)
{
    long ready = watches_check(watches, count);
    if (ready || !deadline_ns)
        return ready;

    struct wait_queue sleeper = {0};
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        watch->waiter.notify = watch_notify;
        watch->sleeper = &sleeper;
        if (watch->file && watch->file->changed)
            wait_add(watch->file->changed, &watch->waiter);
    }
    int error = 0;
    while (!ready && !error) {
        error = wait_on(&sleeper, deadline_ns);
        ready = watches_check(watches, count);
    }
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        list_remove(&watch->waiter.link);
        watch->sleeper = NULL;
    }
    return !ready && error == -EINTERRUPTED ? -EINTERRUPTED_SLEEP : ready;
}

static struct timespec time_left(uint64_t deadline_ns)
{
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    return timespec_from_ns(left_ns);
}

/* A timeout in read-only memory is no error. */
static void report_time_left(struct timespec *user_timeout, uint64_t deadline_ns)
{
    if (!user_timeout || deadline_ns == NO_DEADLINE)
        return;
    struct timespec left = time_left(deadline_ns);
    user_copy(user_timeout, &left, sizeof left);
}

static long poll_until(struct pollfd *user_entries, unsigned count, uint64_t deadline_ns)
{
    if (count > current->process->limits[RLIMIT_NOFILE].rlim_cur)
        return -EINVAL;
    struct watch *watches = heap_allocate((count + 1UL) * sizeof *watches);
    if (!watches)
        return -ENOMEM;

    long result = 0;
    for (unsigned i = 0; i < count && !result; i++) {
        struct pollfd entry;
        result = user_copy(&entry, &user_entries[i], sizeof entry);
        if (!result)
            watch_start(&watches[i], entry.fd, (uint16_t)entry.events | POLLERR | POLLHUP);
    }
    if (!result)
        result = watches_wait(watches, count, deadline_ns);
    for (unsigned i = 0; i < count && result != -EFAULT; i++) {
        short ready = watches[i].ready;
        if (user_copy(&user_entries[i].revents, &ready, sizeof ready))
            result = -EFAULT;
    }
    watches_free(watches, count);
    return result;
}

SYSCALL_PARTIAL("It fails with `ENOMEM` past 37,000 descriptors. epoll takes more.", poll, ppoll, select,
                pselect6);

SYSCALL(poll, struct pollfd *user_entries, unsigned count, int timeout_ms)
{
    uint64_t deadline_ns = deadline_resume(poll_deadline_after(timeout_ms));
    long result = poll_until(user_entries, count, deadline_ns);
    return result == -EINTERRUPTED_SLEEP ? deadline_suspend(deadline_ns) : result;
}

SYSCALL(ppoll, struct pollfd *user_entries, unsigned count, struct timespec *user_timeout,
        const signal_set_t *user_mask, size_t mask_size)
{
    uint64_t deadline_ns;
    long result = clock_deadline_after(user_timeout, &deadline_ns);
    if (!result)
        result = signal_mask_during_call(user_mask, mask_size);
    if (result)
        return result;
    result = poll_until(user_entries, count, deadline_ns);
    report_time_left(user_timeout, deadline_ns);
    return result;
}

/* The events that put a descriptor in each of select's three sets. `own` belongs to that set alone. */
static const struct {
    unsigned own, shared;
} select_events[SELECT_SETS] = {{POLLIN, POLLHUP | POLLERR}, {POLLOUT, POLLERR}, {POLLPRI, 0}};

/* `bits` holds the three sets, `words` each. */
static unsigned select_wanted(const uint64_t *bits, size_t words, int descriptor)
{
    unsigned wanted = 0;
    for (int set = 0; set < SELECT_SETS; set++)
        if (bits[set * words + descriptor / WORD_BITS] >> (descriptor % WORD_BITS) & 1)
            wanted |= select_events[set].own | select_events[set].shared;
    return wanted;
}

static long select_collect(uint64_t *bits, size_t words, const struct watch *watches, size_t count)
{
    long total = 0;
    memset(bits, 0, SELECT_SETS * words * sizeof *bits);
    for (const struct watch *watch = watches; watch < watches + count; watch++) {
        for (int set = 0; set < SELECT_SETS; set++) {
            unsigned own = select_events[set].own;
            if (watch->wanted & own && watch->ready & (own | select_events[set].shared)) {
                bits[set * words + watch->descriptor / WORD_BITS] |= 1UL << (watch->descriptor % WORD_BITS);
                total++;
            }
        }
    }
    return total;
}

static long select_bits(int limit, uint64_t *bits, size_t words, uint64_t deadline_ns)
{
    size_t count = 0;
    for (int descriptor = 0; descriptor < limit; descriptor++)
        count += select_wanted(bits, words, descriptor) != 0;
    struct watch *watches = heap_allocate((count + 1) * sizeof *watches);
    if (!watches)
        return -ENOMEM;

    long result = 0;
    struct watch *next = watches;
    for (int descriptor = 0; descriptor < limit && !result; descriptor++) {
        unsigned wanted = select_wanted(bits, words, descriptor);
        if (!wanted)
            continue;
        watch_start(next, descriptor, wanted);
        result = next++->file ? 0 : -EBADF;
    }
    if (!result)
        result = watches_wait(watches, count, deadline_ns);
    if (result >= 0)
        result = select_collect(bits, words, watches, count);
    watches_free(watches, count);
    return result;
}

static long select_until(int limit, void *const user_sets[SELECT_SETS], uint64_t deadline_ns)
{
    if (limit < 0)
        return -EINVAL;
    limit = MIN(limit, SELECT_DESCRIPTORS_MAX);
    size_t words = (limit + WORD_BITS - 1) / WORD_BITS;
    uint64_t *bits = heap_allocate((SELECT_SETS * words + 1) * sizeof *bits);
    if (!bits)
        return -ENOMEM;

    long result = 0;
    for (int set = 0; set < SELECT_SETS && !result; set++)
        if (user_sets[set])
            result = user_copy(bits + set * words, user_sets[set], words * sizeof *bits);
    if (!result)
        result = select_bits(limit, bits, words, deadline_ns);
    for (int set = 0; set < SELECT_SETS && result >= 0; set++)
        if (user_sets[set] && user_copy(user_sets[set], bits + set * words, words * sizeof *bits))
            result = -EFAULT;
    heap_free(bits);
    return result;
}

SYSCALL(select, int limit, void *user_readable, void *user_writable, void *user_exceptional,
        struct timeval *user_timeout)
{
    uint64_t deadline_ns = NO_DEADLINE;
    struct timeval timeout;
    if (user_timeout) {
        if (user_copy(&timeout, user_timeout, sizeof timeout))
            return -EFAULT;
        if (timeout.tv_sec < 0 || timeout.tv_usec < 0)
            return -EINVAL;
        struct timespec span = {MIN(timeout.tv_sec, INT32_MAX) + timeout.tv_usec / 1000000,
                                timeout.tv_usec % 1000000 * 1000};
        clock_deadline_after(&span, &deadline_ns);
    }
    long result =
        select_until(limit, (void *[]){user_readable, user_writable, user_exceptional}, deadline_ns);
    if (deadline_ns != NO_DEADLINE) {
        struct timespec left = time_left(deadline_ns);
        timeout = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
        user_copy(user_timeout, &timeout, sizeof timeout);
    }
    return result;
}

SYSCALL(pselect6, int limit, void *user_readable, void *user_writable, void *user_exceptional,
        struct timespec *user_timeout, const void *user_mask_argument)
{
    struct {
        const signal_set_t *set;
        size_t size;
    } mask = {NULL, sizeof(signal_set_t)};
    if (user_mask_argument && user_copy(&mask, user_mask_argument, sizeof mask))
        return -EFAULT;
    uint64_t deadline_ns;
    long result = clock_deadline_after(user_timeout, &deadline_ns);
    if (!result)
        result = signal_mask_during_call(mask.set, mask.size);
    if (result)
        return result;
    result = select_until(limit, (void *[]){user_readable, user_writable, user_exceptional}, deadline_ns);
    report_time_left(user_timeout, deadline_ns);
    return result;
}
