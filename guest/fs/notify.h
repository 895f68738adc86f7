/* What the file system tells inotify and the host's watchers. It costs little unless somebody watches. */
#ifndef GUEST_FS_NOTIFY_H
#define GUEST_FS_NOTIFY_H

#include "fs/watcher.h"

#include <sys/inotify.h>

#define NOTIFY_INSTANCES_MAX 128
#define NOTIFY_WATCHES_MAX 1048576
#define NOTIFY_EVENTS_MAX 16384

/* Tells those who watch the inode itself. */
void notify_inode(struct inode *inode, uint32_t mask);

/* Tells those who watch the entry's directory. The two halves of a move have one cookie, and others 0. */
void notify_name(const struct entry *entry, uint32_t mask, uint32_t cookie);
uint32_t notify_new_cookie(void);

/* Tells both. */
void notify_watchers(const struct entry *entry, uint32_t mask);

static inline void notify(const struct entry *entry, uint32_t mask)
{
    if (entry->inode->watches || entry->parent->inode->watches)
        notify_watchers(entry, mask);
    if (mask & (IN_MODIFY | IN_ATTRIB) && !list_empty(&watchers) && (entry->attached || entry == entry_root))
        watchers_tell(entry, mask);
}

/* The inode has no name left, and is no longer open. This ends its watches. */
void notify_gone(struct inode *inode);

#endif
