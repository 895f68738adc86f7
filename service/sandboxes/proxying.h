/* Joins a sandbox that has header rules to a proxy. The caller of each function holds the sandbox's lock. */
#ifndef SERVICE_SANDBOXES_PROXYING_H
#define SERVICE_SANDBOXES_PROXYING_H

#include "service/sandboxes/sandbox.h"

/* If these rules need a proxy, has the egress divert to the sandbox's, which is opened if there is none. */
bool proxying_divert(struct sandbox *sandbox, struct egress *egress, const char *header_rules,
                     struct mayfly_error *error);

/* Makes a running guest trust its proxy, unless it has none or already does. It may sleep. */
bool proxying_establish(struct sandbox *sandbox, struct mayfly_error *error);

#endif
