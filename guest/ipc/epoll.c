/*
 * epoll. An interest is one file that an epoll watches. It becomes a candidate for reporting whenever the
 * file's wait queue is woken, and the file is asked for its events only when a task waits. A level-triggered
 * interest that was reported stays a candidate. An interest holds no reference to its file, and is removed
 * when the file closes.
 */
#include "ipc/descriptor.h"
#include "ipc/poll.h"
#include "task/task.h"

#include <sys/epoll.h>

#define EPOLL_NESTING_MAX 4

struct epoll {
    struct list interests, candidates;
    struct wait_queue changed;
    struct file *file;
};

struct interest {
    struct list link, candidate_link;
    struct epoll *epoll;
    struct file *file;
    int descriptor;
    struct epoll_event wanted; /* has no events once a one-shot has fired */
    struct waiter on_change, on_close;
};

static const struct file_operations epoll_operations;

static unsigned interest_events(const struct interest *interest)
{
    return poll_file(interest->file) & interest->wanted.events;
}

static void interest_changed(struct waiter *waiter)
{
    struct interest *interest = CONTAINER_OF(waiter, struct interest, on_change);
    if (!list_linked(&interest->candidate_link))
        list_append(&interest->epoll->candidates, &interest->candidate_link);
    wait_wake(&interest->epoll->changed);
}

static void interest_destroy(struct interest *interest)
{
    list_remove(&interest->link);
    list_remove(&interest->candidate_link);
    list_remove(&interest->on_change.link);
    list_remove(&interest->on_close.link);
    heap_free(interest);
}

static void interest_closing(struct waiter *waiter)
{
    interest_destroy(CONTAINER_OF(waiter, struct interest, on_close));
}

/* A file keeps no list of its interests. They are found among the waiters on its `closing` queue. */
static struct interest *interest_of(struct waiter *waiter)
{
    return waiter->notify == interest_closing ? CONTAINER_OF(waiter, struct interest, on_close) : NULL;
}

static struct interest *interest_find(const struct epoll *epoll, struct file *file, int descriptor)
{
    list_for_each (waiter, &file->closing.waiters, struct waiter, link) {
        struct interest *interest = interest_of(waiter);
        if (interest && interest->epoll == epoll && interest->descriptor == descriptor)
            return interest;
    }
    return NULL;
}

static void interest_arm(struct interest *interest, struct epoll_event wanted)
{
    interest->wanted = wanted;
    interest->wanted.events |= EPOLLERR | EPOLLHUP;
    if (interest_events(interest))
        interest_changed(&interest->on_change);
}

/* The longest chain of epolls that starts at `file`; one that reaches `outer` counts as too long. */
static unsigned depth_below(const struct file *file, const struct epoll *outer)
{
    if (file->operations != &epoll_operations)
        return 0;
    const struct epoll *epoll = file->object;
    unsigned depth = epoll == outer ? EPOLL_NESTING_MAX : 0;
    list_for_each (interest, &epoll->interests, struct interest, link) {
        unsigned inner = depth_below(interest->file, outer);
        depth = MAX(depth, inner);
    }
    return depth + 1;
}

static unsigned depth_above(const struct epoll *epoll)
{
    unsigned depth = 0;
    list_for_each (waiter, &epoll->file->closing.waiters, struct waiter, link) {
        const struct interest *interest = interest_of(waiter);
        unsigned outer = interest ? depth_above(interest->epoll) + 1 : 0;
        depth = MAX(depth, outer);
    }
    return depth;
}

static int interest_add(struct epoll *epoll, struct file *file, int descriptor, struct epoll_event wanted)
{
    if (depth_above(epoll) + depth_below(file, epoll) > EPOLL_NESTING_MAX)
        return -ELOOP;
    struct interest *interest = heap_allocate(sizeof *interest);
    if (!interest)
        return -ENOMEM;
    interest->epoll = epoll;
    interest->file = file;
    interest->descriptor = descriptor;
    interest->on_change.notify = interest_changed;
    interest->on_close.notify = interest_closing;
    list_append(&epoll->interests, &interest->link);
    if (file->changed)
        wait_add(file->changed, &interest->on_change);
    wait_add(&file->closing, &interest->on_close);
    interest_arm(interest, wanted);
    return 0;
}

static unsigned epoll_poll(struct file *file)
{
    const struct epoll *epoll = file->object;
    list_for_each (interest, &epoll->candidates, struct interest, candidate_link)
        if (interest_events(interest))
            return POLL_READABLE;
    return 0;
}

static void epoll_close(struct file *file)
{
    struct epoll *epoll = file->object;
    list_for_each_safe (interest, &epoll->interests, struct interest, link)
        interest_destroy(interest);
    heap_free(epoll);
}

static const struct file_operations epoll_operations = {
    .name = "anon_inode:[eventpoll]",
    .poll = epoll_poll,
    .close = epoll_close,
};

SYSCALL(epoll_create1, int flags)
{
    if (flags & ~EPOLL_CLOEXEC)
        return -EINVAL;
    struct epoll *epoll = heap_allocate(sizeof *epoll);
    return epoll ? descriptor_install_object(&epoll_operations, epoll, &epoll->changed, flags) : -ENOMEM;
}

SYSCALL(epoll_create, int size)
{
    return size > 0 ? sys_epoll_create1(0) : -EINVAL;
}

static int change_interest(struct file *epoll_file, int operation, struct file *file, int descriptor,
                           struct epoll_event wanted)
{
    if (!file->operations->poll)
        return -EPERM;
    if (epoll_file->operations != &epoll_operations || file == epoll_file)
        return -EINVAL;
    struct epoll *epoll = epoll_file->object;
    epoll->file = epoll_file;
    struct interest *interest = interest_find(epoll, file, descriptor);
    if (operation == EPOLL_CTL_ADD)
        return interest ? -EEXIST : interest_add(epoll, file, descriptor, wanted);
    if (operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL)
        return -EINVAL;
    if (!interest)
        return -ENOENT;
    if (operation == EPOLL_CTL_MOD)
        interest_arm(interest, wanted);
    else
        interest_destroy(interest);
    return 0;
}

SYSCALL_PARTIAL("`EPOLLEXCLUSIVE` is ignored, so every waiter is woken.", epoll_ctl);

SYSCALL(epoll_ctl, int epoll_descriptor, int operation, int descriptor, const struct epoll_event *user_event)
{
    struct epoll_event wanted = {0};
    if (operation != EPOLL_CTL_DEL && user_copy(&wanted, user_event, sizeof wanted))
        return -EFAULT;
    struct file *epoll_file = descriptor_get(epoll_descriptor);
    if (!epoll_file)
        return -EBADF;
    struct file *file = descriptor_get(descriptor);
    int result = -EBADF;
    if (file) {
        result = change_interest(epoll_file, operation, file, descriptor, wanted);
        file_release(file);
    }
    file_release(epoll_file);
    return result;
}

/* Looks at each candidate at most once. Those that stay go to the back, so that none is starved. */
static long collect(struct epoll *epoll, struct epoll_event *user_events, int capacity)
{
    const struct interest *last = list_last(&epoll->candidates, struct interest, candidate_link);
    long count = 0;
    for (bool more = last; more && count < capacity;) {
        struct interest *interest = list_first(&epoll->candidates, struct interest, candidate_link);
        more = interest != last;
        struct epoll_event event = {interest_events(interest), interest->wanted.data};
        if (event.events && user_copy(&user_events[count], &event, sizeof event))
            return count ? count : -EFAULT;
        list_remove(&interest->candidate_link);
        if (!event.events)
            continue;
        count++;
        if (interest->wanted.events & EPOLLONESHOT)
            interest->wanted.events = 0;
        else if (!(interest->wanted.events & EPOLLET))
            list_append(&epoll->candidates, &interest->candidate_link);
    }
    return count;
}

static long wait_until(int descriptor, struct epoll_event *user_events, int capacity, uint64_t deadline_ns)
{
    if (capacity <= 0)
        return -EINVAL;
    struct file *file = descriptor_get(descriptor);
    if (!file)
        return -EBADF;
    struct epoll *epoll = file->object;
    long result = file->operations == &epoll_operations ? collect(epoll, user_events, capacity) : -EINVAL;
    for (int error = 0; !result && !error && deadline_ns;) {
        error = wait_on(&epoll->changed, deadline_ns);
        result = collect(epoll, user_events, capacity);
        if (!result && error == -EINTERRUPTED)
            result = -EINTR;
    }
    file_release(file);
    return result;
}

SYSCALL(epoll_wait, int descriptor, struct epoll_event *user_events, int capacity, int timeout_ms)
{
    return wait_until(descriptor, user_events, capacity, poll_deadline_after(timeout_ms));
}

SYSCALL(epoll_pwait, int descriptor, struct epoll_event *user_events, int capacity, int timeout_ms,
        const signal_set_t *user_mask, size_t mask_size)
{
    int error = signal_mask_during_call(user_mask, mask_size);
    return error ? error : sys_epoll_wait(descriptor, user_events, capacity, timeout_ms);
}

SYSCALL(epoll_pwait2, int descriptor, struct epoll_event *user_events, int capacity,
        const struct timespec *user_timeout, const signal_set_t *user_mask, size_t mask_size)
{
    uint64_t deadline_ns;
    int error = clock_deadline_after(user_timeout, &deadline_ns);
    if (!error)
        error = signal_mask_during_call(user_mask, mask_size);
    return error ? error : wait_until(descriptor, user_events, capacity, deadline_ns);
}
