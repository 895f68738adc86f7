/* Queueing signals. */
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

struct wait_queue signal_arrivals;
static size_t queued_count;

static void drop_queued(struct queued_signal *queued)
{
    list_remove(&queued->link);
    heap_free(queued);
    queued_count--;
}

siginfo_t *signal_find_timer(struct signal_queue *queue, int timer_id)
{
    list_for_each (queued, &queue->details, struct queued_signal, link)
        if (queued->details.si_code == SI_TIMER && queued->details.si_timerid == timer_id)
            return &queued->details;
    return NULL;
}

static void queue_discard(struct signal_queue *queue, signal_set_t signals)
{
    queue->set &= ~signals;
    list_for_each_safe (queued, &queue->details, struct queued_signal, link)
        if (SIGNAL_BIT(queued->details.si_signo) & signals)
            drop_queued(queued);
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
        drop_queued(queued);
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

bool signal_is_dying(const struct task *task)
{
    const struct process *process = task->process;
    signal_set_t pending = (task->signals.set | process->signals.set) & ~task->signal_mask &
                           ~(SIGNALS_STOPPING | IGNORED_BY_DEFAULT);
    for (; pending; pending &= pending - 1)
        if (process->actions[__builtin_ctzl(pending)].handler == (uintptr_t)SIG_DFL)
            return true;
    return task->killed;
}

bool signal_queue_is_full(const struct process *process, const siginfo_t *details)
{
    return details->si_signo >= FIRST_REALTIME_SIGNAL && details->si_code != SI_TIMER &&
           queued_count >= process->limits[RLIMIT_SIGPENDING].rlim_cur;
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
    const struct task *addressee = task ? task : list_first(&process->tasks, struct task, link);
    if (signal_is_ignored(process, signal) && !(addressee && addressee->signal_mask & bit))
        return;

    struct signal_queue *queue = task ? &task->signals : &process->signals;
    struct queued_signal *queued =
        (signal >= FIRST_REALTIME_SIGNAL || !(queue->set & bit)) && !signal_queue_is_full(process, details)
            ? heap_allocate(sizeof *queued)
            : NULL;
    if (queued) {
        queued_count++;
        queued->details = *details;
        list_append(&queue->details, &queued->link);
    }
    queue->set |= bit;
    wait_wake(&process->signalled);
    wait_wake(&signal_arrivals);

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
