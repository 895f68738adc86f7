/*
 * Round-robin scheduling. A task runs until it blocks or an interrupt comes, and the agent always goes first.
 * But a task that is woken goes ahead of those that have lately had much more of the CPU, and the running
 * task gives way to such a one at its next system call. Otherwise a thread that polls for another's progress
 * would use up its whole turn at each step. The host's periodic interrupt, the tick, is off while there is
 * only one task to run and no timer. An idle guest sleeps in the host.
 */
#include "task/scheduler.h"

#include "arch/cpu.h"
#include "host/agent.h"
#include "host/vsock.h"
#include "memory/space.h"
#include "task/clock.h"
#include "task/process.h"
#include "task/signal.h"

#include <sched.h>

#define TICK_NS (MACHINE_TICK_US * 1000UL)

#define REFRESH_NS 1000000UL /* reading a CPU clock costs an exit at most this often */
#define LEAST_CHARGE_NS 1000UL
#define LEAST_TURN_NS 200000UL

#define LAG_TO_PASS_NS 1000000UL /* tasks that are closer than this keep their order */
#define LAG_MAX_NS 3000000UL
#define PASSED_MAX 16

struct task *current;

static struct process agent_process;
static struct task agent_task;
static struct list run_queue;
static struct task *retired;
static uint64_t accounted_ns;
static uint64_t turn_start_ns; /* the running task's progress when it was chosen */
static uint64_t deducted_ns;   /* how much of the absent time has been left off the CPU clocks */
static uint64_t refreshed_ns;  /* when the host was last asked for the absent time */
static uint64_t host_deadline_ns = NO_DEADLINE; /* when the host's timer will interrupt */
static bool timers_changed;

void scheduler_start(void)
{
    agent_process.id = agent_process.group_id = agent_process.session_id = agent_task.id = 1;
    agent_task.process = &agent_process;
    agent_process.identity = identity_hold(&identity_of_root);
    agent_task.identity = identity_hold(&identity_of_root);
    list_append(&agent_process.tasks, &agent_task.link);
    current = &agent_task;
}

/*
 * CPU time is the time that has passed, less the time for which the host says the guest was absent. The host
 * may say so up to a tick late, when some of that has been charged already. A clock must not go back or stand
 * still, so the excess is left off the time that comes next, all but a little.
 */
void scheduler_account(void)
{
    uint64_t now_ns = clock_monotonic_ns(), spent_ns = now_ns - MIN(accounted_ns, now_ns);
    uint64_t absent_ns = MIN(machine->absent_ns - deducted_ns, spent_ns - MIN(spent_ns / 2, LEAST_CHARGE_NS));
    accounted_ns = now_ns;
    deducted_ns += absent_ns;
    spent_ns -= absent_ns;
    current->cpu_ns += spent_ns;
    current->progress_ns += spent_ns;
    if (current->process)
        current->process->cpu_ns += spent_ns;
}

uint64_t process_cpu_ns(const struct process *process)
{
    scheduler_account();
    return process->cpu_ns;
}

static uint64_t current_progress_ns(void)
{
    return current->progress_ns + (clock_monotonic_ns() - accounted_ns);
}

/* A switch to another address space is dear, so the running task first gets a turn that is worth it. */
static bool should_give_way(void)
{
    const struct task *next = list_first(&run_queue, struct task, run_link);
    if (!next || next == &agent_task)
        return false;
    uint64_t progress_ns = current_progress_ns();
    return next->progress_ns + LAG_TO_PASS_NS < progress_ns &&
           (next->process == current->process || progress_ns - turn_start_ns > LAG_TO_PASS_NS);
}

/* Returns the link in the run queue before which a woken task goes. */
static struct list *find_place(struct task *task)
{
    struct list *place = &run_queue;
    uint64_t waker_ns = current->blocked ? 0 : current_progress_ns();
    task->progress_ns = MAX(task->progress_ns, waker_ns - MIN(waker_ns, LAG_MAX_NS));
    for (int count = 0; count < PASSED_MAX; count++, place = place->previous) {
        const struct task *ahead = list_item(&run_queue, place->previous, offsetof(struct task, run_link));
        if (!ahead || ahead == &agent_task || task->progress_ns + LAG_TO_PASS_NS >= ahead->progress_ns)
            break;
    }
    return place;
}

void scheduler_wake(struct task *task)
{
    if (!task->blocked)
        return;
    struct list *front = list_empty(&run_queue) ? &run_queue : run_queue.next;
    list_append(task == &agent_task ? front : find_place(task), &task->run_link);
    task->blocked = false;
    machine->wants_ticks = true;
}

bool scheduler_others_ready(void)
{
    return !list_empty(&run_queue);
}

void scheduler_timers_changed(void)
{
    timers_changed = true;
}

static void restart_accounting(void)
{
    deducted_ns = machine->absent_ns;
    accounted_ns = refreshed_ns = clock_monotonic_ns();
}

void scheduler_restored(void)
{
    host_deadline_ns = NO_DEADLINE;
    restart_accounting();
}

static uint32_t microseconds_until(uint64_t deadline_ns)
{
    if (deadline_ns == NO_DEADLINE)
        return MACHINE_FOREVER;
    uint64_t now_ns = clock_monotonic_ns();
    return deadline_ns <= now_ns ? 0 : MIN((deadline_ns - now_ns) / 1000 + 1, MACHINE_FOREVER - 1);
}

void scheduler_account_closely(void)
{
    /* Any call has the host bring the absent time up to date, and this one changes nothing else. */
    if (clock_monotonic_ns() - refreshed_ns > REFRESH_NS) {
        machine_call(MACHINE_CALL_TIMER, microseconds_until(host_deadline_ns));
        refreshed_ns = clock_monotonic_ns();
    }
    scheduler_account();
}

/*
 * Setting the host's timer costs an exit, so it is done only for a deadline that is less than a tick away. A
 * later deadline is looked at again at each tick. The task first gets a short turn, or else a timer that is
 * always due would keep every program from running.
 */
static void arm_host_timer(void)
{
    uint64_t first_ns = timer_next_deadline(), deadline_ns = MAX(first_ns, accounted_ns + LEAST_TURN_NS);
    timers_changed = false;
    machine->wants_ticks = deadline_ns != NO_DEADLINE || scheduler_others_ready();
    if (deadline_ns < host_deadline_ns && deadline_ns < accounted_ns + TICK_NS) {
        host_deadline_ns = deadline_ns;
        machine_call(MACHINE_CALL_TIMER, microseconds_until(deadline_ns));
    }
}

static void serve_events(void)
{
    if (machine->interrupt_pending) {
        machine->interrupt_pending = false;
        host_deadline_ns = NO_DEADLINE;
        vsock_poll();
    }
    timer_run_expired(accounted_ns);
}

static void idle(void)
{
    machine->wants_ticks = false;
    machine->awaits_host = agent_awaits_host();
    machine_call(MACHINE_CALL_IDLE, microseconds_until(timer_next_deadline()));
    clock_correct();

    /* The guest's clock drifts from the host's, and over a long sleep that would add up to CPU time. */
    if (clock_monotonic_ns() - accounted_ns > NS_PER_SECOND)
        restart_accounting();
    else
        scheduler_account();
    host_deadline_ns = NO_DEADLINE;
    vsock_poll();
}

static void free_retired(void)
{
    if (retired && retired != current) {
        context_destroy(&retired->context);
        identity_release(retired->identity);
        heap_free(retired);
        retired = NULL;
    }
}

static void switch_to_next(void)
{
    while (list_empty(&run_queue)) {
        idle();
        serve_events();
    }
    struct task *previous = current;
    current = list_first(&run_queue, struct task, run_link);
    list_remove(&current->run_link);
    timers_changed = true;
    turn_start_ns = current->progress_ns;
    if (current == previous)
        return;
    if (current->process->space)
        space_activate(current->process->space);
    context_switch(&previous->context, &current->context);
    free_retired();
}

void scheduler_block(void)
{
    current->blocked = true;
    scheduler_account();
    serve_events();
    switch_to_next();
}

void scheduler_yield(void)
{
    scheduler_account();
    serve_events();
    list_append(&run_queue, &current->run_link);
    switch_to_next();
}

void scheduler_retire(void)
{
    free_retired();
    retired = current;
    current->process = NULL;
    scheduler_block();
    panic("a retired task was woken");
}

bool task_leave_kernel(struct frame *frame, long syscall)
{
    bool redirected = false;
    if (machine->interrupt_pending || (syscall != NO_SYSCALL && should_give_way())) {
        scheduler_yield();
        if (current->sequence && syscall == NO_SYSCALL)
            sequence_abort(frame);
    }
    if (current->interrupted || current->restore_mask || is_interruption(frame->rax))
        redirected = signal_deliver(frame, syscall);
    if (timers_changed) {
        scheduler_account();
        arm_host_timer();
    }
    return redirected;
}

SYSCALL(sched_yield, void)
{
    scheduler_yield();
    return 0;
}
