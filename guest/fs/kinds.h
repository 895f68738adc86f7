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

/* False for pipes, sockets, terminals and the like. */
bool file_is_seekable(const struct file *file);

/* What fstat gives as st_ino. */
uint64_t file_number(const struct file *file);

/* An entry's path as a link in /proc shows it; returns its length. */
size_t entry_describe(const struct entry *entry, char *buffer, size_t size);

/* Sets a regular file's size, within the process's limit. */
int regular_resize(struct inode *inode, uint64_t size);

bool directory_is_empty(struct entry *entry);

/* Opens a character device by its number. */
int device_open(uint32_t number, int flags, struct file **file);
void device_start(struct entry *dev);

/* While starting: gives the entry with this mode, made if the image lacks it; or panics. */
struct entry *fs_provide(struct entry *parent, const char *name, mode_t mode);

#endif
