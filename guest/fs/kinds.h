/* The kinds of open file that the file system itself provides. */
#ifndef GUEST_FS_KINDS_H
#define GUEST_FS_KINDS_H

#include "fs/entry.h"

extern const struct file_operations regular_operations, directory_operations;

static inline bool file_is_readable(const struct file *file)
{
    return (file->flags & O_ACCMODE) == O_RDONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

static inline bool file_is_writable(const struct file *file)
{
    return (file->flags & O_ACCMODE) == O_WRONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

/* A regular file of the image's file system, as against one that only shares memory. */
static inline bool file_is_lasting(const struct file *file)
{
    return file->operations == &regular_operations && file->inode->volume == VOLUME_ROOT;
}

/* False for pipes, sockets, terminals and the like. */
bool file_is_seekable(const struct file *file);

/* What fstat gives as st_ino. */
uint64_t file_number(const struct file *file);

/* An entry's path as a link in /proc shows it; returns its length. */
size_t entry_describe(const struct entry *entry, char *buffer, size_t size);

/* Sets a regular file's size, within the process's limit. */
int regular_resize(const struct entry *entry, uint64_t size);

/* Opens a new file that is in no directory. Takes over the reference to `inode`, which may be NULL. */
int open_unattached(struct entry *parent, const char *name, struct inode *inode, int flags,
                    struct file **file);

/* F_ADD_SEALS and F_GET_SEALS. */
long memfd_control_seals(struct file *file, int command, unsigned seals);

bool directory_is_empty(struct entry *entry);

/* Opens a character device by its number. */
int device_open(uint32_t number, int flags, struct file **file);
void device_start(struct entry *dev);

/* While starting: gives a new entry with this mode, in place of whatever the image has there; or panics. */
struct entry *fs_provide(struct entry *parent, const char *name, mode_t mode);
void fs_provide_link(struct entry *parent, const char *name, const char *target);

#endif
