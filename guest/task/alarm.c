/*
 * Timers that send signals: setitimer's three, RLIMIT_CPU, and POSIX timers. A timer on a CPU clock first
 * waits as long as it would if the process ran all the time. It then looks at the clock, and waits again for
 * what is left.
 */
#include "task/clock.h"
#include "task/signal.h"

#define INTERVAL_TIMER_COUNT 3
#define CPU_LIMIT_TIMER INTERVAL_TIMER_COUNT
#define FIRST_POSIX_TIMER (CPU_LIMIT_TIMER + 1)
#define ALARM_COUNT 20
#define CPU_RECHECK_NS 1000000UL

struct alarm {
    struct timer timer;
    struct process *process; /* NULL while the slot is free */
    clockid_t clock;
    int signal, task_id;
    union sigval value;
    uint64_t due_ns, interval_ns; /* on the process's CPU clock or the monotonic one; 0 when disarmed */
};

struct process_timers {
    struct alarm alarms[ALARM_COUNT];
};

static bool counts_cpu(const struct alarm *alarm)
{
    return alarm->clock == CLOCK_PROCESS_CPUTIME_ID || alarm->clock == CLOCK_THREAD_CPUTIME_ID;
}

static uint64_t alarm_now_ns(const struct alarm *alarm)
{
    return counts_cpu(alarm) ? process_cpu_ns(alarm->process) : clock_monotonic_ns();
}

static uint64_t alarm_remaining_ns(const struct alarm *alarm)
{
    uint64_t now_ns = alarm_now_ns(alarm);
    return !alarm->due_ns ? 0 : alarm->due_ns > now_ns + 1000 ? alarm->due_ns - now_ns : 1000;
}

static void alarm_schedule(struct alarm *alarm)
{
    uint64_t remaining_ns = alarm_remaining_ns(alarm);
    if (!alarm->due_ns)
        timer_stop(&alarm->timer);
    else if (counts_cpu(alarm))
        timer_start(&alarm->timer, ns_add(clock_monotonic_ns(), MAX(remaining_ns, CPU_RECHECK_NS)));
    else
        timer_start(&alarm->timer, alarm->due_ns);
}

static void alarm_expire(struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    struct process *process = alarm->process;
    uint64_t now_ns = alarm_now_ns(alarm);
    if (now_ns >= alarm->due_ns) {
        int index = alarm - process->timers->alarms;
        siginfo_t details = {.si_signo = alarm->signal,
                             .si_code = index < FIRST_POSIX_TIMER ? SI_KERNEL : SI_TIMER};
        details.si_value = alarm->value;
        if (index == CPU_LIMIT_TIMER && now_ns / NS_PER_SECOND >= process->limits[RLIMIT_CPU].rlim_max)
            details.si_signo = SIGKILL;
        struct task *task = alarm->task_id ? task_find(alarm->task_id) : NULL;
        if (details.si_signo)
            signal_send(process, task, &details);
        uint64_t interval_ns = alarm->interval_ns;
        alarm->due_ns =
            interval_ns ? ns_add(now_ns, interval_ns - (now_ns - alarm->due_ns) % interval_ns) : 0;
    }
    alarm_schedule(alarm);
}

static void alarm_set(struct alarm *alarm, uint64_t after_ns, uint64_t interval_ns)
{
    alarm->due_ns = after_ns ? ns_add(alarm_now_ns(alarm), after_ns) : 0;
    alarm->interval_ns = interval_ns;
    alarm_schedule(alarm);
}

/* The process's alarms, made on first use; NULL without memory. */
static struct alarm *alarms_of(struct process *process)
{
    static const int signals[FIRST_POSIX_TIMER] = {SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU};
    if (process->timers)
        return process->timers->alarms;
    if (!(process->timers = heap_allocate(sizeof *process->timers)))
        return NULL;
    for (int index = 0; index < FIRST_POSIX_TIMER; index++)
        process->timers->alarms[index] = (struct alarm){
            .timer.expire = alarm_expire,
            .process = process,
            .clock = index == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID,
            .signal = signals[index],
        };
    return process->timers->alarms;
}

static void alarm_free(struct alarm *alarm)
{
    timer_stop(&alarm->timer);
    alarm->process = NULL;
}

void alarm_forget(struct process *process, bool keep_interval_timers)
{
    if (!process->timers)
        return;
    for (int index = keep_interval_timers ? FIRST_POSIX_TIMER : 0; index < ALARM_COUNT; index++)
        alarm_free(&process->timers->alarms[index]);
    if (!keep_interval_timers) {
        heap_free(process->timers);
        process->timers = NULL;
    }
}

void alarm_apply_cpu_limit(struct process *process)
{
    uint64_t limit_s = process->limits[RLIMIT_CPU].rlim_cur;
    bool limited = limit_s < INT32_MAX;
    struct alarm *alarms = limited || process->timers ? alarms_of(process) : NULL;
    if (!alarms)
        return;
    alarms[CPU_LIMIT_TIMER].due_ns = limited ? MAX(limit_s, 1) * NS_PER_SECOND : 0;
    alarms[CPU_LIMIT_TIMER].interval_ns = NS_PER_SECOND;
    alarm_schedule(&alarms[CPU_LIMIT_TIMER]);
}

static int timeval_to_ns(struct timeval value, uint64_t *ns)
{
    return (uint64_t)value.tv_usec >= 1000000
               ? -EINVAL
               : timespec_to_ns((struct timespec){value.tv_sec, value.tv_usec * 1000}, ns);
}

SYSCALL(getitimer, unsigned which, struct itimerval *user_value)
{
    struct alarm *alarms = alarms_of(current->process);
    if (which >= INTERVAL_TIMER_COUNT || !alarms)
        return alarms ? -EINVAL : -ENOMEM;
    struct itimerval value = {timeval_from_ns(alarms[which].interval_ns),
                              timeval_from_ns(alarm_remaining_ns(&alarms[which]))};
    return user_copy(user_value, &value, sizeof value);
}

SYSCALL(setitimer, unsigned which, const struct itimerval *user_new, struct itimerval *user_old)
{
    struct itimerval new = {0}, old;
    uint64_t after_ns, interval_ns;
    if (user_new && user_copy(&new, user_new, sizeof new))
        return -EFAULT;
    if (timeval_to_ns(new.it_value, &after_ns) || timeval_to_ns(new.it_interval, &interval_ns))
        return -EINVAL;
    int error = sys_getitimer(which, user_old ? user_old : &old);
    if (!error)
        alarm_set(&current->process->timers->alarms[which], after_ns, after_ns ? interval_ns : 0);
    return error;
}

SYSCALL(alarm, unsigned seconds)
{
    struct itimerval old = {0};
    sys_setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, &old);
    return old.it_value.tv_sec + (old.it_value.tv_usec > 0);
}

static struct alarm *posix_timer(int id)
{
    struct process_timers *timers = current->process->timers;
    bool exists = timers && id >= FIRST_POSIX_TIMER && id < ALARM_COUNT && timers->alarms[id].process;
    return exists ? &timers->alarms[id] : NULL;
}

SYSCALL(timer_create, clockid_t clock, const struct sigevent *user_event, int *user_id)
{
    struct sigevent event = {.sigev_signo = SIGALRM};
    uint64_t now_ns;
    if (user_event && user_copy(&event, user_event, offsetof(struct sigevent, _sigev_un) + sizeof(pid_t)))
        return -EFAULT;
    int signal = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
    int task_id = event.sigev_notify == SIGEV_THREAD_ID ? event._sigev_un._tid : 0;
    const struct task *task = task_id ? task_find(task_id) : current;
    if (clock < 0 || clock_read(clock, &now_ns) || (unsigned)signal > SIGNAL_COUNT || !task ||
        task->process != current->process)
        return -EINVAL;

    struct alarm *alarms = alarms_of(current->process);
    for (int id = FIRST_POSIX_TIMER; alarms && id < ALARM_COUNT; id++) {
        if (alarms[id].process)
            continue;
        if (user_copy(user_id, &id, sizeof id))
            return -EFAULT;
        alarms[id] = (struct alarm){.timer.expire = alarm_expire,
                                    .process = current->process,
                                    .clock = clock,
                                    .signal = signal,
                                    .task_id = task_id,
                                    .value = event.sigev_value};
        return 0;
    }
    return -EAGAIN;
}

SYSCALL(timer_gettime, int id, struct itimerspec *user_value)
{
    const struct alarm *alarm = posix_timer(id);
    if (!alarm)
        return -EINVAL;
    struct itimerspec value = {timespec_from_ns(alarm->interval_ns),
                               timespec_from_ns(alarm_remaining_ns(alarm))};
    return user_copy(user_value, &value, sizeof value);
}

SYSCALL(timer_settime, int id, int flags, const struct itimerspec *user_new, struct itimerspec *user_old)
{
    struct alarm *alarm = posix_timer(id);
    struct itimerspec new;
    uint64_t after_ns, interval_ns, now_ns;
    if (user_copy(&new, user_new, sizeof new))
        return -EFAULT;
    if (!alarm || timespec_to_ns(new.it_value, &after_ns) || timespec_to_ns(new.it_interval, &interval_ns))
        return -EINVAL;
    if (user_old && sys_timer_gettime(id, user_old))
        return -EFAULT;
    if (after_ns && flags & TIMER_ABSTIME && !clock_read(alarm->clock, &now_ns))
        after_ns = after_ns > now_ns ? after_ns - now_ns : 1;
    alarm_set(alarm, after_ns, interval_ns);
    return 0;
}

SYSCALL(timer_delete, int id)
{
    struct alarm *alarm = posix_timer(id);
    if (alarm)
        alarm_free(alarm);
    return alarm ? 0 : -EINVAL;
}
