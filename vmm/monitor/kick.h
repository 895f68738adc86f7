/* A kick is a signal that gets the vCPU out of the guest, when the library writes or a deadline comes. */
#ifndef MONITOR_KICK_H
#define MONITOR_KICK_H

#include <stdint.h>

void kick_init(void);

/*
 * Forgets past kicks. Call it before looking at the socket and the clock, so that anything which happens
 * after that look stops the next run of the guest.
 */
void kick_clear(void);

/* Arranges for a kick no later than the deadline, on the monotonic clock. It may come sooner. */
void kick_by(uint64_t deadline_ns, uint64_t now_ns);

#endif
