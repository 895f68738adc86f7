/*
 * Pipes and FIFOs. Readers and writers wait on separate queues, so that taking bytes out does not trigger an
 * edge-triggered epoll that watches the reading end.
 */
#include "fs/descriptor.h"
#include "ipc/descriptor.h"
#include "ipc/ipc.h"
#include "lib/buffer.h"
#include "task/task.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/uio.h>

#define PIPE_ATOMIC_SIZE 4096
#define PIPE_CAPACITY_DEFAULT (64 * 1024UL)
#define PIPE_CAPACITY_MAX (1024 * 1024UL)
#define SPLICE_FLAGS (SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT)

struct pipe {
    struct buffer bytes;
    size_t capacity;
    unsigned readers, writers;
    unsigned readers_ever, writers_ever;
    struct wait_queue for_readers, for_writers, for_both;
    bool lent;          /* its first bytes are on their way to another file, so no one else may take them */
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

static long peek(struct file *file, void *buffer, size_t size)
{
    struct pipe *pipe = file->object;
    while (size && (pipe->lent || (!pipe->bytes.size && pipe->writers))) {
        int error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&pipe->for_readers, NO_DEADLINE);
        if (error)
            return error;
    }
    return buffer_peek(&pipe->bytes, 0, buffer, size);
}

static void drop(struct pipe *pipe, size_t size)
{
    bool was_full = room(pipe) < PIPE_ATOMIC_SIZE;
    buffer_drop(&pipe->bytes, size);
    if (was_full)
        wake(pipe, &pipe->for_writers);
}

static long pipe_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    long count = peek(file, buffer, size);
    if (count > 0)
        drop(file->object, count);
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

bool file_is_pipe(const struct file *file)
{
    return file->operations == &pipe_operations;
}

long pipe_await_room(struct file *end)
{
    struct pipe *pipe = end->object;
    while (!(pipe_poll(end) & (POLLOUT | POLLERR))) {
        int error = wait_on(&pipe->for_writers, NO_DEADLINE);
        if (error)
            return error;
    }
    return MAX(room(pipe), 1);
}

long pipe_pass_on(struct file *end, struct file *to, int64_t *offset, void *buffer, size_t size)
{
    struct pipe *pipe = end->object;
    long count = peek(end, buffer, size);
    if (count <= 0)
        return count;
    pipe->lent = true;
    count = to->operations->write(to, buffer, count, offset);
    pipe->lent = false;
    drop(pipe, MAX(count, 0));
    wake(pipe, &pipe->for_readers);
    return count;
}

int pipe_reopen(struct file *end, int flags, struct file **file)
{
    return file_is_pipe(end) ? open_end(end->object, flags, file) : -ENXIO;
}

long pipe_control_capacity(struct file *end, int command, unsigned long size)
{
    if (!file_is_pipe(end))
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

SYSCALL_PARTIAL("It has no `O_DIRECT`, for packets.", pipe2);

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

static long duplicate_bytes(const struct pipe *from, struct pipe *to, size_t size)
{
    char piece[PAGE_SIZE];
    size_t done = 0;
    long count = 0;
    for (size = MIN(size, MIN(from->bytes.size, room(to))); done < size; done += count) {
        count = buffer_peek(&from->bytes, done, piece, MIN(size - done, sizeof piece));
        if ((count = buffer_append(&to->bytes, piece, count)) < 0)
            break;
    }
    wake(to, &to->for_readers);
    return done ? (long)done : count;
}

static long tee_pipes(struct pipe *from, struct pipe *to, size_t size, bool nonblocking)
{
    for (;;) {
        if (!to->readers) {
            signal_task(current, SIGPIPE);
            return -EPIPE;
        }
        if (from->bytes.size ? room(to) : !from->writers)
            return duplicate_bytes(from, to, size);
        int error = nonblocking
                        ? -EAGAIN
                        : wait_on(from->bytes.size ? &to->for_writers : &from->for_readers, NO_DEADLINE);
        if (error)
            return error;
    }
}

SYSCALL(tee, int from_descriptor, int to_descriptor, size_t size, unsigned flags)
{
    struct file *from = descriptor_peek_usable(from_descriptor), *to = descriptor_peek_usable(to_descriptor);
    if (flags & ~SPLICE_FLAGS || !size)
        return flags & ~SPLICE_FLAGS ? -EINVAL : 0;
    if (!from || !to || !reads(from) || !writes(to))
        return -EBADF;
    if (!file_is_pipe(from) || !file_is_pipe(to) || from->object == to->object)
        return -EINVAL;
    bool nonblocking = flags & SPLICE_F_NONBLOCK || (from->flags | to->flags) & O_NONBLOCK;
    long result = tee_pipes(file_hold(from)->object, file_hold(to)->object, size, nonblocking);
    file_release(from);
    file_release(to);
    return result;
}

/* Only the first bytes are waited for, and then as many move as can. */
static long move_vectors(struct file *end, const struct iovec *user_vectors, size_t count, bool nonblocking)
{
    const struct pipe *pipe = end->object;
    long done = 0, result = 0;
    for (struct iovec part; count && !(result = user_copy(&part, user_vectors, sizeof part));) {
        size_t ready = writes(end) ? room(pipe) : pipe->bytes.size;
        if (part.iov_len && !ready && !(pipe_poll(end) & (POLLERR | POLLHUP))) {
            if (done || nonblocking || (result = wait_on(end->changed, NO_DEADLINE)))
                return done ? done : result ? result : -EAGAIN;
            continue;
        }
        result = writes(end) ? pipe_write(end, part.iov_base, MIN(part.iov_len, MAX(ready, 1)), NULL)
                             : pipe_read(end, part.iov_base, part.iov_len, NULL);
        done += MAX(result, 0);
        if ((size_t)result != part.iov_len)
            break;
        count--;
        user_vectors++;
    }
    return done ? done : result;
}

SYSCALL_PARTIAL("The bytes are copied, so a later change to them does not reach the pipe.", vmsplice);

SYSCALL(vmsplice, int descriptor, const struct iovec *user_vectors, size_t count, unsigned flags)
{
    struct file *end = descriptor_peek_usable(descriptor);
    if (flags & ~SPLICE_FLAGS || count > UIO_MAXIOV)
        return -EINVAL;
    if (!end || !file_is_pipe(end))
        return -EBADF;
    long result = move_vectors(file_hold(end), user_vectors, count, flags & SPLICE_F_NONBLOCK);
    file_release(end);
    return result;
}
