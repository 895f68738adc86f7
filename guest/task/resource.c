/*
 * Resource limits, usage and scheduling settings. There is one CPU. Priorities are remembered, but have no
 * effect.
 */
#include "memory/space.h"
#include "task/clock.h"
#include "task/process.h"
#include "task/scheduler.h"

#include <sched.h>
#include <sys/times.h>

#define NS_PER_CLOCK_TICK 10000000UL
#define DESCRIPTORS_MAX 65536
#define IOPRIO_WHO_PROCESS 1

unsigned process_limit = PROCESS_LIMIT_DEFAULT;

void process_set_limit(unsigned limit)
{
    limit = limit ? MIN(limit, PROCESS_LIMIT_MAX) : PROCESS_LIMIT_DEFAULT;
    if (limit == process_limit)
        return;
    list_for_each (process, &process_list, struct process, link)
        if (process->limits[RLIMIT_NPROC].rlim_cur == process_limit)
            process->limits[RLIMIT_NPROC] = (struct rlimit){limit, limit};
    process_limit = limit;
}

void process_default_limits(struct process *process)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        process->limits[resource] = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};

    /* Far above Linux's 8 MiB, since address space is free and contest code recurses deeply. */
    process->limits[RLIMIT_STACK].rlim_cur = 256UL << 20;
    process->limits[RLIMIT_CORE].rlim_cur = 0;
    process->limits[RLIMIT_NOFILE] = (struct rlimit){4096, DESCRIPTORS_MAX};
    process->limits[RLIMIT_NPROC] = (struct rlimit){process_limit, process_limit};
    process->limits[RLIMIT_NICE] = process->limits[RLIMIT_RTPRIO] = (struct rlimit){0, 0};
}

/* Returns the process of the task with this id, where 0 means the caller. */
static struct process *process_named(int id)
{
    const struct task *task = id ? task_find(id) : current;
    return task ? task->process : NULL;
}

SYSCALL(prlimit64, int id, unsigned resource, const struct rlimit *user_new, struct rlimit *user_old)
{
    struct process *process = process_named(id);
    bool root = caller_can(CAP_SYS_RESOURCE);
    if (!process)
        return -ESRCH;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    if (process->identity->user.real != current->identity->user.real && !root)
        return -EPERM;

    struct rlimit new, old = process->limits[resource];
    if (user_new) {
        if (user_copy(&new, user_new, sizeof new))
            return -EFAULT;
        if (new.rlim_cur > new.rlim_max)
            return -EINVAL;
        if (new.rlim_max > old.rlim_max && (!root || resource == RLIMIT_NOFILE))
            return -EPERM;
        process->limits[resource] = new;
        if (resource == RLIMIT_CPU)
            alarm_apply_cpu_limit(process);
    }
    return user_old ? user_copy(user_old, &old, sizeof old) : 0;
}

SYSCALL(getrlimit, unsigned resource, struct rlimit *limit)
{
    return sys_prlimit64(0, resource, NULL, limit);
}

SYSCALL(setrlimit, unsigned resource, const struct rlimit *limit)
{
    return sys_prlimit64(0, resource, limit, NULL);
}

void process_describe_usage(const struct process *process, uint64_t cpu_ns, struct rusage *usage)
{
    *usage = (struct rusage){.ru_utime = timeval_from_ns(cpu_ns)};
    usage->ru_maxrss = process->space ? process->space->peak_resident_pages * PAGE_SIZE / 1024 : 0;
}

SYSCALL(getrusage, int who, struct rusage *user_usage)
{
    const struct process *process = current->process;
    struct rusage usage;
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
        return -EINVAL;
    scheduler_account_closely();
    uint64_t own_ns = who == RUSAGE_SELF ? process->cpu_ns : current->cpu_ns;
    process_describe_usage(process, who == RUSAGE_CHILDREN ? process->children_cpu_ns : own_ns, &usage);
    return user_copy(user_usage, &usage, sizeof usage);
}

SYSCALL(times, struct tms *user_times)
{
    struct tms times = {.tms_utime = process_cpu_ns(current->process) / NS_PER_CLOCK_TICK,
                        .tms_cutime = current->process->children_cpu_ns / NS_PER_CLOCK_TICK};
    if (user_times && user_copy(user_times, &times, sizeof times))
        return -EFAULT;
    return clock_monotonic_ns() / NS_PER_CLOCK_TICK;
}

SYSCALL(getpriority, unsigned kind, int id)
{
    const struct process *process = process_named(kind == PRIO_PROCESS ? id : 0);
    return kind > PRIO_USER ? -EINVAL : process ? 20 - process->nice : -ESRCH;
}

SYSCALL(setpriority, unsigned kind, int id, int nice)
{
    struct process *process = process_named(kind == PRIO_PROCESS ? id : 0);
    if (kind > PRIO_USER || !process)
        return process ? -EINVAL : -ESRCH;
    if (nice < process->nice && !caller_can(CAP_SYS_NICE))
        return -EACCES;
    process->nice = MAX(MIN(nice, 19), -20);
    return 0;
}

static int check_named(int id)
{
    return id < 0 ? -EINVAL : process_named(id) ? 0 : -ESRCH;
}

/* No priority for I/O can be set, so each process has the class "none", which is 0. */
SYSCALL(ioprio_get, int kind, int id)
{
    return kind == IOPRIO_WHO_PROCESS ? check_named(id) : -EINVAL;
}

SYSCALL(sched_getaffinity, int id, size_t size, uint64_t *user_mask)
{
    if (size < sizeof *user_mask)
        return -EINVAL;
    if (!process_named(id))
        return -ESRCH;
    return user_copy(user_mask, &(uint64_t){1}, sizeof *user_mask) ? -EFAULT : (long)sizeof *user_mask;
}

SYSCALL(sched_setaffinity, int id, size_t size, const uint8_t *user_mask)
{
    uint8_t mask = 0;
    if (user_copy(&mask, user_mask, MIN(size, 1)))
        return -EFAULT;
    return !process_named(id) ? -ESRCH : mask & 1 ? 0 : -EINVAL;
}

SYSCALL(getcpu, unsigned *cpu, unsigned *node)
{
    const unsigned zero = 0;
    return (cpu && user_copy(cpu, &zero, sizeof zero)) || (node && user_copy(node, &zero, sizeof zero))
               ? -EFAULT
               : 0;
}

SYSCALL(sched_getscheduler, int id)
{
    int error = check_named(id);
    return error ? error : SCHED_OTHER;
}

SYSCALL(sched_getparam, int id, int *priority)
{
    int error = check_named(id);
    return error ? error : user_copy(priority, &(int){0}, sizeof *priority);
}

SYSCALL(sched_get_priority_min, int policy)
{
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        return 1;
    return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE ? 0 : -EINVAL;
}

SYSCALL(sched_get_priority_max, int policy)
{
    long least = sys_sched_get_priority_min(policy);
    return least > 0 ? 99 : least;
}

SYSCALL(sched_setscheduler, int id, int policy)
{
    long least = sys_sched_get_priority_min(policy);
    return least > 0 ? -EPERM : least < 0 ? least : check_named(id);
}

SYSCALL(sched_rr_get_interval, int id, struct timespec *user_interval)
{
    struct timespec interval = timespec_from_ns(MACHINE_TICK_US * 1000UL);
    int error = check_named(id);
    return error ? error : user_copy(user_interval, &interval, sizeof interval);
}
