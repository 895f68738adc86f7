/*
 * Measures a job's time, and keeps the alarm that goes off at its limits. Waiting for a busy host's CPU
 * counts as neither CPU time nor wall time.
 */
#ifndef MONITOR_METER_H
#define MONITOR_METER_H

#include <stdbool.h>

#include "link/link.h"

struct meter {
    uint64_t cpu_start_ns;
    uint64_t slept_ns;
    uint64_t cpu_limit_ns, wall_limit_ns; /* the usage at which the alarm goes off, or CLOCK_NEVER */
    uint64_t check_ns;                    /* on the monotonic clock: the alarm cannot go off before this */
    bool fatal;

    uint64_t start_ns, absent_ns, absent_at_ns; /* see meter_absent_ns */
};

/* The job is charged the times in `used` from the start, and they count towards this alarm. */
void meter_start(struct meter *meter, const struct link_alarm *alarm, struct link_usage used);
void meter_set_alarm(struct meter *meter, const struct link_alarm *alarm);
void meter_extend(struct meter *meter, uint64_t span_ns);

/* Returns the time used so far. It leaves memory_bytes zero. */
struct link_usage meter_read(const struct meter *meter);

/* Returns true when the alarm goes off, which each alarm does only once. */
bool meter_alarm_is_due(struct meter *meter, uint64_t now_ns);

/* Sleeps as peer_poll does. Unless it is excused, the sleep counts as wall time, and ends at the alarm. */
void meter_sleep(struct meter *meter, uint64_t until_ns, bool excused);

/* The time since the start that was not CPU time, as machine_page.absent_ns has it. It never falls. */
uint64_t meter_absent_ns(struct meter *meter, uint64_t now_ns);

#endif
