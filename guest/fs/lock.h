/* Advisory locks: fcntl's record locks, held by a process or by an open file, and flock's. */
#ifndef GUEST_FS_LOCK_H
#define GUEST_FS_LOCK_H

#include "fs/file.h"

#include <fcntl.h>

/* Serves F_GETLK, F_SETLK, F_SETLKW and their F_OFD_ forms. The caller holds the file. */
long lock_control(struct file *file, int command, struct flock *user_request);

/* Drops what `owner`, a process's struct files or an open file, holds on this file's inode. */
void lock_drop_all(const struct file *file, const void *owner);

#endif
