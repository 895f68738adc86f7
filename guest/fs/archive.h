/* Writes changes as an OCI layer: a pax tar in which a name that starts with ".wh." stands for a deletion. */
#ifndef GUEST_FS_ARCHIVE_H
#define GUEST_FS_ARCHIVE_H

#include "fs/changes.h"

struct archive_output {
    void (*write)(void *context, const void *bytes, size_t size); /* may block */
    void *context;
    uint64_t bytes_max; /* of all the files' content */
};

/*
 * No file may change meanwhile. Gives -EINVAL for a file whose name starts with ".wh.", -EOPNOTSUPP for an
 * attribute with an "=" in its name, and -EFBIG past the limit. *culprit is the entry that caused the error.
 */
int archive_write(struct list *changes, const struct archive_output *output, const struct entry **culprit);

#endif
