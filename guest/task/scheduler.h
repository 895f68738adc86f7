/* Choosing which task runs. */
#ifndef GUEST_TASK_SCHEDULER_H
#define GUEST_TASK_SCHEDULER_H

#include "task/task.h"

#define NO_SYSCALL (-1L)

/* Makes the running code the agent's task. */
void scheduler_start(void);

void scheduler_wake(struct task *task); /* does nothing unless it is blocked */
void scheduler_block(void);
void scheduler_yield(void);
bool scheduler_others_ready(void);

/* Frees the current task once another is running. */
_Noreturn void scheduler_retire(void);

/* Adds the time that the guest has run since the last switch to the current task and process. */
void scheduler_account(void);
void scheduler_account_closely(void); /* for a program that reads a CPU clock; it may cost an exit */

void scheduler_timers_changed(void);

/* Tells the scheduler that the VM was restored, after which the host has no timer set. */
void scheduler_restored(void);

/*
 * The last step before every return to user code. It lets other tasks run, and delivers signals. `syscall` is
 * the call whose result is in the frame, or NO_SYSCALL. Returns true if the frame now leads to a signal
 * handler.
 */
bool task_leave_kernel(struct frame *frame, long syscall);

#endif
