/* Gets the vCPU out of the guest when the library writes or a deadline comes. */
#ifndef MONITOR_KICK_H
#define MONITOR_KICK_H

#include <stdint.h>

void kick_init(void);

/* Forgets past kicks. Call it before looking at the socket and the clock: a later one stops the run. */
void kick_clear(void);

/* Sees that a kick comes no later than the deadline, on the monotonic clock. It may come sooner. */
void kick_by(uint64_t deadline_ns, uint64_t now_ns);

#endif
