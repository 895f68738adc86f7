/* A process's table of descriptors, for the file system's own use. */
#ifndef GUEST_FS_DESCRIPTOR_H
#define GUEST_FS_DESCRIPTOR_H

#include "fs/file.h"

#define DESCRIPTORS_INLINE 16

struct descriptor {
    struct file *file;
    bool close_on_exec;
};

struct files {
    struct descriptor *table;
    unsigned capacity;
    unsigned first_free; /* none below this is free */
    mode_t umask;
    struct entry *root, *directory;
    struct descriptor first_table[DESCRIPTORS_INLINE];
};

/* These take no reference to the file, so it is valid only until the caller blocks. */
struct file *descriptor_peek(const struct files *files, int descriptor);
struct file *descriptor_peek_usable(int descriptor); /* of the current process; NULL for O_PATH too */

/*
 * Returns the current process's lowest free descriptor from `lowest` on, or an error. It grows the table if
 * that is needed.
 */
int descriptor_find_free(unsigned lowest);

/* Like F_DUPFD. */
int descriptor_duplicate(struct file *file, unsigned long lowest, bool close_on_exec);

#endif
