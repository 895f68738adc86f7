/* Decides when a call may have a VM: at once if there is room and memory, else in order of arrival. */
#ifndef SERVICE_ACCOUNTING_ADMISSION_H
#define SERVICE_ACCOUNTING_ADMISSION_H

#include <mayfly.h>

#define ADMISSION_WAIT_S 60

/* Waits for a place. Fails as overloaded if the queue is full or the deadline comes first. */
bool admission_enter(uint32_t memory_mib, double deadline_s, struct mayfly_error *error);

/* For a call that its client was told has a place in the queue. It fails only if the fiber is cancelled. */
bool admission_enter_promised(uint32_t memory_mib, struct mayfly_error *error);
void admission_leave(void);

unsigned admission_running(void);
unsigned admission_queued(void);

/* Whether the host has that much memory available. */
bool admission_has_memory(uint32_t memory_mib);

#endif
