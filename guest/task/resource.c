/* Resource limits and usage. */
#include "memory/space.h"
#include "task/clock.h"
#include "task/process.h"
#include "task/scheduler.h"

#include <sys/times.h>

#define DESCRIPTORS_MAX 65536
#define QUEUED_SIGNALS_MAX 16384
#define QUEUED_MESSAGE_BYTES_MAX 819200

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
    process->limits[RLIMIT_SIGPENDING] = (struct rlimit){QUEUED_SIGNALS_MAX, QUEUED_SIGNALS_MAX};
    process->limits[RLIMIT_MSGQUEUE] = (struct rlimit){QUEUED_MESSAGE_BYTES_MAX, QUEUED_MESSAGE_BYTES_MAX};
    process->limits[RLIMIT_NICE] = process->limits[RLIMIT_RTPRIO] = (struct rlimit){0, 0};
}

SYSCALL_PARTIAL(
    "The limits on core files, data, locked memory, locks, resident memory and real time are only "
    "remembered. `RLIMIT_AS` counts the memory that is in use, and `RLIMIT_NOFILE` is at most 65,536.",
    prlimit64, setrlimit);

SYSCALL(prlimit64, int id, unsigned resource, const struct rlimit *user_new, struct rlimit *user_old)
{
    struct process *process = task_named(id) ? task_named(id)->process : process_find(id);
    bool root = caller_can(CAP_SYS_RESOURCE);
    if (!process)
        return -ESRCH;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    if (process != current->process && process->identity->user.real != current->identity->user.real && !root)
        return -EPERM;

    struct rlimit new, old = process->limits[resource];
    if (user_new) {
        if (user_copy(&new, user_new, sizeof new))
            return -EFAULT;
        if (new.rlim_cur > new.rlim_max)
            return -EINVAL;
        if ((new.rlim_max > old.rlim_max && !root) ||
            (resource == RLIMIT_NOFILE && new.rlim_max > DESCRIPTORS_MAX))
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

uint64_t process_peak_pages(const struct process *process)
{
    return MAX(process->peak_pages, process->space ? process->space->peak_resident_pages : 0);
}

void process_describe_usage(uint64_t cpu_ns, uint64_t peak_pages, struct rusage *usage)
{
    *usage = (struct rusage){.ru_utime = timeval_from_ns(cpu_ns)};
    usage->ru_maxrss = peak_pages * PAGE_SIZE / 1024;
}

SYSCALL_PARTIAL("All CPU time is user time. Faults, switches and I/O are not counted.", getrusage, times);

SYSCALL(getrusage, int who, struct rusage *user_usage)
{
    const struct process *process = current->process;
    struct rusage usage;
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
        return -EINVAL;
    scheduler_account_closely();
    if (who == RUSAGE_CHILDREN)
        process_describe_usage(process->children_cpu_ns, process->children_peak_pages, &usage);
    else
        process_describe_usage(who == RUSAGE_SELF ? process->cpu_ns : current->cpu_ns,
                               process_peak_pages(process), &usage);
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
