/* The calls that send signals, and those that take them without a handler. */
#include "task/process.h"
#include "task/signal.h"

static int send_from_user(struct process *target, struct task *task, const siginfo_t *details)
{
    const struct identity *sender = current->identity;
    if ((unsigned)details->si_signo > SIGNAL_COUNT)
        return -EINVAL;
    if (!target)
        return -ESRCH;
    bool same_user = sender->user.real == target->identity->user.real ||
                     sender->user.real == target->identity->user.saved ||
                     sender->user.effective == target->identity->user.real ||
                     sender->user.effective == target->identity->user.saved;
    bool continues_own_session =
        details->si_signo == SIGCONT && target->session_id == current->process->session_id;
    if (!same_user && target != current->process && !continues_own_session && !caller_can(CAP_KILL))
        return -EPERM;
    if (details->si_code != SI_USER && signal_queue_is_full(target, details))
        return -EAGAIN;
    if (details->si_signo)
        signal_send(target, task, details);
    return 0;
}

static siginfo_t details_from_user(int signal, int code)
{
    siginfo_t details = {.si_signo = signal, .si_code = code};
    details.si_pid = current->process->id;
    details.si_uid = current->identity->user.real;
    return details;
}

SYSCALL(kill, int id, int signal)
{
    siginfo_t details = details_from_user(signal, SI_USER);
    if (id == 1) /* the agent, which takes no signal, as is usual for process 1 */
        return caller_can(CAP_KILL) ? 0 : -EPERM;
    if (id > 0) {
        struct task *task = task_find(id);
        return send_from_user(task ? task->process : process_find(id), NULL, &details);
    }

    long group_id = id ? -(long)id : current->process->group_id;
    int result = -ESRCH;
    list_for_each (process, &process_list, struct process, link) {
        if (id == -1 ? process != current->process : process->group_id == group_id) {
            int error = send_from_user(process, NULL, &details);
            result = result && !(id == -1 && error == -EPERM) ? error : 0;
        }
    }
    return result;
}

static int send_to_task(int process_id, int task_id, const siginfo_t *details)
{
    struct task *task = task_find(task_id);
    if (task_id <= 0 || process_id <= 0)
        return -EINVAL;
    return send_from_user(task && task->process->id == process_id ? task->process : NULL, task, details);
}

SYSCALL(tgkill, int process_id, int task_id, int signal)
{
    siginfo_t details = details_from_user(signal, SI_TKILL);
    return send_to_task(process_id, task_id, &details);
}

SYSCALL(tkill, int task_id, int signal)
{
    const struct task *task = task_find(task_id);
    return sys_tgkill(task ? task->process->id : task_id, task_id, signal);
}

/* A task may pass for the kernel or for `kill` only to itself. */
static int read_details(siginfo_t *details, const siginfo_t *user_details, int signal, int target_id)
{
    if (user_copy(details, user_details, sizeof *details))
        return -EFAULT;
    details->si_signo = signal;
    return (details->si_code >= 0 || details->si_code == SI_TKILL) && target_id != current->id ? -EPERM : 0;
}

SYSCALL(rt_sigqueueinfo, int id, int signal, const siginfo_t *user_details)
{
    siginfo_t details;
    const struct task *task = task_find(id);
    int error = read_details(&details, user_details, signal, id);
    return error ? error : send_from_user(task ? task->process : process_find(id), NULL, &details);
}

SYSCALL(rt_tgsigqueueinfo, int process_id, int task_id, int signal, const siginfo_t *user_details)
{
    siginfo_t details;
    int error = read_details(&details, user_details, signal, task_id);
    return error ? error : send_to_task(process_id, task_id, &details);
}

SYSCALL(rt_sigpending, signal_set_t *user_set)
{
    signal_set_t set = (current->signals.set | current->process->signals.set) & current->signal_mask;
    return user_copy(user_set, &set, sizeof set);
}

SYSCALL(rt_sigtimedwait, const signal_set_t *user_set, siginfo_t *user_details,
        const struct timespec *timeout)
{
    signal_set_t wanted;
    uint64_t deadline_ns;
    int error = user_copy(&wanted, user_set, sizeof wanted);
    if (error || (error = clock_deadline_after(timeout, &deadline_ns)))
        return error;

    for (;; error = wait_on(&current->process->signalled, deadline_ns)) {
        siginfo_t details;
        int signal = signal_take(wanted & ~SIGNALS_UNBLOCKABLE, &details);
        if (signal)
            return user_details && user_copy(user_details, &details, sizeof details) ? -EFAULT : signal;
        if (error)
            return error == -ETIMEDOUT ? -EAGAIN : -EINTR;
    }
}
