/* The image's user, for whom the host's requests are served unless they name another. */
#ifndef GUEST_HOST_ACCOUNT_H
#define GUEST_HOST_ACCOUNT_H

#include "abi/protocol.h"

#include <stdbool.h>

struct process;

void account_start(void);
void account_set(uint32_t user_id, const struct protocol_execute *groups, bool with_home); /* for ACCOUNT */

void account_name(uint32_t user_id, const uint32_t *groups, unsigned count, bool anywhere); /* for USER */

/* Makes the agent act as the user of a FILE request. -ENOMEM if there was no memory for a named one. */
int account_assume(uint32_t user_id);

/* Gives a new process the user of a SPAWN or an EXECUTE. `groups` may be NULL. 0 or -ENOMEM. */
int account_give(struct process *process, uint32_t user_id, const struct protocol_execute *groups);

#endif
