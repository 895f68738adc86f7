/* Calls that block, made on other threads while the fiber that asked for them sleeps. */
#ifndef SERVICE_RUNTIME_WORK_H
#define SERVICE_RUNTIME_WORK_H

#include <stdbool.h>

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

/* Starts and waits. Where no thread can be had, it makes the call itself and holds up the loop. */
void work_run(void (*function)(void *), void *argument);

#endif
