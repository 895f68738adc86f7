/* What differs from the image: for the files that a job leaves, and for the layers that a build makes. */
#ifndef GUEST_FS_CHANGES_H
#define GUEST_FS_CHANGES_H

#include "fs/entry.h"

struct change {
    struct list link;
    struct entry *entry;         /* held; for a removal, the directory that had the name */
    const char *removed;         /* the image's name that was removed, or NULL */
    bool opaque;                 /* a directory that takes the place of the image's file of that name */
    struct change *next_of_kind; /* for the list's user */
};

/*
 * Lists the changes at and under the directory `top`, each after the directories that lead to it. Sockets and
 * what the kernel provides are left out. It never blocks, so the list is of one moment. 0, -ENOMEM or -EIO.
 */
int changes_collect(struct entry *top, struct list *changes);

void changes_clear(struct list *changes);

#endif
