/* The birth of processes and threads: fork, vfork and clone. */
#include "task/process.h"

#include "arch/cpu.h"
#include "fs/file.h"
#include "host/agent.h"
#include "memory/space.h"
#include "task/clock.h"
#include "task/scheduler.h"
#include "task/signal.h"

#include <sched.h>

#define HOST_PROCESS_RESERVE 4 /* so that the host can start the command that ends a fork bomb */
#define FIRST_ID 2
#define ID_MAX (1 << 22)
#define THREAD_FLAGS (CLONE_THREAD | CLONE_VM | CLONE_SIGHAND | CLONE_FILES | CLONE_FS)
#define OTHER_FLAGS                                                                                          \
    (CSIGNAL | CLONE_VFORK | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |       \
     CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_UNTRACED)

struct list process_list;

struct process *process_find(int id)
{
    list_for_each (process, &process_list, struct process, link)
        if (process->id == id)
            return process;
    return NULL;
}

struct task *task_find(int id)
{
    list_for_each (process, &process_list, struct process, link)
        list_for_each (task, &process->tasks, struct task, link)
            if (task->id == id)
                return task;
    return NULL;
}

static int allocate_id(void)
{
    static int next_id = FIRST_ID;
    static bool wrapped;
    for (;;) {
        int id = next_id++;
        if (next_id == ID_MAX) {
            next_id = FIRST_ID;
            wrapped = true;
        }
        if (!wrapped || (!process_find(id) && !task_find(id)))
            return id;
    }
}

static void inherit_settings(struct process *process, struct process *parent)
{
    process->parent = parent;
    process->group_id = parent->group_id;
    process->session_id = parent->session_id;
    process->identity = identity_hold(current->identity);
    process->is_private = parent->is_private;
    process->user = parent->user;
    process->group = parent->group;
    process->group_count = parent->group_count;
    process->nice = parent->nice;
    process->arguments_start = parent->arguments_start;
    process->arguments_end = parent->arguments_end;
    process->environment_end = parent->environment_end;
    process->program = parent->program ? file_hold(parent->program) : NULL;
    memcpy(process->groups, parent->groups, sizeof process->groups);
    memcpy(process->limits, parent->limits, sizeof process->limits);
    memcpy(process->actions, parent->actions, sizeof process->actions);
    agent_process_forked(process);
}

int process_create(struct process *parent, struct process **created)
{
    size_t count = 0, limit = process_limit + (parent ? 0 : HOST_PROCESS_RESERVE);
    list_for_each (other, &process_list, struct process, link)
        count++;
    if (parent && current->identity->user.real && !caller_can(CAP_SYS_RESOURCE))
        limit = MIN(limit, parent->limits[RLIMIT_NPROC].rlim_cur);
    if (count >= limit)
        return -EAGAIN;

    struct process *process = *created = heap_allocate(sizeof *process);
    if (!process)
        return -ENOMEM;
    process->id = process->group_id = process->session_id = allocate_id();
    process->started_ns = clock_monotonic_ns();
    if (parent)
        inherit_settings(process, parent);
    else
        process_default_limits(process);
    list_append(&process_list, &process->link);
    return 0;
}

int task_create(struct process *process, void (*entry)(void), struct task **created)
{
    if (process->task_count >= TASK_COUNT_MAX)
        return -EAGAIN;
    if (!process->identity &&
        process_set_user(process, process->user.real, process->groups, process->group_count)) // OLD
        return -ENOMEM;                                                                       // OLD
    struct task *task = *created = heap_allocate(sizeof *task);
    if (!task || context_create(&task->context, entry)) {
        heap_free(task);
        return -ENOMEM;
    }
    task->id = process->task_count++ ? allocate_id() : process->id;
    task->process = process;
    task->identity = identity_hold(process == current->process ? current->identity : process->identity);
    task->blocked = true;
    task->signal_stack.ss_flags = SS_DISABLE;
    list_append(&process->tasks, &task->link);
    return 0;
}

static void clone_entry(void)
{
    if (current->set_id_address)
        user_copy(current->set_id_address, &current->id, sizeof current->id);
    signal_recheck(current);
    task_leave_kernel(context_frame(&current->context), NO_SYSCALL);
}

static int fork_process(uint64_t flags, struct task **task)
{
    struct process *parent = current->process, *child;
    int error = process_create(parent, &child);
    if (error)
        return error;
    child->exit_signal = flags & CSIGNAL;
    child->borrowing_space = flags & CLONE_VFORK;
    child->files = files_clone(parent->files);
    child->space = flags & CLONE_VM ? parent->space : space_fork(parent->space);
    parent->space->references += child->space == parent->space;

    error = child->files && child->space ? task_create(child, clone_entry, task) : -ENOMEM;
    if (error) {
        process_destroy(child);
        return error;
    }
    (*task)->signal_stack = current->signal_stack;
    process_forget_shortage(parent);
    alarm_apply_cpu_limit(child);
    return 0;
}

static void wait_for_space(int child_id)
{
    for (const struct process *child;
         (child = process_find(child_id)) && child->borrowing_space && !current->killed;)
        wait_uninterrupted(&current->process->children, NO_DEADLINE);
}

SYSCALL(clone, uint64_t flags, uintptr_t stack, int *parent_id, int *child_id, uintptr_t thread_pointer)
{
    /* A new thread must share everything with its creator, and a new process may share only memory. */
    uint64_t shared = flags & THREAD_FLAGS;
    if (flags & ~(THREAD_FLAGS | OTHER_FLAGS) || (shared != THREAD_FLAGS && shared & ~CLONE_VM) ||
        (flags & CSIGNAL) > SIGNAL_COUNT || (flags & CLONE_SETTLS && thread_pointer >= USER_END))
        return -EINVAL;

    struct task *task;
    int error =
        flags & CLONE_THREAD ? task_create(current->process, clone_entry, &task) : fork_process(flags, &task);
    if (error)
        return error;

    struct frame *frame = context_frame(&task->context);
    *frame = *context_frame(&current->context);
    frame->rax = 0;
    frame->rsp = stack ? stack : frame->rsp;
    context_inherit(&task->context);
    memcpy(task->name, current->name, sizeof task->name);
    task->signal_mask = current->signal_mask;
    if (flags & CLONE_SETTLS)
        task->context.fs_base = thread_pointer;
    if (flags & CLONE_CHILD_SETTID)
        task->set_id_address = child_id;
    if (flags & CLONE_CHILD_CLEARTID)
        task->clear_id_address = child_id;

    int id = task->id;
    if (flags & CLONE_PARENT_SETTID)
        user_copy(parent_id, &id, sizeof id);
    scheduler_wake(task);
    if (flags & CLONE_VFORK)
        wait_for_space(id);
    return id;
}

SYSCALL(fork, void)
{
    return sys_clone(SIGCHLD, 0, NULL, NULL, 0);
}

SYSCALL(vfork, void)
{
    return sys_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, 0, NULL, NULL, 0);
}

SYSCALL(set_tid_address, int *address)
{
    current->clear_id_address = address;
    return current->id;
}

/* musl walks a thread's robust mutexes itself; those of a process that is killed stay locked. */
SYSCALL(set_robust_list, void)
{
    return 0;
}
