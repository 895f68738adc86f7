/*
 * Reading the CPU clock is a system call, so the meter reads it only once enough real time has passed for the
 * alarm to be due.
 */
#include "meter.h"

#include "clock.h"
#include "peer.h"

/*
 * A sleep ends a little late even on an idle host. If that lateness were never counted, a guest that slept a
 * microsecond at a time would outlast its wall limit many times over. So lateness counts up to this much. Any
 * more is taken to be a wait for a free core, which is not the job's doing.
 */
#define LATENESS_COUNTED_NS 200000

static uint64_t remaining(uint64_t limit_ns, uint64_t used_ns)
{
    if (limit_ns == CLOCK_NEVER)
        return CLOCK_NEVER;
    return limit_ns > used_ns ? limit_ns - used_ns : 0;
}

/* Returns the least time that can pass before the alarm is due, and plans the next check for then. */
static uint64_t plan_check(struct meter *meter, struct link_usage used)
{
    uint64_t left_ns = clock_earlier(remaining(meter->cpu_limit_ns, used.cpu_ns),
                                     remaining(meter->wall_limit_ns, used.wall_ns));
    meter->check_ns = clock_after(clock_ns(CLOCK_MONOTONIC), left_ns);
    return left_ns;
}

static void set_alarm(struct meter *meter, const struct link_alarm *alarm, struct link_usage used)
{
    meter->cpu_limit_ns = alarm->cpu_ns ? clock_after(used.cpu_ns, alarm->cpu_ns) : CLOCK_NEVER;
    meter->wall_limit_ns = alarm->wall_ns ? clock_after(used.wall_ns, alarm->wall_ns) : CLOCK_NEVER;
    meter->fatal = alarm->fatal;
    plan_check(meter, used);
}

void meter_start(struct meter *meter, const struct link_alarm *alarm, struct link_usage used)
{
    *meter = (struct meter){.cpu_start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used.cpu_ns,
                            .slept_ns = used.wall_ns - used.cpu_ns,
                            .absent_at_ns = clock_ns(CLOCK_MONOTONIC)};
    meter->start_ns = meter->absent_at_ns - used.cpu_ns;
    set_alarm(meter, alarm, (struct link_usage){0});
    if (used.wall_ns)
        plan_check(meter, used);
}

void meter_set_alarm(struct meter *meter, const struct link_alarm *alarm)
{
    set_alarm(meter, alarm, meter_read(meter));
}

/* The check that is planned then comes early, and plans another. */
void meter_extend(struct meter *meter, uint64_t span_ns)
{
    meter->cpu_limit_ns = clock_after(meter->cpu_limit_ns, span_ns);
    meter->wall_limit_ns = clock_after(meter->wall_limit_ns, span_ns);
}

struct link_usage meter_read(const struct meter *meter)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - meter->cpu_start_ns;
    return (struct link_usage){.cpu_ns = cpu_ns, .wall_ns = cpu_ns + meter->slept_ns};
}

bool meter_alarm_is_due(struct meter *meter, uint64_t now_ns)
{
    if (now_ns < meter->check_ns || plan_check(meter, meter_read(meter)))
        return false;
    meter->cpu_limit_ns = meter->wall_limit_ns = meter->check_ns = CLOCK_NEVER;
    return true;
}

void meter_sleep(struct meter *meter, uint64_t until_ns, bool excused)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t timeout_ns = remaining(until_ns, start_ns);
    if (excused) {
        peer_poll(timeout_ns);
        return;
    }
    if (meter->wall_limit_ns != CLOCK_NEVER)
        timeout_ns = clock_earlier(timeout_ns, remaining(meter->wall_limit_ns, meter_read(meter).wall_ns));
    peer_poll(timeout_ns);
    meter->slept_ns +=
        clock_earlier(clock_ns(CLOCK_MONOTONIC) - start_ns, clock_after(timeout_ns, LATENESS_COUNTED_NS));
}

uint64_t meter_absent_ns(struct meter *meter, uint64_t now_ns)
{
    if (now_ns - meter->absent_at_ns >= MACHINE_ABSENT_AGE_US * 1000ull) {
        uint64_t absent_ns = remaining(now_ns - meter->start_ns, meter_read(meter).cpu_ns);
        if (absent_ns > meter->absent_ns)
            meter->absent_ns = absent_ns;
        meter->absent_at_ns = now_ns;
    }
    return meter->absent_ns;
}
