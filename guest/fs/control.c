/* fcntl and ioctl. */
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "fs/lock.h"
#include "ipc/ipc.h"
#include "task/task.h"

#include <sys/ioctl.h>

#define CHANGEABLE_FLAGS (O_APPEND | O_NONBLOCK | O_ASYNC | O_DIRECT | O_NOATIME)

/* The owner is only remembered: no file raises SIGIO. */
static long set_owner(struct file *file, struct f_owner_ex owner)
{
    if (owner.type != F_OWNER_TID && owner.type != F_OWNER_PID && owner.type != F_OWNER_PGRP)
        return -EINVAL;
    file->owner_type = owner.type;
    file->owner_id = owner.pid;
    return 0;
}

static long control_owner(struct file *file, int command, unsigned long argument)
{
    struct f_owner_ex owner = {file->owner_type, file->owner_id};
    int id = argument;

    switch (command) {
    case F_GETOWN:
        return owner.type == F_OWNER_PGRP ? -owner.pid : owner.pid;
    case F_SETOWN:
        return set_owner(file, (struct f_owner_ex){id < 0 ? F_OWNER_PGRP : F_OWNER_PID, id < 0 ? -id : id});
    case F_GETOWN_EX:
        return user_copy((void *)argument, &owner, sizeof(owner));
    default:
        return user_copy(&owner, (void *)argument, sizeof(owner)) ? -EFAULT : set_owner(file, owner);
    }
}

static long control_lock(int descriptor, struct file *file, int command, struct flock *request)
{
    long result = lock_control(file_hold(file), command, request);

    /* Another thread may have closed the descriptor during the wait, and then nothing would drop the lock. */
    if (command == F_SETLKW && descriptor_peek_usable(descriptor) != file) {
        lock_drop_all(file, current->process->files);
        result = -EBADF;
    }
    file_release(file);
    return result;
}

static long control_open_file(int descriptor, struct file *file, int command, unsigned long argument)
{
    switch (command) {
    case F_SETFL:
        if (argument & ~file->flags & O_NOATIME && file->inode && !caller_owns(file->inode))
            return -EPERM;
        file->flags = (file->flags & ~CHANGEABLE_FLAGS) | (argument & CHANGEABLE_FLAGS);
        return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return control_lock(descriptor, file, command, (struct flock *)argument);
    case F_GETOWN:
    case F_SETOWN:
    case F_GETOWN_EX:
    case F_SETOWN_EX:
        return control_owner(file, command, argument);
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
        return pipe_control_capacity(file, command, (unsigned)argument);
    case F_ADD_SEALS:
    case F_GET_SEALS:
        return memfd_control_seals(file, command, argument);
    default:
        return -EINVAL;
    }
}

SYSCALL_PARTIAL("There are no leases and no `F_NOTIFY`, and no file raises `SIGIO`.", fcntl);

SYSCALL(fcntl, int descriptor, int command, unsigned long argument)
{
    struct files *files = current->process->files;
    struct file *file = descriptor_peek(files, descriptor);

    if (!file)
        return -EBADF;
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return descriptor_duplicate(file, (unsigned)argument, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return files->table[descriptor].close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
        files->table[descriptor].close_on_exec = argument & FD_CLOEXEC;
        return 0;
    case F_GETFL:
        return file->flags;
    default:
        return file->flags & O_PATH ? -EBADF : control_open_file(descriptor, file, command, argument);
    }
}

static long switch_flag(struct file *file, int flag, const int *user_setting)
{
    int setting;

    if (user_copy(&setting, user_setting, sizeof(setting)))
        return -EFAULT;
    file->flags = setting ? file->flags | flag : file->flags & ~flag;
    return 0;
}

SYSCALL_PARTIAL(
    "It has the common requests of terminals, pipes and sockets, and those that describe the network "
    "interface. A terminal has no packet mode and no `TIOCSTI`, and a file has no flags or extents.",
    ioctl);

SYSCALL(ioctl, int descriptor, unsigned request, void *argument)
{
    struct file *file = descriptor_peek_usable(descriptor);

    if (!file)
        return -EBADF;
    if (request == FIOCLEX || request == FIONCLEX)
        return sys_fcntl(descriptor, F_SETFD, request == FIOCLEX ? FD_CLOEXEC : 0);
    if (request == FIONBIO || request == FIOASYNC)
        return switch_flag(file, request == FIONBIO ? O_NONBLOCK : O_ASYNC, argument);
    if (!file->operations->control)
        return -ENOTTY;

    long result = file->operations->control(file_hold(file), request, argument);
    file_release(file);
    return result;
}
