/* The user that a command runs as, found in the guest's /etc/passwd and /etc/group. */
#ifndef LIBRARY_POOL_ACCOUNT_H
#define LIBRARY_POOL_ACCOUNT_H

#include "guest/abi/protocol.h"

#include <limits.h>
#include <mayfly.h>

struct account {
    uint32_t user_id;
    struct protocol_execute groups;
    char name[LOGIN_NAME_MAX], home[PATH_MAX];
};

/*
 * Looks up USER or USER:GROUP, each a name or a number, by Docker's rules, and waits for the VM's answer. On
 * failure the VM has been told to stop, with the cause.
 */
bool account_find(struct account *account, struct mayfly_vm *vm, const char *user,
                  void (*take_other_event)(void *context, const struct mayfly_event *event), void *context);

/* Has the guest serve later requests as this user, unless they ask for root. The flags are ACCOUNT's. */
void account_choose(struct mayfly_vm *vm, const struct account *account, uint16_t flags);

#endif
