/*
 * A watcher keeps a queue of what changes in a folder, for the host. Unlike inotify, it covers a whole tree
 * from one moment on, so nothing in a new subfolder is missed. Nothing here blocks.
 */
#ifndef GUEST_FS_WATCHER_H
#define GUEST_FS_WATCHER_H

#include "fs/entry.h"
#include "lib/buffer.h"

struct watcher {
    struct list link;
    uint32_t id;
    struct entry *folder; /* held; NULL once it has been moved or removed, or a change has been lost */
    bool is_recursive;
    struct buffer changes;            /* as PROTOCOL_FILE_TAKE_CHANGES gives them */
    const struct entry *last_written; /* if the last of them is a write; only ever compared */
    bool has_lost;
    bool has_news;            /* set at each change */
    struct wait_queue *woken; /* at each change; or NULL */
    uint64_t generation;      /* for its owner */
};

extern struct list watchers;

struct watcher *watcher_create(struct entry *folder); /* NULL without memory */
void watcher_destroy(struct watcher *watcher);

/* Takes one of inotify's events about a name, and ignores those that change nothing. */
void watchers_tell(const struct entry *entry, uint32_t mask);

#endif
