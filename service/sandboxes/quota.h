/*
 * The quotas of disk for paused sandboxes and snapshots: the server's, and each key's. What counts is the
 * space of each one's saved VM, which a resumed sandbox keeps until its next save.
 */
#ifndef SERVICE_SANDBOXES_QUOTA_H
#define SERVICE_SANDBOXES_QUOTA_H

#include "service/sandboxes/sandbox.h"

/* Fails with SERVE_ERROR_NO_SPACE unless a save of that size may replace the sandbox's last, if it has one.
 */
bool quota_check(const struct sandbox *sandbox, uint64_t size, struct mayfly_error *error);

/* Counts that size for the sandbox, in place of what it had. */
void quota_count(struct sandbox *sandbox, uint64_t size);

uint64_t quota_used_bytes(void);

#endif
