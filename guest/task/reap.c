/* Waiting for children, and descriptors that stand for a process. */
#include "fs/file.h"
#include "task/process.h"
#include "task/signal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#define IGNORED_OPTIONS (__WALL | __WCLONE | __WNOTHREAD)
#define WAIT_PIDFD 3

struct report {
    int id; /* 0 if no child had anything */
    int status;
    siginfo_t details;
    struct rusage usage;
};

static unsigned process_file_poll(struct file *file)
{
    const struct process *process = process_find((intptr_t)file->object);
    return !process || process->zombie ? POLLIN | POLLRDNORM : 0;
}

static const struct file_operations process_file_operations = {.name = "pidfd", .poll = process_file_poll};

static int process_file_id(int descriptor)
{
    struct file *file = descriptor_get(descriptor);
    if (!file)
        return -EBADF;
    int id = file->operations == &process_file_operations ? (int)(intptr_t)file->object : -EBADF;
    file_release(file);
    return id;
}

SYSCALL(pidfd_open, int id, unsigned flags)
{
    if (id <= 0 || flags & ~O_NONBLOCK)
        return -EINVAL;
    if (!process_find(id))
        return -ESRCH;
    struct file *file = file_create(&process_file_operations, (void *)(intptr_t)id, O_RDWR | flags);
    if (!file)
        return -ENOMEM;
    file->changed = &process_exits;
    return descriptor_install(file, true);
}

SYSCALL(pidfd_send_signal, int descriptor, int signal, const siginfo_t *details, unsigned flags)
{
    int id = process_file_id(descriptor);
    if (id < 0 || flags)
        return flags ? -EINVAL : id;
    return details ? sys_rt_sigqueueinfo(id, signal, details) : sys_kill(id, signal);
}

static bool take_report(struct process *child, int options, struct report *report)
{
    int wanted = child->zombie ? WEXITED : WIFCONTINUED(child->unreported) ? WCONTINUED : WSTOPPED;
    if (!(options & wanted) || (!child->zombie && !child->unreported))
        return false;

    uint64_t cpu_ns = child->cpu_ns + child->children_cpu_ns;
    report->id = child->id;
    report->status = child->zombie ? child->exit_status : child->unreported;
    process_describe_status(child, report->status, &report->details);
    process_describe_usage(child, cpu_ns, &report->usage);
    if (options & WNOWAIT)
        return true;
    child->unreported = 0;
    if (child->zombie) {
        current->process->children_cpu_ns += cpu_ns;
        if (child->shortage.was_fatal)
            current->process->shortage.child_code =
                WIFSIGNALED(report->status) ? 128 + WTERMSIG(report->status) : WEXITSTATUS(report->status);
        process_destroy(child);
    }
    return true;
}

static int wait_for_child(int kind, int id, int options, struct report *report)
{
    struct process *parent = current->process;
    *report = (struct report){0};
    for (;;) {
        bool any = false;
        list_for_each (child, &process_list, struct process, link) {
            if (child->parent != parent || (kind == P_PID && child->id != id) ||
                (kind == P_PGID && child->group_id != (id ? id : parent->group_id)))
                continue;
            if (take_report(child, options, report))
                return 0;
            any = true;
        }
        if (!any || options & WNOHANG)
            return any ? 0 : -ECHILD;
        int error = wait_on(&parent->children, NO_DEADLINE);
        if (error)
            return error;
    }
}

SYSCALL(wait4, int id, int *user_status, int options, struct rusage *user_usage)
{
    if (options & ~(WNOHANG | WUNTRACED | WCONTINUED | IGNORED_OPTIONS))
        return -EINVAL;
    if (id == INT32_MIN)
        return -ESRCH;
    struct report report;
    int kind = id > 0 ? P_PID : id == -1 ? P_ALL : P_PGID;
    int error = wait_for_child(kind, id > 0 ? id : -id, options | WEXITED, &report);
    if (error || !report.id)
        return error;
    if ((user_status && user_copy(user_status, &report.status, sizeof report.status)) ||
        (user_usage && user_copy(user_usage, &report.usage, sizeof report.usage)))
        return -EFAULT;
    return report.id;
}

SYSCALL(waitid, int kind, int id, siginfo_t *user_details, int options, struct rusage *user_usage)
{
    const int events = WEXITED | WSTOPPED | WCONTINUED;
    if (options & ~(events | WNOHANG | WNOWAIT | IGNORED_OPTIONS) || !(options & events) ||
        (unsigned)kind > WAIT_PIDFD)
        return -EINVAL;
    if (kind == WAIT_PIDFD && (id = process_file_id(id)) < 0)
        return id;
    struct report report;
    int error = wait_for_child(kind == WAIT_PIDFD ? P_PID : kind, id, options, &report);
    if (error)
        return error;
    if ((user_details && user_copy(user_details, &report.details, sizeof report.details)) ||
        (user_usage && user_copy(user_usage, &report.usage, sizeof report.usage)))
        return -EFAULT;
    return 0;
}
