/*
 * Pipes and FIFOs. Readers and writers wait on separate queues, so that taking bytes out does not trigger an
 * edge-triggered epoll that watches the reading end.
 */
#include "ipc/descriptor.h"
#include "ipc/ipc.h"
#include "lib/buffer.h"
#include "task/task.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <poll.h>

#define PIPE_ATOMIC_SIZE 4096
#define PIPE_CAPACITY_DEFAULT (64 * 1024UL)
#define PIPE_CAPACITY_MAX (1024 * 1024UL)

struct pipe {
    struct buffer bytes;
    size_t capacity;
    unsigned readers, writers;
    unsigned readers_ever, writers_ever;
    struct wait_queue for_readers, for_writers, for_both;
    struct pipe **slot; /* where a FIFO's inode points to this pipe */
};

static bool reads(const struct file *file)
{
    return (file->flags & O_ACCMODE) != O_WRONLY;
}

static bool writes(const struct file *file)
{
    return (file->flags & O_ACCMODE) != O_RDONLY;
}

static size_t room(const struct pipe *pipe)
{
    return pipe->capacity - pipe->bytes.size;
}

static void wake(struct pipe *pipe, struct wait_queue *side)
{
    wait_wake(side);
    wait_wake(&pipe->for_both);
}

static long pipe_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct pipe *pipe = file->object;
    while (size && !pipe->bytes.size && pipe->writers) {
        int error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&pipe->for_readers, NO_DEADLINE);
        if (error)
            return error;
    }
    if (!size || !pipe->bytes.size)
        return 0;
    bool was_full = room(pipe) < PIPE_ATOMIC_SIZE;
    long count = buffer_take(&pipe->bytes, buffer, size);
    if (was_full)
        wake(pipe, &pipe->for_writers);
    return count;
}

static long pipe_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct pipe *pipe = file->object;
    size_t needed = size <= PIPE_ATOMIC_SIZE ? size : 1;
    size_t done = 0;
    long result = 0;
    while (done < size && result >= 0) {
        if (!pipe->readers) {
            signal_task(current, SIGPIPE);
            result = -EPIPE;
        } else if (room(pipe) < needed) {
            result = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&pipe->for_writers, NO_DEADLINE);
        } else {
            result = buffer_append(&pipe->bytes, (const char *)buffer + done, MIN(size - done, room(pipe)));
            done += MAX(result, 0);
            wake(pipe, &pipe->for_readers);
        }
    }
    return done ? (long)done : result;
}

static long pipe_control(struct file *file, unsigned request, void *argument)
{
    const struct pipe *pipe = file->object;
    int size = pipe->bytes.size;
    return request == FIONREAD ? user_copy(argument, &size, sizeof size) : -ENOTTY;
}

static unsigned pipe_poll(struct file *file)
{
    const struct pipe *pipe = file->object;
    unsigned events = 0;
    if (reads(file) && pipe->bytes.size)
        events |= POLLIN | POLLRDNORM;
    if (reads(file) && !pipe->writers && pipe->writers_ever)
        events |= POLLHUP;
    if (writes(file) && room(pipe) >= PIPE_ATOMIC_SIZE)
        events |= POLLOUT | POLLWRNORM;
    if (writes(file) && !pipe->readers)
        events |= POLLERR;
    return events;
}

static void destroy_if_unused(struct pipe *pipe)
{
    if (pipe->readers || pipe->writers)
        return;
    if (pipe->slot)
        *pipe->slot = NULL;
    buffer_clear(&pipe->bytes);
    heap_free(pipe);
}

static void pipe_close(struct file *file)
{
    struct pipe *pipe = file->object;
    if (reads(file) && !--pipe->readers)
        wake(pipe, &pipe->for_writers);
    if (writes(file) && !--pipe->writers)
        wake(pipe, &pipe->for_readers);
    destroy_if_unused(pipe);
}

static const struct file_operations pipe_operations = {
    .name = "pipe",
    .type = S_IFIFO,
    .read = pipe_read,
    .write = pipe_write,
    .control = pipe_control,
    .poll = pipe_poll,
    .close = pipe_close,
};

static struct pipe *pipe_create(void)
{
    struct pipe *pipe = heap_allocate(sizeof *pipe);
    if (pipe)
        pipe->capacity = PIPE_CAPACITY_DEFAULT;
    return pipe;
}

/* On failure, destroys a pipe that has no other end. */
static int open_end(struct pipe *pipe, int flags, struct file **result)
{
    struct file *file = file_create(&pipe_operations, pipe, flags & (O_ACCMODE | O_NONBLOCK | O_APPEND));
    if (!file) {
        destroy_if_unused(pipe);
        return -ENOMEM;
    }
    file->changed = !writes(file) ? &pipe->for_readers : !reads(file) ? &pipe->for_writers : &pipe->for_both;
    pipe->readers += reads(file);
    pipe->readers_ever += reads(file);
    pipe->writers += writes(file);
    pipe->writers_ever += writes(file);
    wait_wake(&pipe->for_both);
    *result = file;
    return 0;
}

/* Waits until the other side is open, or has been since the wait began. */
static int await_partner(struct pipe *pipe, const unsigned *open_now, const unsigned *open_ever)
{
    unsigned before = *open_ever;
    int error = 0;
    while (!*open_now && *open_ever == before) {
        if (error)
            return error;
        error = wait_on(&pipe->for_both, NO_DEADLINE);
    }
    return 0;
}

int pipe_open_named(struct pipe **slot, int flags, struct file **file)
{
    if ((flags & O_ACCMODE) == O_WRONLY && flags & O_NONBLOCK && !(*slot && (*slot)->readers))
        return -ENXIO;
    if (!*slot)
        *slot = pipe_create();
    struct pipe *pipe = *slot;
    if (!pipe)
        return -ENOMEM;
    pipe->slot = slot;

    int error = open_end(pipe, flags, file);
    if (error || flags & O_NONBLOCK)
        return error;
    error = reads(*file) ? await_partner(pipe, &pipe->writers, &pipe->writers_ever)
                         : await_partner(pipe, &pipe->readers, &pipe->readers_ever);
    if (error)
        file_release(*file);
    return error;
}

int pipe_reopen(struct file *end, int flags, struct file **file)
{
    return end->operations == &pipe_operations ? open_end(end->object, flags, file) : -ENXIO;
}

long pipe_control_capacity(struct file *end, int command, unsigned long size)
{
    if (end->operations != &pipe_operations)
        return -EBADF;
    struct pipe *pipe = end->object;
    if (command == F_GETPIPE_SZ)
        return pipe->capacity;
    if (size > PIPE_CAPACITY_MAX)
        return size > INT32_MAX ? -EINVAL : -EPERM;
    size_t capacity = PAGE_SIZE;
    while (capacity < size)
        capacity *= 2;
    if (capacity < pipe->bytes.size)
        return -EBUSY;
    pipe->capacity = capacity;
    wake(pipe, &pipe->for_writers);
    return capacity;
}

SYSCALL(pipe2, int *user_descriptors, int flags)
{
    if (flags & ~(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;
    struct pipe *pipe = pipe_create();
    struct file *ends[2];
    if (!pipe || open_end(pipe, flags | O_RDONLY, &ends[0]))
        return -ENOMEM;
    if (open_end(pipe, flags | O_WRONLY, &ends[1])) {
        file_release(ends[0]);
        return -ENOMEM;
    }
    return descriptor_install_pair(ends, flags & O_CLOEXEC, user_descriptors);
}

SYSCALL(pipe, int *user_descriptors)
{
    return sys_pipe2(user_descriptors, 0);
}
