/* The user that a command runs as, found in the guest's /etc/passwd and /etc/group. */
#ifndef LIBRARY_POOL_ACCOUNT_H
#define LIBRARY_POOL_ACCOUNT_H

#include "common/buffer.h"
#include "guest/abi/protocol.h"

struct account {
    uint32_t user_id;
    struct protocol_execute groups;
    struct buffer variables; /* HOME and USER as a packed list; empty for the default user */
};

/*
 * Looks up a name or a number, and waits for the VM's answer. NULL is the default user, and asks nothing. On
 * failure the VM has been told to stop, with the cause. Free `variables` whatever the outcome.
 */
bool account_find(struct account *account, struct mayfly_vm *vm, const char *user,
                  void (*take_other_event)(void *context, const struct mayfly_event *event), void *context);

#endif
