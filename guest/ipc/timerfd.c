/* timerfd. Expirations are counted from the clock when they are read, so an unread timer costs nothing. */
#include "ipc/descriptor.h"
#include "ipc/poll.h"
#include "task/clock.h"

#include <fcntl.h>
#include <sys/timerfd.h>

#define SECONDS_MAX (INT64_MAX / NS_PER_SECOND - 1) /* two such times add up without overflow */

struct alarm {
    bool realtime;
    uint64_t first_unread_ns; /* on the monotonic clock; NO_DEADLINE if disarmed */
    uint64_t interval_ns;
    struct timer timer;
    struct wait_queue changed;
};

static void alarm_expire(struct timer *timer)
{
    wait_wake(&CONTAINER_OF(timer, struct alarm, timer)->changed);
}

static void alarm_set(struct alarm *alarm, uint64_t deadline_ns)
{
    timer_stop(&alarm->timer);
    alarm->first_unread_ns = deadline_ns;
    if (deadline_ns != NO_DEADLINE)
        timer_start(&alarm->timer, deadline_ns);
}

static uint64_t expirations(const struct alarm *alarm, uint64_t now_ns)
{
    if (now_ns < alarm->first_unread_ns)
        return 0;
    return alarm->interval_ns ? 1 + (now_ns - alarm->first_unread_ns) / alarm->interval_ns : 1;
}

static uint64_t deadline_after(const struct alarm *alarm, uint64_t count)
{
    return count && !alarm->interval_ns ? NO_DEADLINE : alarm->first_unread_ns + count * alarm->interval_ns;
}

static long alarm_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct alarm *alarm = file->object;
    uint64_t count;
    if (size < sizeof count)
        return -EINVAL;
    while (!(count = expirations(alarm, clock_monotonic_ns()))) {
        int error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&alarm->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    if (user_copy(buffer, &count, sizeof count))
        return -EFAULT;
    alarm_set(alarm, deadline_after(alarm, count));
    return sizeof count;
}

static unsigned alarm_poll(struct file *file)
{
    return expirations(file->object, clock_monotonic_ns()) ? POLLIN : 0;
}

static void alarm_close(struct file *file)
{
    struct alarm *alarm = file->object;
    timer_stop(&alarm->timer);
    heap_free(alarm);
}

static const struct file_operations alarm_operations = {
    .name = "anon_inode:[timerfd]",
    .read = alarm_read,
    .poll = alarm_poll,
    .close = alarm_close,
};

SYSCALL(timerfd_create, int clock, int flags)
{
    if (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK))
        return -EINVAL;
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
        return -EINVAL;
    struct alarm *alarm = heap_allocate(sizeof *alarm);
    if (!alarm)
        return -ENOMEM;
    alarm->realtime = clock == CLOCK_REALTIME;
    alarm->first_unread_ns = NO_DEADLINE;
    alarm->timer.expire = alarm_expire;
    return descriptor_install_object(&alarm_operations, alarm, &alarm->changed, flags);
}

/* The descriptor keeps it alive as long as the caller does not block. */
static int alarm_find(int descriptor, struct alarm **alarm)
{
    struct file *file = descriptor_get(descriptor);
    if (!file)
        return -EBADF;
    int error = file->operations == &alarm_operations ? 0 : -EINVAL;
    *alarm = file->object;
    file_release(file);
    return error;
}

static bool to_nanoseconds(struct timespec time, uint64_t *ns)
{
    *ns = MIN((uint64_t)time.tv_sec, SECONDS_MAX) * NS_PER_SECOND + time.tv_nsec;
    return time.tv_sec >= 0 && (uint64_t)time.tv_nsec < NS_PER_SECOND;
}

SYSCALL(timerfd_gettime, int descriptor, struct itimerspec *user_setting)
{
    struct alarm *alarm;
    int error = alarm_find(descriptor, &alarm);
    if (error)
        return error;
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t next_ns = deadline_after(alarm, expirations(alarm, now_ns));
    struct itimerspec setting = {timespec_from_ns(alarm->interval_ns),
                                 timespec_from_ns(next_ns == NO_DEADLINE ? 0 : next_ns - now_ns)};
    return user_copy(user_setting, &setting, sizeof setting);
}

SYSCALL(timerfd_settime, int descriptor, int flags, const struct itimerspec *user_setting,
        struct itimerspec *user_previous)
{
    struct itimerspec setting;
    uint64_t value_ns, interval_ns;
    if (user_copy(&setting, user_setting, sizeof setting))
        return -EFAULT;
    if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET) ||
        !to_nanoseconds(setting.it_value, &value_ns) || !to_nanoseconds(setting.it_interval, &interval_ns))
        return -EINVAL;
    struct alarm *alarm;
    int error = alarm_find(descriptor, &alarm);
    if (!error && user_previous)
        error = sys_timerfd_gettime(descriptor, user_previous);
    if (error)
        return error;

    uint64_t now_ns = clock_monotonic_ns();
    uint64_t origin_ns = !(flags & TFD_TIMER_ABSTIME) ? 0 : alarm->realtime ? clock_realtime_ns() : now_ns;
    uint64_t deadline_ns = now_ns + value_ns > origin_ns ? now_ns + value_ns - origin_ns : 0;
    alarm->interval_ns = interval_ns;
    alarm_set(alarm, value_ns ? deadline_ns : NO_DEADLINE);
    return 0;
}
