/* signalfd. The file only has a mask: what it gives are the signals of whichever task reads it. */
#include "fs/descriptor.h"
#include "ipc/descriptor.h"
#include "ipc/poll.h"
#include "task/signal.h"

#include <fcntl.h>
#include <sys/signalfd.h>

static struct signalfd_siginfo describe(const siginfo_t *details)
{
    struct signalfd_siginfo record = {
        .ssi_signo = details->si_signo, .ssi_errno = details->si_errno, .ssi_code = details->si_code};
    bool is_from_kernel = details->si_code > SI_USER && details->si_code < SI_KERNEL;
    if (is_from_kernel && details->si_signo != SIGCHLD) {
        record.ssi_addr = (uintptr_t)details->si_addr;
    } else if (details->si_code == SI_TIMER) {
        record.ssi_tid = details->si_timerid;
        record.ssi_overrun = details->si_overrun;
    } else {
        record.ssi_pid = details->si_pid;
        record.ssi_uid = details->si_uid;
    }
    if (is_from_kernel && details->si_signo == SIGCHLD) {
        record.ssi_status = details->si_status;
        record.ssi_utime = details->si_utime;
    } else if (details->si_code < SI_USER) {
        record.ssi_int = details->si_int;
        record.ssi_ptr = (uintptr_t)details->si_ptr;
    }
    return record;
}

static long signals_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    const signal_set_t *wanted = file->object;
    struct signalfd_siginfo record;
    size_t done = 0;
    int error = size < sizeof record ? -EINVAL : 0;
    while (!error && size - done >= sizeof record) {
        siginfo_t details;
        if (signal_take(*wanted, &details)) {
            record = describe(&details);
            error = user_copy((char *)buffer + done, &record, sizeof record);
            done += error ? 0 : sizeof record;
        } else {
            error = done || file->flags & O_NONBLOCK ? -EAGAIN
                                                     : wait_on(&current->process->signalled, NO_DEADLINE);
        }
    }
    return done ? (long)done : error;
}

static unsigned signals_poll(struct file *file)
{
    const signal_set_t *wanted = file->object;
    return (current->signals.set | current->process->signals.set) & *wanted ? POLLIN : 0;
}

static void signals_close(struct file *file)
{
    heap_free(file->object);
}

static const struct file_operations signals_operations = {
    .name = "anon_inode:[signalfd]",
    .read = signals_read,
    .poll = signals_poll,
    .close = signals_close,
};

static int change_mask(int descriptor, signal_set_t mask)
{
    const struct file *file = descriptor_peek_usable(descriptor);
    if (!file || file->operations != &signals_operations)
        return file ? -EINVAL : -EBADF;
    *(signal_set_t *)file->object = mask;
    wait_wake(&current->process->signalled);
    wait_wake(&signal_arrivals);
    return descriptor;
}

SYSCALL(signalfd4, int descriptor, const signal_set_t *user_mask, size_t size, int flags)
{
    signal_set_t mask;
    if (size != sizeof mask || flags & ~(SFD_CLOEXEC | SFD_NONBLOCK))
        return -EINVAL;
    if (user_copy(&mask, user_mask, sizeof mask))
        return -EFAULT;
    mask &= ~SIGNALS_UNBLOCKABLE;
    if (descriptor != -1)
        return change_mask(descriptor, mask);
    signal_set_t *wanted = heap_allocate(sizeof *wanted);
    if (!wanted)
        return -ENOMEM;
    *wanted = mask;
    return descriptor_install_object(&signals_operations, wanted, &signal_arrivals, flags);
}

SYSCALL(signalfd, int descriptor, const signal_set_t *user_mask, size_t size)
{
    return sys_signalfd4(descriptor, user_mask, size, 0);
}
