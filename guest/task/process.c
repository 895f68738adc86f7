/* The birth of processes and threads: fork, vfork and clone. */
#include "task/process.h"

#include "arch/cpu.h"
#include "fs/file.h"
#include "host/agent.h"
#include "memory/space.h"
#include "task/clock.h"
#include "task/scheduler.h"
#include "task/signal.h"

#include <linux/sched.h>

#define HOST_PROCESS_RESERVE 4 /* so that the host can start the command that ends a fork bomb */
#define THREAD_FLAGS (CLONE_THREAD | CLONE_VM | CLONE_SIGHAND | CLONE_FILES | CLONE_FS)
#define NAMESPACE_FLAGS                                                                                      \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |            \
     CLONE_NEWNET | CLONE_NEWTIME)
#define OTHER_FLAGS                                                                                          \
    (CLONE_VFORK | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |                 \
     CLONE_CHILD_CLEARTID | CLONE_DETACHED | CLONE_UNTRACED | CLONE_PTRACE | CLONE_IO | CLONE_PARENT |       \
     CLONE_PIDFD | CLONE_CLEAR_SIGHAND)

void process_set_parent(struct process *process, struct process *parent)
{
    list_remove(&process->sibling_link);
    process->parent = parent;
    if (parent)
        list_append(&parent->offspring, &process->sibling_link);
}

static void inherit_settings(struct process *process, struct process *parent)
{
    process_set_parent(process, parent);
    process->group_id = parent->group_id;
    process->session_id = parent->session_id;
    process->identity = identity_hold(current->identity);
    process->is_private = parent->is_private;
    process->nice = parent->nice;
    process->oom_score_adjustment = parent->oom_score_adjustment;
    process->personality = parent->personality;
    process->refuses_huge_pages = parent->refuses_huge_pages;
    process->arguments_start = parent->arguments_start;
    process->arguments_end = parent->arguments_end;
    process->environment_end = parent->environment_end;
    process->program = parent->program ? file_hold(parent->program) : NULL;
    memcpy(process->limits, parent->limits, sizeof process->limits);
    memcpy(process->actions, parent->actions, sizeof process->actions);
    agent_process_forked(process);
}

/*
 * Linux counts threads against RLIMIT_NPROC. Its default here is the limit on processes, which is far too low
 * for threads, so it is applied only if a program has lowered it.
 */
static bool user_is_at_limit(void)
{
    uint64_t limit = current->process->limits[RLIMIT_NPROC].rlim_cur, count = 0;
    uint32_t user_id = current->identity->user.real;
    if (limit >= process_limit || !user_id || caller_can(CAP_SYS_RESOURCE))
        return false;
    list_for_each (process, &process_list, struct process, link)
        count += process->identity->user.real == user_id ? MAX(process->task_count, 1) : 0;
    return count >= limit;
}

int process_create(struct process *parent, struct process **created)
{
    if (process_count >= process_limit + (parent ? 0 : HOST_PROCESS_RESERVE))
        return -EAGAIN;
    struct process *process = *created = heap_allocate(sizeof *process);
    if (!process)
        return -ENOMEM;
    process_enlist(process);
    process->group_id = process->session_id = process->id;
    process->is_from_host = !parent;
    process->started_ns = clock_monotonic_ns();
    if (parent)
        inherit_settings(process, parent);
    else
        process_default_limits(process);
    return 0;
}

int task_create(struct process *process, void (*entry)(void), struct task **created)
{
    if (process->task_count >= TASK_COUNT_MAX)
        return -EAGAIN;
    struct task *task = *created = heap_allocate(sizeof *task);
    if (!task || context_create(&task->context, entry)) {
        heap_free(task);
        return -ENOMEM;
    }
    task->process = process;
    task->identity = identity_hold(process == current->process ? current->identity : process->identity);
    scheduler_account();
    task->progress_ns = current->progress_ns;
    task->blocked = true;
    task->signal_stack.ss_flags = SS_DISABLE;
    task_enlist(task);
    return 0;
}

static void clone_entry(void)
{
    if (current->set_id_address)
        user_copy(current->set_id_address, &current->id, sizeof current->id);
    signal_recheck(current);
    task_leave_kernel(context_frame(&current->context), NO_SYSCALL);
}

static int install_pidfd(const struct process *child, int *user_descriptor)
{
    int descriptor = sys_pidfd_open(child->id, 0);
    if (descriptor < 0 || !user_copy(user_descriptor, &descriptor, sizeof descriptor))
        return descriptor;
    sys_close(descriptor);
    return -EFAULT;
}

static int fork_process(const struct clone_args *request, struct task **task)
{
    struct process *parent = current->process, *child;
    int error = process_create(parent, &child), pidfd = -1;
    if (error)
        return error;
    child->exit_signal = request->exit_signal;
    child->files = files_clone(parent->files);
    child->space = request->flags & CLONE_VM ? parent->space : space_fork(parent->space);
    parent->space->references += child->space == parent->space;

    error = child->files && child->space ? 0 : -ENOMEM;
    if (!error && request->flags & CLONE_PIDFD && (pidfd = install_pidfd(child, (int *)request->pidfd)) < 0)
        error = pidfd;
    if (error || (error = task_create(child, clone_entry, task))) {
        sys_close(pidfd);
        process_destroy(child);
        return error;
    }
    child->borrowing_space = request->flags & CLONE_VFORK;
    if (request->flags & CLONE_PARENT) {
        process_set_parent(child, parent->parent);
        child->exit_signal = parent->exit_signal;
    }
    if (request->flags & CLONE_CLEAR_SIGHAND)
        signal_forget_handlers(child);
    if ((request->flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
        (*task)->signal_stack = current->signal_stack;
    process_forget_shortage(parent);
    alarm_apply_cpu_limit(child);
    return 0;
}

static void inherit_state(struct task *task, const struct clone_args *request)
{
    struct frame *frame = context_frame(&task->context);
    *frame = *context_frame(&current->context);
    frame->rax = 0;
    frame->rsp = request->stack ? request->stack + request->stack_size : frame->rsp;
    context_inherit(&task->context);
    memcpy(task->name, current->name, sizeof task->name);
    task->signal_mask = current->signal_mask;
    task->preferences = current->preferences;
    task->preferences.resets_on_fork = false;
    if (!(request->flags & CLONE_VM)) {
        task->sequence = current->sequence;
        task->sequence_size = current->sequence_size;
        task->sequence_signature = current->sequence_signature;
    }
    if (request->flags & CLONE_SETTLS)
        task->context.fs_base = request->tls;
    if (request->flags & CLONE_CHILD_SETTID)
        task->set_id_address = (int *)request->child_tid;
    if (request->flags & CLONE_CHILD_CLEARTID)
        task->clear_id_address = (int *)request->child_tid;

    /* The process may be on its way out, and then so is its new thread. */
    task->killed = task->process == current->process && current->killed;
}

static void wait_for_space(int child_id)
{
    for (struct process *child;
         (child = process_find(child_id)) && child->borrowing_space && !signal_is_dying(current);)
        wait_uninterrupted(&child->changed, NO_DEADLINE);
}

static int check_request(const struct clone_args *request)
{
    uint64_t flags = request->flags, shared = flags & THREAD_FLAGS;
    if (flags & ~(THREAD_FLAGS | NAMESPACE_FLAGS | OTHER_FLAGS) || request->exit_signal > SIGNAL_COUNT ||
        (flags & CLONE_THREAD && flags & (CLONE_PIDFD | CLONE_CLEAR_SIGHAND)))
        return -EINVAL;
    if (flags & NAMESPACE_FLAGS || (flags & CLONE_SETTLS && request->tls >= USER_END))
        return -EPERM;

    /* A new thread must share everything with its creator, and a new process may share only memory. */
    if (shared != THREAD_FLAGS && shared & ~CLONE_VM)
        return -EINVAL;
    return user_is_at_limit() ? -EAGAIN : 0;
}

static long clone_task(const struct clone_args *request)
{
    struct task *task;
    int error = check_request(request);
    if (!error)
        error = request->flags & CLONE_THREAD ? task_create(current->process, clone_entry, &task)
                                              : fork_process(request, &task);
    if (error)
        return error;
    inherit_state(task, request);

    int id = task->id;
    if (request->flags & CLONE_PARENT_SETTID)
        user_copy((int *)request->parent_tid, &id, sizeof id);
    scheduler_wake(task);
    if (request->flags & CLONE_VFORK)
        wait_for_space(id);
    return id;
}

SYSCALL_PARTIAL("A thread shares everything with its creator, and a process at most its memory. A new "
                "namespace, or a chosen id, is refused with `EPERM`, as in Docker.",
                clone, clone3);

SYSCALL(clone, unsigned flags, uintptr_t stack, uintptr_t parent_id, uintptr_t child_id,
        uintptr_t thread_pointer)
{
    if (flags & CLONE_PIDFD && flags & (CLONE_PARENT_SETTID | CLONE_DETACHED))
        return -EINVAL;
    return clone_task(&(struct clone_args){.flags = flags & ~CSIGNAL,
                                           .pidfd = parent_id,
                                           .child_tid = child_id,
                                           .parent_tid = parent_id,
                                           .exit_signal = flags & CSIGNAL,
                                           .stack = stack,
                                           .tls = thread_pointer});
}

SYSCALL(clone3, const struct clone_args *user_request, size_t size)
{
    struct clone_args request;
    int error = size < CLONE_ARGS_SIZE_VER0
                    ? -EINVAL
                    : user_copy_extensible(&request, sizeof request, user_request, size);
    if (error)
        return error;
    if (request.flags & CLONE_DETACHED || !request.stack != !request.stack_size ||
        !request.set_tid != !request.set_tid_size ||
        (request.flags & (CLONE_THREAD | CLONE_PARENT) && request.exit_signal))
        return -EINVAL;
    return request.set_tid ? -EPERM : clone_task(&request);
}

SYSCALL_PARTIAL("It succeeds only where there is nothing to unshare. A new namespace is refused with "
                "`EPERM`, as in Docker.",
                unshare);

SYSCALL(unshare, uint64_t flags)
{
    if (flags & ~(THREAD_FLAGS | CLONE_SYSVSEM | NAMESPACE_FLAGS))
        return -EINVAL;
    if (flags & NAMESPACE_FLAGS)
        return -EPERM;
    return flags && current->process->task_count > 1 ? -EINVAL : 0;
}

SYSCALL(fork, void)
{
    return sys_clone(SIGCHLD, 0, 0, 0, 0);
}

SYSCALL(vfork, void)
{
    return sys_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);
}

SYSCALL(set_tid_address, int *address)
{
    current->clear_id_address = address;
    return current->id;
}
