/* Calls that block, made on other threads while the fiber that asked for them sleeps. */
#ifndef SERVICE_RUNTIME_WORK_H
#define SERVICE_RUNTIME_WORK_H

#include <stdbool.h>
#include <stddef.h>

/* So many bytes take the loop a millisecond or two to parse, escape or hash. */
#define WORK_SMALL_BYTES (256 * 1024)

struct work {
    void (*function)(void *);
    void *argument;
    struct fiber *owner; /* the function may wake it */
    bool done;
};

/* Starts at once, on an idle thread or a new one; false if there can be none. Wakes the caller when done. */
bool work_start(struct work *work, void (*function)(void *), void *argument);

/* The work must stay in place, and its fiber must not end, until this is true. */
bool work_done(struct work *work);

/* Starts and waits. Outside a fiber, or where no thread can be had, it makes the call itself. */
void work_run(void (*function)(void *), void *argument);

/*
 * For work whose time grows with `size` bytes: work_run if they are many, and else a plain call. Outside a
 * fiber it is always a plain call. The fiber's next sleep ends at once if this one may have taken its
 * wake-up.
 */
void work_run_if_large(size_t size, void (*function)(void *), void *argument);

#endif
