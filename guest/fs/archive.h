/* Writes changes as an OCI layer: a pax tar in which a name that starts with ".wh." stands for a deletion. */
#ifndef GUEST_FS_ARCHIVE_H
#define GUEST_FS_ARCHIVE_H

#include "fs/changes.h"

struct archive_output {
    void (*write)(void *context, const void *bytes, size_t size); /* may block */
    void *context;
};

/*
 * Gives -EINVAL for a name that a layer cannot hold: a file's that starts with ".wh.", or an attribute's with
 * an "=". After any error, *culprit is the entry that caused it.
 */
int archive_write(struct list *changes, const struct archive_output *output, const struct entry **culprit);

#endif
