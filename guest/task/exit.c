/* The end of tasks and processes. An orphan goes to the nearest subreaper, or else is reaped at its end. */
#include "fs/file.h"
#include "fs/room.h"
#include "host/agent.h"
#include "ipc/ipc.h"
#include "memory/space.h"
#include "task/clock.h"
#include "task/futex.h"
#include "task/process.h"
#include "task/scheduler.h"
#include "task/signal.h"

#include <sys/wait.h>

struct wait_queue process_exits;

static void release_resources(struct process *process)
{
    alarm_forget(process, false);
    if (process->has_semaphore_undo)
        semaphore_undo_all(process);
    process->peak_pages = process_peak_pages(process);
    if (process->files)
        files_destroy(process->files);
    if (process->space)
        space_release(process->space);
    process->space = NULL;
    if (process->program)
        file_release(process->program);
    agent_process_gone(process);
    process->files = NULL;
    process->program = NULL;
}

void process_destroy(struct process *process)
{
    release_resources(process);
    signal_queue_clear(&process->signals);
    identity_release(process->identity);
    process_set_parent(process, NULL);
    process_delist(process);
    heap_free(process);
}

void process_return_space(struct process *process)
{
    if (process->borrowing_space)
        wait_wake(&process->changed);
    process->borrowing_space = false;
}

void process_describe_status(const struct process *process, int status, siginfo_t *details)
{
    *details = (siginfo_t){.si_signo = SIGCHLD};
    details->si_pid = process->id;
    details->si_uid = process->identity->user.real;
    details->si_utime = process->cpu_ns / NS_PER_CLOCK_TICK;
    if (WIFCONTINUED(status)) {
        details->si_code = CLD_CONTINUED;
        details->si_status = SIGCONT;
    } else if (WIFSIGNALED(status)) {
        details->si_code = CLD_KILLED;
        details->si_status = WTERMSIG(status);
    } else {
        details->si_code = WIFSTOPPED(status) ? CLD_STOPPED : CLD_EXITED;
        details->si_status = WEXITSTATUS(status);
    }
}

void process_notify_parent(struct process *process, int status)
{
    struct process *parent = process->parent;
    process->unreported = process->zombie ? 0 : status;
    if (!parent)
        return;
    siginfo_t details;
    process_describe_status(process, status, &details);
    if (process->zombie)
        details.si_signo = process->exit_signal;
    else if (parent->actions[SIGCHLD - 1].flags & SA_NOCLDSTOP)
        details.si_signo = 0;
    if (details.si_signo)
        signal_send(parent, NULL, &details);
    wait_wake(&parent->children);
}

/* Tells a zombie's parent, and reaps the zombie if no one will wait for it. */
static void announce_end(struct process *process)
{
    const struct signal_action *action = process->parent ? &process->parent->actions[SIGCHLD - 1] : NULL;
    bool unwanted = !action || (process->exit_signal == SIGCHLD &&
                                (action->handler == (uintptr_t)SIG_IGN || action->flags & SA_NOCLDWAIT));
    process_notify_parent(process, process->exit_status);
    if (unwanted)
        process_destroy(process);
}

/* True if the parent is what keeps the child's process group from being an orphan. */
static bool is_job_of(const struct process *child, const struct process *parent)
{
    return parent && parent->group_id != child->group_id && parent->session_id == child->session_id;
}

static void abandon_children(struct process *process)
{
    struct process *adopter = list_empty(&process->offspring) ? NULL : process->parent;
    while (adopter && !adopter->adopts_orphans)
        adopter = adopter->parent;
    list_for_each_safe (child, &process->offspring, struct process, sibling_link) {
        process_set_parent(child, adopter);
        child->exit_signal = SIGCHLD;
        if (child->zombie) {
            announce_end(child);
            continue;
        }
        if (child->parent_death_signal)
            signal_process(child, child->parent_death_signal);
        if (is_job_of(child, process))
            process_group_check_stranded(child->group_id);
    }
}

static void become_zombie(struct process *process)
{
    release_resources(process);
    process_return_space(process);
    memcpy(process->last_name, current->name, sizeof process->last_name);
    process->zombie = true;
    abandon_children(process);
    if (is_job_of(process, process->parent))
        process_group_check_stranded(process->group_id);
    wait_wake(&process->changed);
    wait_wake(&process_exits);
    announce_end(process);
}

void process_kill_others(struct process *process)
{
    process->stopped = false;
    list_for_each (task, &process->tasks, struct task, link) {
        if (task != current) {
            task->killed = task->interrupted = true;
            scheduler_wake(task);
        }
    }
}

/*
 * Memory ended a process if it was killed for memory, if it passes on the status of a child that memory
 * ended, or if it fails after the file system refused it, having made no room there.
 */
static bool ends_for_memory(const struct shortage *shortage, int status)
{
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGKILL && (shortage->killed || shortage->child_code == 128 + SIGKILL);
    return WEXITSTATUS(status) && (WEXITSTATUS(status) == shortage->child_code ||
                                   (shortage->refused && room_used_bytes() >= shortage->file_bytes));
}

static void begin_exit(struct process *process, int status)
{
    if (process->exiting)
        return;
    process->exiting = true;
    process->exit_status = status;
    process->shortage.was_fatal = ends_for_memory(&process->shortage, status);
    process_kill_others(process);
    agent_process_exiting(process);
}

void task_exit(int status)
{
    struct process *process = current->process;
    if (process->task_count == 1)
        begin_exit(process, status);
    futex_abandon_locks();
    if (current->clear_id_address && (!process->exiting || process->space->references > 1) &&
        !user_copy(current->clear_id_address, &(int){0}, sizeof(int)))
        futex_wake_one(current->clear_id_address);

    scheduler_account();
    signal_queue_clear(&current->signals);
    task_delist(current);
    if (process->task_count) {
        signal_hand_over(process);
        wait_wake(&process->changed);
    } else {
        become_zombie(process);
    }
    scheduler_retire();
}

void process_exit(int status)
{
    begin_exit(current->process, status);
    task_exit(status);
}

struct process *process_largest(void)
{
    struct process *largest = current->process;
    uint64_t most_pages = space_charged_pages(largest->space);
    list_for_each (process, &process_list, struct process, link) {
        uint64_t pages = process->space && !agent_spares(process) ? space_charged_pages(process->space) : 0;
        if (pages > most_pages) {
            largest = process;
            most_pages = pages;
        }
    }
    return largest;
}

void process_kill_for_memory(struct process *process)
{
    process->shortage.killed = true;
    signal_process(process, SIGKILL);
}

void process_forget_shortage(struct process *process)
{
    process->shortage = (struct shortage){.killed = process->shortage.killed};
}

SYSCALL(exit, int code)
{
    task_exit(W_EXITCODE(code & 0xff, 0));
}

SYSCALL(exit_group, int code)
{
    process_exit(W_EXITCODE(code & 0xff, 0));
}
