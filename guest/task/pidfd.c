/* Descriptors that stand for a process, and reaching into another process. */
#include "fs/descriptor.h"
#include "fs/generator.h"
#include "memory/space.h"
#include "task/process.h"
#include "task/signal.h"

#include <poll.h>
#include <sys/uio.h>

static unsigned pidfd_poll(struct file *file)
{
    const struct process *process = process_find((intptr_t)file->object);
    return !process || process->zombie ? POLLIN | POLLRDNORM : 0;
}

static const struct file_operations pidfd_operations = {.name = "anon_inode:[pidfd]", .poll = pidfd_poll};

int pidfd_process_id(int descriptor, bool *nonblocking)
{
    const struct file *file = descriptor_peek_usable(descriptor);
    if (!file || file->operations != &pidfd_operations)
        return -EBADF;
    if (nonblocking)
        *nonblocking = file->flags & O_NONBLOCK;
    return (intptr_t)file->object;
}

SYSCALL(pidfd_open, int id, unsigned flags)
{
    if (id <= 0 || flags & ~O_NONBLOCK)
        return -EINVAL;
    if (!process_find(id))
        return task_find(id) ? -EINVAL : -ESRCH;
    struct file *file = file_create(&pidfd_operations, (void *)(intptr_t)id, O_RDWR | flags);
    if (!file)
        return -ENOMEM;
    file->changed = &process_exits;
    return descriptor_install(file, true);
}

/* This call also takes a descriptor of /proc/PID. */
SYSCALL(pidfd_send_signal, int descriptor, int signal, const siginfo_t *details, unsigned flags)
{
    const struct file *file = descriptor_peek_usable(descriptor);
    bool is_folder = file && file->inode && file->inode->generator == &process_generator;
    int id = is_folder ? file->inode->subject : pidfd_process_id(descriptor, NULL);
    if (id < 0 || flags)
        return flags ? -EINVAL : id;
    return details ? sys_rt_sigqueueinfo(id, signal, details) : sys_kill(id, signal);
}

/* 0 if the caller may reach into the process, which may be NULL. */
static int check_reachable(const struct process *process)
{
    if (!process || !process->space)
        return -ESRCH;
    caller_act_as_real_user(true);
    bool allowed = caller_may_inspect(process);
    caller_act_as_real_user(false);
    return allowed || caller_can(CAP_SYS_PTRACE) ? 0 : -EPERM;
}

SYSCALL(pidfd_getfd, int descriptor, int wanted, unsigned flags)
{
    int id = flags ? -EINVAL : pidfd_process_id(descriptor, NULL);
    int error = id < 0 ? id : check_reachable(process_find(id));
    if (error)
        return error;
    struct file *file = descriptor_peek(process_find(id)->files, wanted);
    return file ? descriptor_duplicate(file, 0, true) : -EBADF;
}

/* A place in a user's list of buffers. */
struct cursor {
    const struct iovec *user_next;
    size_t count;
    struct iovec part;
};

/* Moves on to the next byte. Returns 1 if there is one, 0 if not, or an error. */
static int find_bytes(struct cursor *cursor)
{
    for (; !cursor->part.iov_len && cursor->count; cursor->count--)
        if (user_copy(&cursor->part, cursor->user_next++, sizeof cursor->part))
            return -EFAULT;
    return (long)cursor->part.iov_len < 0 ? -EINVAL : cursor->part.iov_len > 0;
}

static void advance(struct cursor *cursor, size_t size)
{
    cursor->part = (struct iovec){(char *)cursor->part.iov_base + size, cursor->part.iov_len - size};
}

static long transfer(int id, struct cursor local, struct cursor remote, unsigned long flags, bool write)
{
    const struct task *task = task_find(id);
    if (flags || local.count > UIO_MAXIOV || remote.count > UIO_MAXIOV)
        return -EINVAL;
    long done = 0, result = check_reachable(task ? task->process : process_find(id));
    if (result)
        return result;
    struct address_space *space = (task ? task->process : process_find(id))->space;

    /* The bytes pass through a buffer, since a fault on one side may reclaim the page of the other. */
    char buffer[PAGE_SIZE];
    while (result >= 0 && (result = find_bytes(&local)) > 0 && (result = find_bytes(&remote)) > 0) {
        uintptr_t address = (uintptr_t)remote.part.iov_base;
        size_t size = MIN(MIN(local.part.iov_len, remote.part.iov_len), PAGE_SIZE - address % PAGE_SIZE);
        if ((write && (result = user_copy(buffer, local.part.iov_base, size))) ||
            (result = space_access(space, address, buffer, size, write)) ||
            (!write && (result = user_copy(local.part.iov_base, buffer, size))))
            break;
        advance(&local, size);
        advance(&remote, size);
        done += size;
    }
    return done ? done : result;
}

SYSCALL(process_vm_readv, int id, const struct iovec *local, size_t local_count, const struct iovec *remote,
        size_t remote_count, unsigned long flags)
{
    return transfer(id, (struct cursor){local, local_count, {0}}, (struct cursor){remote, remote_count, {0}},
                    flags, false);
}

SYSCALL(process_vm_writev, int id, const struct iovec *local, size_t local_count, const struct iovec *remote,
        size_t remote_count, unsigned long flags)
{
    return transfer(id, (struct cursor){local, local_count, {0}}, (struct cursor){remote, remote_count, {0}},
                    flags, true);
}
