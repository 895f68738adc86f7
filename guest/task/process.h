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

/* For lookup.c's lists. Enlisting gives an id. */
void process_enlist(struct process *process);
void process_delist(struct process *process);
void task_enlist(struct task *task);
void task_delist(struct task *task);

struct task *task_named(int id); /* as task_find, but 0 means the caller */
void process_set_parent(struct process *process, struct process *parent); /* which may be NULL */

/* Hangs up the group if it has become an orphan while a member is stopped. */
void process_group_check_stranded(int group_id);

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

uint64_t process_peak_pages(const struct process *process);
void process_describe_usage(uint64_t cpu_ns, uint64_t peak_pages, struct rusage *usage);

/* Fills in what a signal or waitid tells of a child's status. */
void process_describe_status(const struct process *process, int status, siginfo_t *details);

long sys_execve(const char *path, char *const *arguments, char *const *environment);
long sys_pidfd_open(int id, unsigned flags);

/* The id of the process that a pidfd stands for, or -EBADF. */
int pidfd_process_id(int descriptor, bool *nonblocking);

/* Sends the current task to the abort handler of the restartable sequence that `frame` is in, if any. */
void sequence_abort(struct frame *frame);

#endif
