/* What a task may ask of the scheduler. There is one CPU, and priorities are remembered but have no effect.
 */
#include "abi/machine.h"
#include "task/clock.h"
#include "task/process.h"

#include <linux/sched.h>

#define NICE_MIN (-20)
#define NICE_MAX 19
#define NICE_BASE 20 /* getpriority and RLIMIT_NICE count down from here */
#define REALTIME_PRIORITY_MAX 99
#define IO_WHO_PROCESS 1
#define IO_CLASS_SHIFT 13
#define IO_LEVEL_MASK 7

enum io_class {
    IO_CLASS_NONE,
    IO_CLASS_REALTIME,
    IO_CLASS_BEST_EFFORT,
    IO_CLASS_IDLE
};

/* The first version of Linux's struct sched_attr. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

static bool caller_may_adjust(const struct process *process)
{
    uint32_t user_id = current->identity->user.effective;
    return process->identity->user.real == user_id || process->identity->user.effective == user_id ||
           caller_can(CAP_SYS_NICE);
}

static int find_task(int id, struct task **task)
{
    return id < 0 ? -EINVAL : (*task = task_named(id)) ? 0 : -ESRCH;
}

static int find_task_to_adjust(int id, struct task **task)
{
    int error = find_task(id, task);
    return error ? error : caller_may_adjust((*task)->process) ? 0 : -EPERM;
}

static bool is_selected(const struct process *process, unsigned kind, int id)
{
    if (kind == PRIO_PROCESS)
        return task_named(id) ? task_named(id)->process == process : process->id == id;
    if (kind == PRIO_PGRP)
        return process->group_id == (id ? id : current->process->group_id);
    return process->identity->user.real == (id ? (uint32_t)id : current->identity->user.real);
}

static int set_nice(struct process *process, int nice)
{
    nice = MAX(MIN(nice, NICE_MAX), NICE_MIN);
    if (!caller_may_adjust(process))
        return -EPERM;
    if (nice < process->nice && (uint64_t)NICE_BASE - nice > process->limits[RLIMIT_NICE].rlim_cur &&
        !caller_can(CAP_SYS_NICE))
        return -EACCES;
    process->nice = nice;
    return 0;
}

SYSCALL_PARTIAL("A process has one nice value for all its threads, and it has no effect.", getpriority,
                setpriority);

SYSCALL(getpriority, unsigned kind, int id)
{
    int highest = -ESRCH;
    list_for_each (process, &process_list, struct process, link)
        if (is_selected(process, kind, id))
            highest = MAX(highest, NICE_BASE - process->nice);
    return kind > PRIO_USER ? -EINVAL : highest;
}

SYSCALL(setpriority, unsigned kind, int id, int nice)
{
    int result = -ESRCH;
    if (kind > PRIO_USER)
        return -EINVAL;
    list_for_each (process, &process_list, struct process, link) {
        if (is_selected(process, kind, id)) {
            int error = set_nice(process, nice);
            result = error || result == -ESRCH ? error : result;
        }
    }
    return result;
}

SYSCALL_PARTIAL("It takes only `IOPRIO_WHO_PROCESS`, and the priority has no effect.", ioprio_get,
                ioprio_set);

SYSCALL(ioprio_get, int kind, int id)
{
    struct task *task;
    int error = kind == IO_WHO_PROCESS ? find_task(id, &task) : -EINVAL;
    return error ? error : task->preferences.io_priority;
}

SYSCALL(ioprio_set, int kind, int id, unsigned priority)
{
    unsigned class = priority >> IO_CLASS_SHIFT;
    if (kind != IO_WHO_PROCESS || class > IO_CLASS_IDLE ||
        (class == IO_CLASS_NONE && priority & IO_LEVEL_MASK))
        return -EINVAL;
    struct task *task;
    int error =
        class == IO_CLASS_REALTIME && !caller_can(CAP_SYS_NICE) ? -EPERM : find_task_to_adjust(id, &task);
    if (!error)
        task->preferences.io_priority = priority;
    return error;
}

SYSCALL(sched_getaffinity, int id, size_t size, uint64_t *user_mask)
{
    if (size < sizeof *user_mask)
        return -EINVAL;
    if (!task_named(id))
        return -ESRCH;
    return user_copy(user_mask, &(uint64_t){1}, sizeof *user_mask) ? -EFAULT : (long)sizeof *user_mask;
}

SYSCALL(sched_setaffinity, int id, size_t size, const uint8_t *user_mask)
{
    uint8_t mask = 0;
    if (user_copy(&mask, user_mask, MIN(size, 1)))
        return -EFAULT;
    return !task_named(id) ? -ESRCH : mask & 1 ? 0 : -EINVAL;
}

SYSCALL(getcpu, unsigned *cpu, unsigned *node)
{
    const unsigned zero = 0;
    return (cpu && user_copy(cpu, &zero, sizeof zero)) || (node && user_copy(node, &zero, sizeof zero))
               ? -EFAULT
               : 0;
}

SYSCALL(sched_get_priority_min, unsigned policy)
{
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        return 1;
    return policy == SCHED_NORMAL || policy == SCHED_BATCH || policy == SCHED_IDLE || policy == SCHED_DEADLINE
               ? 0
               : -EINVAL;
}

SYSCALL(sched_get_priority_max, unsigned policy)
{
    long least = sys_sched_get_priority_min(policy);
    return least > 0 ? REALTIME_PRIORITY_MAX : least;
}

static int set_policy(int id, unsigned policy, int priority, bool resets_on_fork)
{
    struct task *task;
    int error = find_task_to_adjust(id, &task), least = sys_sched_get_priority_min(policy);
    if (error)
        return error;
    if (least < 0 || priority < least || priority > sys_sched_get_priority_max(policy))
        return -EINVAL;
    if (priority || policy == SCHED_DEADLINE)
        return -EPERM;
    task->preferences.policy = policy;
    task->preferences.resets_on_fork = resets_on_fork;
    return 0;
}

SYSCALL_PARTIAL("The real-time policies are refused with `EPERM`, as in Docker. The others have no effect.",
                sched_setscheduler, sched_setattr);

SYSCALL(sched_setscheduler, int id, unsigned policy, const int *user_priority)
{
    int priority;
    if (!user_priority || user_copy(&priority, user_priority, sizeof priority))
        return user_priority ? -EFAULT : -EINVAL;
    return set_policy(id, policy & ~SCHED_RESET_ON_FORK, priority, policy & SCHED_RESET_ON_FORK);
}

SYSCALL(sched_getscheduler, int id)
{
    struct task *task;
    int error = find_task(id, &task);
    return error ? error
                 : task->preferences.policy | (task->preferences.resets_on_fork ? SCHED_RESET_ON_FORK : 0);
}

SYSCALL(sched_setparam, int id, const int *user_priority)
{
    long policy = sys_sched_getscheduler(id);
    return policy < 0 ? policy : sys_sched_setscheduler(id, policy, user_priority);
}

SYSCALL(sched_getparam, int id, int *user_priority)
{
    long policy = user_priority ? sys_sched_getscheduler(id) : -EINVAL;
    return policy < 0 ? policy : user_copy(user_priority, &(int){0}, sizeof *user_priority);
}

SYSCALL(sched_setattr, int id, const struct attributes *user_attributes, unsigned flags)
{
    struct attributes wanted;
    if (!user_attributes || flags)
        return -EINVAL;
    if (user_copy(&wanted, user_attributes, sizeof wanted))
        return -EFAULT;
    if (wanted.size && (wanted.size < sizeof wanted || wanted.size > PAGE_SIZE))
        return -E2BIG;
    if (wanted.flags & ~SCHED_FLAG_RESET_ON_FORK)
        return -EINVAL;
    int error = set_policy(id, wanted.policy, wanted.priority, wanted.flags);
    return error ? error : set_nice(task_named(id)->process, wanted.nice) ? -EPERM : 0;
}

SYSCALL(sched_getattr, int id, struct attributes *user_attributes, unsigned size, unsigned flags)
{
    struct task *task;
    bool is_valid = user_attributes && !flags && size >= sizeof *user_attributes && size <= PAGE_SIZE;
    int error = is_valid ? find_task(id, &task) : -EINVAL;
    if (error)
        return error;
    struct attributes attributes = {.size = sizeof attributes,
                                    .policy = task->preferences.policy,
                                    .flags = task->preferences.resets_on_fork,
                                    .nice = task->process->nice};
    return user_copy(user_attributes, &attributes, sizeof attributes);
}

SYSCALL(sched_rr_get_interval, int id, struct timespec *user_interval)
{
    struct timespec interval = timespec_from_ns(MACHINE_TICK_US * 1000UL);
    struct task *task;
    int error = find_task(id, &task);
    return error ? error : user_copy(user_interval, &interval, sizeof interval);
}
