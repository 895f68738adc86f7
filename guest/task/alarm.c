/*
 * Timers that send signals: setitimer's three, RLIMIT_CPU, and POSIX timers. A timer on a CPU clock first
 * waits as long as it would if the process ran all the time. It then looks at the clock, and waits again for
 * what is left.
 */
#include "task/clock.h"
#include "task/scheduler.h"
#include "task/signal.h"

#define INTERVAL_TIMER_COUNT 3
#define CPU_LIMIT_TIMER INTERVAL_TIMER_COUNT
#define FIXED_TIMER_COUNT (CPU_LIMIT_TIMER + 1)
#define CPU_RECHECK_NS 1000000UL

struct alarm {
    struct list link; /* of a POSIX timer */
    struct timer timer;
    struct process *process;
    clockid_t clock; /* pinned */
    int id, signal, task_id;
    union sigval value;
    uint64_t due_ns, interval_ns; /* on the CPU clock or the monotonic one; 0 when disarmed */
    int overruns;                 /* of the signal that was sent last */
};

struct process_timers {
    struct alarm alarms[FIXED_TIMER_COUNT];
    struct list posix_timers;
    unsigned posix_count, next_id;
};

static bool counts_cpu(const struct alarm *alarm)
{
    return alarm->clock < 0;
}

/* The clock of a task that is gone reads 0. */
static uint64_t alarm_now_ns(const struct alarm *alarm)
{
    if (!counts_cpu(alarm))
        return clock_monotonic_ns();
    const uint64_t *counter = clock_cpu_counter(alarm->clock);
    scheduler_account();
    return counter ? *counter : 0;
}

static uint64_t alarm_remaining_ns(const struct alarm *alarm)
{
    uint64_t now_ns = alarm_now_ns(alarm);
    return !alarm->due_ns ? 0 : alarm->due_ns > now_ns + 1000 ? alarm->due_ns - now_ns : 1000;
}

static void alarm_schedule(struct alarm *alarm)
{
    uint64_t remaining_ns = alarm_remaining_ns(alarm);
    if (!alarm->due_ns || (counts_cpu(alarm) && !clock_cpu_counter(alarm->clock)))
        timer_stop(&alarm->timer);
    else if (counts_cpu(alarm))
        timer_start(&alarm->timer, ns_add(clock_monotonic_ns(), MAX(remaining_ns, CPU_RECHECK_NS)));
    else
        timer_start(&alarm->timer, alarm->due_ns);
}

/* A POSIX timer has at most one signal waiting, which counts the expirations that came after it. */
static void send_timer_signal(struct alarm *alarm, uint64_t missed)
{
    struct task *task = alarm->task_id ? task_find(alarm->task_id) : NULL;
    if (!alarm->signal || (alarm->task_id && !task))
        return;
    siginfo_t *waiting = signal_find_timer(task ? &task->signals : &alarm->process->signals, alarm->id);
    alarm->overruns = MIN(missed + (waiting ? waiting->si_overrun + 1UL : 0), INT32_MAX);
    if (waiting) {
        waiting->si_overrun = alarm->overruns;
        return;
    }
    siginfo_t details = {.si_signo = alarm->signal, .si_code = SI_TIMER};
    details.si_timerid = alarm->id;
    details.si_overrun = alarm->overruns;
    details.si_value = alarm->value;
    signal_send(alarm->process, task, &details);
}

static void alarm_expire(struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    struct process *process = alarm->process;
    uint64_t now_ns = alarm_now_ns(alarm), interval_ns = alarm->interval_ns;
    if (now_ns >= alarm->due_ns) {
        uint64_t late_ns = now_ns - alarm->due_ns;
        if (list_linked(&alarm->link))
            send_timer_signal(alarm, interval_ns ? late_ns / interval_ns : 0);
        else if (alarm->signal == SIGXCPU && now_ns / NS_PER_SECOND >= process->limits[RLIMIT_CPU].rlim_max)
            signal_process(process, SIGKILL);
        else if (alarm->signal != SIGALRM && current->process == process && !current->blocked &&
                 !(current->signal_mask & SIGNAL_BIT(alarm->signal)))
            signal_task(current, alarm->signal); /* a profiler wants the thread that used the time */
        else
            signal_process(process, alarm->signal);
        alarm->due_ns = interval_ns ? ns_add(now_ns, interval_ns - late_ns % interval_ns) : 0;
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
    static const int signals[FIXED_TIMER_COUNT] = {SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU};
    if (process->timers)
        return process->timers->alarms;
    if (!(process->timers = heap_allocate(sizeof *process->timers)))
        return NULL;
    for (int index = 0; index < FIXED_TIMER_COUNT; index++)
        process->timers->alarms[index] = (struct alarm){
            .timer.expire = alarm_expire,
            .process = process,
            .clock = index == ITIMER_REAL ? CLOCK_MONOTONIC : clock_of_process(process->id),
            .signal = signals[index],
        };
    return process->timers->alarms;
}

static void delete_posix_timer(struct alarm *alarm)
{
    alarm->process->timers->posix_count--;
    timer_stop(&alarm->timer);
    list_remove(&alarm->link);
    heap_free(alarm);
}

void alarm_forget(struct process *process, bool keep_interval_timers)
{
    if (!process->timers)
        return;
    list_for_each_safe (alarm, &process->timers->posix_timers, struct alarm, link)
        delete_posix_timer(alarm);
    if (keep_interval_timers)
        return;
    for (int index = 0; index < FIXED_TIMER_COUNT; index++)
        timer_stop(&process->timers->alarms[index].timer);
    heap_free(process->timers);
    process->timers = NULL;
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

SYSCALL_PARTIAL("`ITIMER_VIRTUAL` counts time in the kernel too.", setitimer);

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
    const struct process_timers *timers = current->process->timers;
    if (!timers)
        return NULL;
    list_for_each (alarm, &timers->posix_timers, struct alarm, link)
        if (alarm->id == id)
            return alarm;
    return NULL;
}

SYSCALL(timer_create, clockid_t clock, const struct sigevent *user_event, int *user_id)
{
    struct process *process = current->process;
    struct sigevent event = {.sigev_signo = SIGALRM};
    uint64_t now_ns;
    if (user_event && user_copy(&event, user_event, offsetof(struct sigevent, _sigev_un) + sizeof(pid_t)))
        return -EFAULT;
    const struct task *task =
        event.sigev_notify == SIGEV_THREAD_ID ? task_find(event._sigev_un._tid) : current;
    if (clock_read(clock, &now_ns) || !task || task->process != process ||
        ((unsigned)event.sigev_notify > SIGEV_THREAD && event.sigev_notify != SIGEV_THREAD_ID) ||
        (event.sigev_notify != SIGEV_NONE && event.sigev_signo - 1U >= SIGNAL_COUNT))
        return -EINVAL;
    if (!alarms_of(process) || process->timers->posix_count >= process->limits[RLIMIT_SIGPENDING].rlim_cur)
        return -EAGAIN;

    int id = process->timers->next_id++ & INT32_MAX;
    if (user_copy(user_id, &id, sizeof id))
        return -EFAULT;
    struct alarm *alarm = heap_allocate(sizeof *alarm);
    if (!alarm)
        return -EAGAIN;
    *alarm = (struct alarm){
        .timer.expire = alarm_expire,
        .process = process,
        .clock = clock_pin(clock),
        .id = id,
        .signal = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo,
        .task_id = event.sigev_notify == SIGEV_THREAD_ID ? task->id : 0,
        .value = user_event ? event.sigev_value : (union sigval){.sival_int = id},
    };
    list_append(&process->timers->posix_timers, &alarm->link);
    process->timers->posix_count++;
    return 0;
}

SYSCALL(timer_getoverrun, int id)
{
    const struct alarm *alarm = posix_timer(id);
    return alarm ? alarm->overruns : -EINVAL;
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
    alarm->overruns = 0;
    alarm_set(alarm, after_ns, after_ns ? interval_ns : 0);
    return 0;
}

SYSCALL(timer_delete, int id)
{
    struct alarm *alarm = posix_timer(id);
    if (alarm)
        delete_posix_timer(alarm);
    return alarm ? 0 : -EINVAL;
}
