/* Queueing signals, and the calls that send or wait for them. */
#include "task/signal.h"

#include "task/process.h"
#include "task/scheduler.h"

#include <sys/wait.h>

#define FIRST_REALTIME_SIGNAL 32
#define IGNORED_BY_DEFAULT                                                                                   \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT))
#define FAULTS                                                                                               \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP))

/* If there is no memory for one of these, the signal is still pending, and arrives without its details. */
struct queued_signal {
    struct list link;
    siginfo_t details;
};

static void queue_discard(struct signal_queue *queue, signal_set_t signals)
{
    queue->set &= ~signals;
    list_for_each_safe (queued, &queue->details, struct queued_signal, link) {
        if (SIGNAL_BIT(queued->details.si_signo) & signals) {
            list_remove(&queued->link);
            heap_free(queued);
        }
    }
}

void signal_queue_clear(struct signal_queue *queue)
{
    queue_discard(queue, UINT64_MAX);
}

void signal_discard(struct process *process, signal_set_t signals)
{
    queue_discard(&process->signals, signals);
    list_for_each (task, &process->tasks, struct task, link)
        queue_discard(&task->signals, signals);
}

static int queue_take(struct signal_queue *queue, signal_set_t wanted, siginfo_t *details)
{
    signal_set_t ready = queue->set & wanted;
    if (!ready)
        return 0;
    signal_set_t urgent = ready & (FAULTS | SIGNAL_BIT(SIGKILL));
    int signal = __builtin_ctzl(urgent ? urgent : ready) + 1;
    bool taken = false;

    *details = (siginfo_t){.si_signo = signal};
    list_for_each_safe (queued, &queue->details, struct queued_signal, link) {
        if (queued->details.si_signo != signal)
            continue;
        if (taken)
            return signal;
        *details = queued->details;
        list_remove(&queued->link);
        heap_free(queued);
        taken = true;
    }
    queue->set &= ~SIGNAL_BIT(signal);
    return signal;
}

int signal_take(signal_set_t wanted, siginfo_t *details)
{
    int signal = queue_take(&current->signals, wanted, details);
    return signal ? signal : queue_take(&current->process->signals, wanted, details);
}

bool signal_is_ignored(const struct process *process, int signal)
{
    uintptr_t handler = process->actions[signal - 1].handler;
    return handler == (uintptr_t)SIG_IGN ||
           (handler == (uintptr_t)SIG_DFL && SIGNAL_BIT(signal) & IGNORED_BY_DEFAULT);
}

void signal_recheck(struct task *task)
{
    const struct process *process = task->process;
    task->interrupted =
        task->killed || process->stopped || (task->signals.set | process->signals.set) & ~task->signal_mask;
}

static void interrupt(struct task *task)
{
    task->interrupted = true;
    scheduler_wake(task);
}

/* As on Linux, the main thread is asked first: Python runs its handlers only there. */
void signal_hand_over(struct process *process)
{
    signal_set_t unclaimed = process->signals.set;
    list_for_each (task, &process->tasks, struct task, link) {
        if (!unclaimed)
            return;
        if (unclaimed & ~task->signal_mask && !task->killed) {
            unclaimed &= task->signal_mask;
            interrupt(task);
        }
    }
}

static void resume(struct process *process)
{
    process->stopped = false;
    wait_wake(&process->changed);
}

static bool anyone_blocks(const struct process *process, signal_set_t bit)
{
    list_for_each (task, &process->tasks, struct task, link)
        if (task->signal_mask & bit)
            return true;
    return false;
}

void signal_send(struct process *process, struct task *task, const siginfo_t *details)
{
    int signal = details->si_signo;
    signal_set_t bit = SIGNAL_BIT(signal);
    if (process->exiting || process->id == 1)
        return;

    if (bit & SIGNALS_STOPPING)
        signal_discard(process, SIGNAL_BIT(SIGCONT));
    if (signal == SIGCONT)
        signal_discard(process, SIGNALS_STOPPING);
    if (process->stopped && signal == SIGCONT)
        process_notify_parent(process, __W_CONTINUED);
    if (process->stopped && (signal == SIGCONT || signal == SIGKILL))
        resume(process);
    if (signal_is_ignored(process, signal) && !(task ? task->signal_mask & bit : anyone_blocks(process, bit)))
        return;

    struct signal_queue *queue = task ? &task->signals : &process->signals;
    struct queued_signal *queued =
        signal >= FIRST_REALTIME_SIGNAL || !(queue->set & bit) ? heap_allocate(sizeof *queued) : NULL;
    if (queued) {
        queued->details = *details;
        list_append(&queue->details, &queued->link);
    }
    queue->set |= bit;
    wait_wake(&process->signalled);

    if (signal == SIGKILL) {
        process->signals.set |= bit;
        list_for_each (each, &process->tasks, struct task, link)
            interrupt(each);
    } else if (!task) {
        signal_hand_over(process);
    } else if (!(task->signal_mask & bit)) {
        interrupt(task);
    }
}

void signal_task(struct task *task, int signal)
{
    signal_send(task->process, task, &(siginfo_t){.si_signo = signal, .si_code = SI_KERNEL});
}

void signal_process(struct process *process, int signal)
{
    signal_send(process, NULL, &(siginfo_t){.si_signo = signal, .si_code = SI_KERNEL});
}

int signal_group(int group_id, int signal)
{
    int result = -ESRCH;
    list_for_each (process, &process_list, struct process, link) {
        if (process->group_id == group_id) {
            signal_process(process, signal);
            result = 0;
        }
    }
    return result;
}

void signal_fault(int signal, int code, uintptr_t address)
{
    struct signal_action *action = &current->process->actions[signal - 1];
    if (current->signal_mask & SIGNAL_BIT(signal) || action->handler == (uintptr_t)SIG_IGN) {
        action->handler = (uintptr_t)SIG_DFL;
        current->signal_mask &= ~SIGNAL_BIT(signal);
    }
    siginfo_t details = {.si_signo = signal, .si_code = code};
    details.si_addr = (void *)address;
    signal_send(current->process, current, &details);
}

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
    if (!same_user && !caller_can(CAP_KILL))
        return -EPERM;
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
    if (id == 1)
        return -EPERM;
    if (id > 0) {
        struct task *task = task_find(id);
        return send_from_user(task ? task->process : process_find(id), NULL, &details);
    }

    long group_id = id ? -(long)id : current->process->group_id;
    int result = -ESRCH;
    list_for_each (process, &process_list, struct process, link) {
        if (id == -1 ? process != current->process : process->group_id == group_id) {
            int error = send_from_user(process, NULL, &details);
            result = result ? error : 0;
        }
    }
    return result;
}

SYSCALL(tgkill, int process_id, int task_id, int signal)
{
    siginfo_t details = details_from_user(signal, SI_TKILL);
    struct task *task = task_find(task_id);
    if (task_id <= 0 || process_id < 0)
        return -EINVAL;
    return send_from_user(task && (!process_id || task->process->id == process_id) ? task->process : NULL,
                          task, &details);
}

SYSCALL(tkill, int task_id, int signal)
{
    return sys_tgkill(0, task_id, signal);
}

SYSCALL(rt_sigqueueinfo, int id, int signal, const siginfo_t *user_details)
{
    siginfo_t details;
    if (user_copy(&details, user_details, sizeof details))
        return -EFAULT;
    details.si_signo = signal;
    return send_from_user(process_find(id), NULL, &details);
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
