/* Waiting for children. */
#include "task/process.h"

#include <sys/wait.h>

#define LINUX_OPTIONS (__WALL | __WCLONE | __WNOTHREAD)
#define WAIT_PIDFD 3

struct report {
    int id; /* 0 if no child had anything */
    int status;
    siginfo_t details;
    struct rusage usage;
};

static bool take_report(struct process *child, int options, struct report *report)
{
    int wanted = child->zombie ? WEXITED : WIFCONTINUED(child->unreported) ? WCONTINUED : WSTOPPED;
    if (!(options & wanted) || (!child->zombie && !child->unreported))
        return false;

    uint64_t cpu_ns = child->cpu_ns + child->children_cpu_ns;
    report->id = child->id;
    report->status = child->zombie ? child->exit_status : child->unreported;
    process_describe_status(child, report->status, &report->details);
    uint64_t peak_pages = MAX(process_peak_pages(child), child->children_peak_pages);
    process_describe_usage(cpu_ns, peak_pages, &report->usage);
    if (options & WNOWAIT)
        return true;
    child->unreported = 0;
    if (child->zombie) {
        current->process->children_cpu_ns += cpu_ns;
        current->process->children_peak_pages = MAX(current->process->children_peak_pages, peak_pages);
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
        struct process *child =
            kind == P_PID ? process_find(id) : list_first(&parent->offspring, struct process, sibling_link);
        for (; child; child = kind == P_PID
                                  ? NULL
                                  : list_after(&parent->offspring, child, struct process, sibling_link)) {
            bool is_right_sort = options & __WALL || (child->exit_signal == SIGCHLD) == !(options & __WCLONE);
            if (!is_right_sort || child->parent != parent ||
                (kind == P_PGID && child->group_id != (id ? id : parent->group_id)))
                continue;
            if (take_report(child, options, report))
                return 0;
            any |= !child->zombie || options & WEXITED;
        }
        if (!any || options & WNOHANG)
            return any ? 0 : -ECHILD;
        int error = wait_on(&parent->children, NO_DEADLINE);
        if (error)
            return error;
    }
}

SYSCALL_PARTIAL("`__WNOTHREAD` is ignored. The usage is that of `getrusage`. No process ever dumps core.",
                wait4, waitid);

SYSCALL(wait4, int id, int *user_status, int options, struct rusage *user_usage)
{
    if (options & ~(WNOHANG | WUNTRACED | WCONTINUED | LINUX_OPTIONS))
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
    if (options & ~(events | WNOHANG | WNOWAIT | LINUX_OPTIONS) || !(options & events) ||
        (unsigned)kind > WAIT_PIDFD || (kind != P_ALL && id < (kind == P_PID)))
        return -EINVAL;
    bool nonblocking = false;
    if (kind == WAIT_PIDFD && (id = pidfd_process_id(id, &nonblocking)) < 0)
        return id;
    struct report report;
    int error =
        wait_for_child(kind == WAIT_PIDFD ? P_PID : kind, id, options | (nonblocking ? WNOHANG : 0), &report);
    if (error || (!report.id && !(options & WNOHANG)))
        return error ? error : -EAGAIN;
    if ((user_details && user_copy(user_details, &report.details, sizeof report.details)) ||
        (user_usage && user_copy(user_usage, &report.usage, sizeof report.usage)))
        return -EFAULT;
    return 0;
}
