/* eventfd: a counter that writes add to and reads take from. */
#include "ipc/descriptor.h"
#include "ipc/poll.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#define COUNTER_MAX (UINT64_MAX - 1)

struct counter {
    uint64_t value;
    bool semaphore;
    struct wait_queue changed;
};

static long counter_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct counter *counter = file->object;
    if (size < sizeof counter->value)
        return -EINVAL;
    while (!counter->value) {
        int error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&counter->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    uint64_t taken = counter->semaphore ? 1 : counter->value;
    if (user_copy(buffer, &taken, sizeof taken))
        return -EFAULT;
    counter->value -= taken;
    wait_wake(&counter->changed);
    return sizeof taken;
}

static long counter_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct counter *counter = file->object;
    uint64_t added;
    if (size < sizeof added)
        return -EINVAL;
    if (user_copy(&added, buffer, sizeof added))
        return -EFAULT;
    if (added > COUNTER_MAX)
        return -EINVAL;
    while (added > COUNTER_MAX - counter->value) {
        int error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&counter->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    counter->value += added;
    wait_wake(&counter->changed);
    return sizeof added;
}

static unsigned counter_poll(struct file *file)
{
    const struct counter *counter = file->object;
    return (counter->value ? POLLIN : 0) | (counter->value < COUNTER_MAX ? POLLOUT : 0);
}

static void counter_close(struct file *file)
{
    heap_free(file->object);
}

static const struct file_operations counter_operations = {
    .name = "anon_inode:[eventfd]",
    .read = counter_read,
    .write = counter_write,
    .poll = counter_poll,
    .close = counter_close,
};

SYSCALL(eventfd2, unsigned value, int flags)
{
    if (flags & ~(EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE))
        return -EINVAL;
    struct counter *counter = heap_allocate(sizeof *counter);
    if (!counter)
        return -ENOMEM;
    counter->value = value;
    counter->semaphore = flags & EFD_SEMAPHORE;
    return descriptor_install_object(&counter_operations, counter, &counter->changed, flags);
}

SYSCALL(eventfd, unsigned value)
{
    return sys_eventfd2(value, 0);
}
