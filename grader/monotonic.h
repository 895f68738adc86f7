/* Seconds on a clock that only goes forward. */
#ifndef GRADER_MONOTONIC_H
#define GRADER_MONOTONIC_H

#include <time.h>

static inline double monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

#endif
