/* Clocks, read from the cycle counter with no exit to the host, and sleeping. */
#include "task/clock.h"

#include "arch/cpu.h"
#include "task/scheduler.h"

#include <sys/timex.h>

#define RATE_SHIFT 32

/* Programs take a monotonic time near zero to mean "never", so the clock starts well above zero. */
static uint64_t base_ns = 1000 * NS_PER_SECOND;
static uint64_t base_cycles, ns_per_cycle, realtime_offset_ns;
static bool has_stood_still;

uint64_t clock_monotonic_ns(void)
{
    int64_t cycles = cpu_cycles() - base_cycles;
    return base_ns + (uint64_t)((unsigned __int128)MAX(cycles, 0) * ns_per_cycle >> RATE_SHIFT);
}

uint64_t clock_realtime_ns(void)
{
    return clock_monotonic_ns() + realtime_offset_ns;
}

void clock_park(void)
{
    base_ns = clock_monotonic_ns();
    base_cycles = cpu_cycles();
}

void clock_rebase(void)
{
    base_cycles = cpu_cycles();
    ns_per_cycle = (1000000UL << RATE_SHIFT) / machine->tsc_khz;
    realtime_offset_ns = machine->realtime_ns - base_ns;
}

void clock_resume(void)
{
    base_cycles = cpu_cycles();
    has_stood_still = true;
}

void clock_correct(void)
{
    if (has_stood_still)
        return;
    /*
     * The host's reading is a little old by now, so a clock that is ahead of it is corrected only if it is
     * far ahead.
     */
    int64_t behind_ns = machine->realtime_ns - clock_realtime_ns();
    if (behind_ns > 0 || behind_ns < -(int64_t)NS_PER_SECOND)
        realtime_offset_ns += behind_ns;
}

uint64_t ns_add(uint64_t a, uint64_t b)
{
    return a + b < a ? NO_DEADLINE : a + b;
}

int timespec_to_ns(struct timespec value, uint64_t *ns)
{
    if (value.tv_sec < 0 || (uint64_t)value.tv_nsec >= NS_PER_SECOND)
        return -EINVAL;
    *ns = MIN((uint64_t)value.tv_sec, INT64_MAX / NS_PER_SECOND) * NS_PER_SECOND + value.tv_nsec;
    return 0;
}

struct timespec timespec_from_ns(uint64_t ns)
{
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

struct timeval timeval_from_ns(uint64_t ns)
{
    return (struct timeval){ns / NS_PER_SECOND, ns % NS_PER_SECOND / 1000};
}

int clock_deadline_after(const struct timespec *user_timeout, uint64_t *deadline_ns)
{
    struct timespec timeout;
    *deadline_ns = NO_DEADLINE;
    if (!user_timeout)
        return 0;
    if (user_copy(&timeout, user_timeout, sizeof timeout))
        return -EFAULT;
    if (timespec_to_ns(timeout, deadline_ns))
        return -EINVAL;
    *deadline_ns = ns_add(*deadline_ns, clock_monotonic_ns());
    return 0;
}

int clock_deadline_at(const struct timespec *user_time, bool realtime, uint64_t *deadline_ns)
{
    struct timespec time;
    *deadline_ns = NO_DEADLINE;
    if (!user_time)
        return 0;
    if (user_copy(&time, user_time, sizeof time))
        return -EFAULT;
    if (timespec_to_ns(time, deadline_ns))
        return -EINVAL;
    if (realtime) {
        uint64_t now_ns = clock_realtime_ns();
        *deadline_ns = ns_add(clock_monotonic_ns(), *deadline_ns - MIN(*deadline_ns, now_ns));
    }
    return 0;
}

/* Linux names another's CPU clock by the complement of its id, shifted past three bits of kind. */
#define CPU_CLOCK_SHIFT 3
#define CPU_CLOCK_OF_THREAD 4
#define CPU_CLOCK_KINDS 3 /* both bits together name a clock device */

clockid_t clock_of_process(int id)
{
    return ~(unsigned)id << CPU_CLOCK_SHIFT;
}

clockid_t clock_pin(clockid_t clock)
{
    if (clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        clock = ~0U << CPU_CLOCK_SHIFT | (clock == CLOCK_THREAD_CPUTIME_ID ? CPU_CLOCK_OF_THREAD : 0);
    if (clock >= 0 || ~(clock >> CPU_CLOCK_SHIFT))
        return clock;
    unsigned id = clock & CPU_CLOCK_OF_THREAD ? current->id : current->process->id;
    return ~id << CPU_CLOCK_SHIFT | (clock & (CPU_CLOCK_OF_THREAD | CPU_CLOCK_KINDS));
}

const uint64_t *clock_cpu_counter(clockid_t clock)
{
    int id = ~(clock >> CPU_CLOCK_SHIFT);
    if ((clock & CPU_CLOCK_KINDS) == CPU_CLOCK_KINDS)
        return NULL;
    if (clock & CPU_CLOCK_OF_THREAD)
        return task_find(id) ? &task_find(id)->cpu_ns : NULL;
    return process_find(id) ? &process_find(id)->cpu_ns : NULL;
}

static int read_cpu_clock(clockid_t clock, uint64_t *now_ns)
{
    const uint64_t *counter = clock_cpu_counter(clock_pin(clock));
    if (!counter)
        return -EINVAL;
    scheduler_account_closely();
    *now_ns = *counter;
    return 0;
}

int clock_read(clockid_t clock, uint64_t *now_ns)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        *now_ns = clock_realtime_ns();
        return 0;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        *now_ns = clock_monotonic_ns();
        return 0;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
        scheduler_account_closely();
        *now_ns = clock == CLOCK_THREAD_CPUTIME_ID ? current->cpu_ns : current->process->cpu_ns;
        return 0;
    default:
        return clock < 0 ? read_cpu_clock(clock, now_ns) : -EINVAL;
    }
}

static int timespec_to_user(struct timespec *user_value, uint64_t ns)
{
    struct timespec value = timespec_from_ns(ns);
    return user_copy(user_value, &value, sizeof value);
}

SYSCALL_PARTIAL("There are no `_ALARM` clocks. `CLOCK_TAI` is the same as `CLOCK_REALTIME`.", clock_gettime,
                clock_getres, timer_create, timerfd_create);

SYSCALL(clock_gettime, clockid_t clock, struct timespec *user_time)
{
    uint64_t now_ns;
    return clock_read(clock, &now_ns) ? -EINVAL : timespec_to_user(user_time, now_ns);
}

SYSCALL(clock_getres, clockid_t clock, struct timespec *user_resolution)
{
    uint64_t now_ns;
    if (clock_read(clock, &now_ns))
        return -EINVAL;
    return user_resolution ? timespec_to_user(user_resolution, 1) : 0;
}

SYSCALL_PARTIAL("It only reads, and says that the clock needs no correction.", adjtimex, clock_adjtime);

SYSCALL(adjtimex, struct timex *user_state)
{
    struct timex state;
    if (user_copy(&state, user_state, sizeof state))
        return -EFAULT;
    if (state.modes && state.modes != ADJ_OFFSET_SS_READ)
        return -EPERM;
    state = (struct timex){.modes = state.modes,
                           .precision = 1,
                           .time = timeval_from_ns(clock_realtime_ns()),
                           .tick = NS_PER_CLOCK_TICK / 1000};
    return user_copy(user_state, &state, sizeof state);
}

SYSCALL(clock_adjtime, clockid_t clock, struct timex *user_state)
{
    return clock == CLOCK_REALTIME ? sys_adjtimex(user_state) : -EOPNOTSUPP;
}

SYSCALL(gettimeofday, struct timeval *user_time, struct timezone *user_zone)
{
    if (user_zone && user_copy(user_zone, &(struct timezone){0}, sizeof *user_zone))
        return -EFAULT;
    struct timeval now = timeval_from_ns(clock_realtime_ns());
    return user_time ? user_copy(user_time, &now, sizeof now) : 0;
}

SYSCALL(time, time_t *user_time)
{
    time_t now = clock_realtime_ns() / NS_PER_SECOND;
    return user_time && user_copy(user_time, &now, sizeof now) ? -EFAULT : now;
}

SYSCALL_PARTIAL("A sleep on a CPU clock is measured in wall time.", clock_nanosleep);

SYSCALL(clock_nanosleep, clockid_t clock, int flags, const struct timespec *user_time,
        struct timespec *user_remaining)
{
    struct timespec time;
    uint64_t sleep_ns, now_ns, deadline_ns = deadline_resume(0);
    if (user_copy(&time, user_time, sizeof time))
        return -EFAULT;
    if (timespec_to_ns(time, &sleep_ns) || clock == CLOCK_THREAD_CPUTIME_ID || clock_read(clock, &now_ns))
        return -EINVAL;
    if (flags & TIMER_ABSTIME)
        sleep_ns -= MIN(sleep_ns, now_ns);

    /* Programs sleep for no time to let others run. */
    if (!sleep_ns && !deadline_ns) {
        scheduler_yield();
        return 0;
    }
    if (!deadline_ns)
        deadline_ns = ns_add(clock_monotonic_ns(), sleep_ns);
    int result;
    while (!(result = wait_on(NULL, deadline_ns)))
        ;
    if (result == -ETIMEDOUT)
        return 0;
    now_ns = clock_monotonic_ns();
    if (user_remaining && !(flags & TIMER_ABSTIME) &&
        timespec_to_user(user_remaining, deadline_ns - MIN(deadline_ns, now_ns)))
        return -EFAULT;
    return deadline_suspend(deadline_ns);
}

SYSCALL(nanosleep, const struct timespec *user_time, struct timespec *user_remaining)
{
    return sys_clock_nanosleep(CLOCK_MONOTONIC, 0, user_time, user_remaining);
}
