/* Making and ending processes and tasks. */
#ifndef GUEST_TASK_PROCESS_H
#define GUEST_TASK_PROCESS_H

#include "task/task.h"

/* Woken whenever any process exits. */
extern struct wait_queue process_exits;

/*
 * Makes a process that has no task yet. It copies the settings of `parent`, if there is one. Returns 0,
 * -EAGAIN or -ENOMEM.
 */
int process_create(struct process *parent, struct process **created);

/* Frees a process that has no task, and whatever it still holds. */
void process_destroy(struct process *process);

/* A blocked task that starts in `entry` when woken. The first of a process takes the process's id. */
int task_create(struct process *process, void (*entry)(void), struct task **created);

_Noreturn void task_exit(int status);
_Noreturn void process_exit(int status); /* status as wait gives it */

/* Makes every task of the process but the current one exit as soon as it runs. */
void process_kill_others(struct process *process);

/* Tells the parent of an exit, a stop or a continuation. */
void process_notify_parent(struct process *process, int status);

/* Lets a parent that waits in vfork go on. */
void process_return_space(struct process *process);

struct process *process_largest(void);
void process_kill_for_memory(struct process *process);

/* The process has gone on to other work, so it survived whatever it was refused before. */
void process_forget_shortage(struct process *process);

void process_default_limits(struct process *process);

/* Sets process_limit, and the RLIMIT_NPROC of the processes that have not lowered theirs. */
void process_set_limit(unsigned limit);

void process_describe_usage(const struct process *process, uint64_t cpu_ns, struct rusage *usage);

/* Fills in what a signal or waitid tells of a child's status. */
void process_describe_status(const struct process *process, int status, siginfo_t *details);

long sys_execve(const char *path, char *const *arguments, char *const *environment);
void futex_wake_one(int *address);

#endif
