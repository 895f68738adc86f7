/* Reading clocks and adding times, all in nanoseconds. */
#ifndef MONITOR_CLOCK_H
#define MONITOR_CLOCK_H

#include <stdint.h>
#include <time.h>

#define CLOCK_NEVER UINT64_MAX
#define CLOCK_SECOND_NS 1000000000ull

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * CLOCK_SECOND_NS + now.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t time_ns)
{
    return (struct timespec){time_ns / CLOCK_SECOND_NS, time_ns % CLOCK_SECOND_NS};
}

static inline uint64_t clock_earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

/* A sum too large to hold is CLOCK_NEVER. */
static inline uint64_t clock_after(uint64_t time_ns, uint64_t span_ns)
{
    return span_ns < CLOCK_NEVER - time_ns ? time_ns + span_ns : CLOCK_NEVER;
}

#endif
