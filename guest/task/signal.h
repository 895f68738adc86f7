/* Queueing signals (signal.c), sending them (kill.c) and acting on them (handler.c). */
#ifndef GUEST_TASK_SIGNAL_H
#define GUEST_TASK_SIGNAL_H

#include "task/task.h"

#define SIGNALS_UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define SIGNALS_STOPPING                                                                                     \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

/* Sends a signal to `task`, or if that is NULL to any task of the process that will take it. Never blocks. */
void signal_send(struct process *process, struct task *task, const siginfo_t *details);

/* Sends the current task the signal for a fault. The task dies if it has no way to handle that signal. */
void signal_fault(int signal, int code, uintptr_t address);

bool signal_is_ignored(const struct process *process, int signal);

/* Whether the task will die as soon as it looks at its signals. */
bool signal_is_dying(const struct task *task);

/* Whether RLIMIT_SIGPENDING leaves no room for these details. */
bool signal_queue_is_full(const struct process *process, const siginfo_t *details);

/* The details of a POSIX timer's signal that is waiting in the queue, or NULL. */
siginfo_t *signal_find_timer(struct signal_queue *queue, int timer_id);

/* Gives each signal that is not ignored its default action. */
void signal_forget_handlers(struct process *process);

/* Takes the current task's next signal in `wanted`; 0 if there is none. */
int signal_take(signal_set_t wanted, siginfo_t *details);

void signal_discard(struct process *process, signal_set_t signals);
void signal_queue_clear(struct signal_queue *queue);

/* Works out task->interrupted anew. */
void signal_recheck(struct task *task);

/* Finds other tasks to take a process's pending signals, after one task has blocked them or exited. */
void signal_hand_over(struct process *process);

/* Acts on the current task's signals; see task_leave_kernel. */
bool signal_deliver(struct frame *frame, long syscall);

long sys_kill(int id, int signal);
long sys_rt_sigqueueinfo(int id, int signal, const siginfo_t *user_details);

#endif
