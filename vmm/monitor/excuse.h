/*
 * Decides whether a guest that says it is waiting for the host is excused from paying for that time. Its word
 * is not enough: the library must really be behind. Either it has yet to take the guest's output, or it has
 * yet to say that it has no more input. So a guest that lies gains only the time that the library takes to
 * answer, and each such answer costs it CPU time.
 */
#ifndef MONITOR_EXCUSE_H
#define MONITOR_EXCUSE_H

#include <stdbool.h>
#include <stdint.h>

struct excuse {
    enum {
        EXCUSE_UNASKED,
        EXCUSE_ASKED,  /* WAITING has been sent */
        EXCUSE_REFUSED /* CAUGHT_UP has come */
    } state;

    /* The device's counts of bytes: when the job began, and when the library was last asked. */
    uint32_t first_input, asked_input, asked_output;
};

void excuse_start(struct excuse *excuse);

/* For an idle guest whose output is about to be sent: if that is short, the question shares its write. */
void excuse_ask_with_output(struct excuse *excuse);

/* Whether the sleep that the idle guest is about to take is free. This asks the library if need be. */
bool excuse_holds(struct excuse *excuse);

#endif
