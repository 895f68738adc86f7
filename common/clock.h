/* The host's clocks. clock_now_s and clock_now_ms only go forward, so they suit deadlines. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline double clock_read_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double clock_now_s(void)
{
    return clock_read_s(CLOCK_MONOTONIC);
}

static inline int64_t clock_now_ms(void)
{
    return (int64_t)(clock_now_s() * 1000);
}

static inline double clock_epoch_s(void)
{
    return clock_read_s(CLOCK_REALTIME);
}

#endif
