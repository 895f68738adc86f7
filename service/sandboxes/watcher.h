/*
 * Watchers of a sandbox's folders. The guest keeps their changes until they are taken, so the server holds
 * nothing for them, and they last through a pause and into a fork.
 */
#ifndef SERVICE_SANDBOXES_WATCHER_H
#define SERVICE_SANDBOXES_WATCHER_H

#include "service/sandboxes/files.h"

/* One that announces wakes `files` at each change, and a restored VM does not have it. */
bool watcher_start(struct files *files, uint32_t *watcher, const char *path, bool recursive, bool announces,
                   struct mayfly_error *error);

/* Sleeps until the watcher that `files` started has news, or until the deadline. */
bool watcher_wait(struct files *files, double deadline_s, struct mayfly_error *error);

/* Leaves the changes since the last time in the `content` of `files`. Fails if any has been lost. */
bool watcher_take(struct files *files, uint32_t watcher, struct mayfly_error *error);

/* Takes the first change off `changes`. False after the last, or at one that no honest guest gives. */
bool watcher_next_change(struct mayfly_bytes *changes, enum mayfly_change *change, const char **path);

bool watcher_stop(struct files *files, uint32_t watcher, struct mayfly_error *error);

#endif
