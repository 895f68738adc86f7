/* Threads that work in the background and are never joined, and how many can run at once. */
#ifndef COMMON_THREAD_H
#define COMMON_THREAD_H

#include "common/clock.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* The thread takes none of the process's signals. A `stack_bytes` of 0 is the usual. Returns 0 or an errno.
 */
static inline int thread_start(void *(*function)(void *), void *argument, size_t stack_bytes)
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread;
    int error = pthread_attr_setsigmask_np(&attributes, &all)
                    ?: pthread_create(&thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    return error;
}

/* Waits on a condition for `seconds` at most. */
static inline void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds)
{
    int64_t until_ns = (int64_t)((clock_now_s() + seconds) * 1e9);
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC,
                           &(struct timespec){until_ns / 1000000000, until_ns % 1000000000});
}

/* The cores that the calling thread may use. */
static inline unsigned thread_count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

#endif
