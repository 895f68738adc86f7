/*
 * The extended attributes of inodes. They are read from the image until one of an inode's is changed, and
 * then all of its own are copied. Nothing here checks a permission.
 */
#ifndef GUEST_FS_XATTR_H
#define GUEST_FS_XATTR_H

#include "fs/inode.h"

#include <linux/limits.h>

#define XATTR_CAPABILITY "security.capability"

/* The value stays where it is until the inode's attributes are changed. */
struct xattr {
    char name[XATTR_NAME_MAX + 1];
    const char *value;
    size_t size;
};

/* Gives the attribute at *position, which starts as 0, and returns 1. Returns 0 after the last, or -EIO. */
int xattr_next(const struct inode *inode, size_t *position, struct xattr *attribute);

/* 0, -ENODATA or -EIO. */
int xattr_find(const struct inode *inode, const char *name, struct xattr *attribute);

/* `value` may be in user memory. If it is NULL, the attribute is removed. */
int xattr_set(struct inode *inode, const char *name, const void *value, size_t size);

/* A file loses its capabilities when it is written or changes its owner. */
void xattr_drop_capabilities(struct inode *inode);

void xattr_destroy(struct inode *inode);

#endif
