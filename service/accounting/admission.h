/*
 * Decides when a call may have a VM: at once if there is room and memory. Otherwise each key's calls wait in
 * order of arrival, and the next place goes to the key that has the fewest.
 */
#ifndef SERVICE_ACCOUNTING_ADMISSION_H
#define SERVICE_ACCOUNTING_ADMISSION_H

#include "service/runtime/owner.h"

#include <mayfly.h>

#define ADMISSION_WAIT_S 60

/* Fails if the owner's calls could never have a place. */
bool admission_check_allowed(const struct owner *owner, struct mayfly_error *error);

/* Waits for a place. Fails as overloaded if the queue is full or the deadline comes first. */
bool admission_enter(struct owner *owner, uint32_t memory_mib, double deadline_s, struct mayfly_error *error);

/* For a call that its client was told has a place in the queue: it waits for as long as it takes. */
bool admission_enter_promised(struct owner *owner, uint32_t memory_mib, struct mayfly_error *error);
void admission_leave(struct owner *owner);

unsigned admission_running(void);
unsigned admission_queued(void);

/* Whether the host has that much memory available. */
bool admission_has_memory(uint32_t memory_mib);

#endif
