/* The system calls for extended attributes, and who may use each namespace, as xattr(7) has it. */
#include "fs/notify.h"
#include "fs/path.h"
#include "fs/xattr.h"
#include "task/credentials.h"

#include <sys/xattr.h>

SYSCALL_PARTIAL(
    "POSIX ACLs are refused with `EOPNOTSUPP`, and so are the names under `trusted.overlay.`. One "
    "file's attributes may take 256 KiB.",
    setxattr, lsetxattr, fsetxattr, getxattr, lgetxattr, fgetxattr);

/* The file that a call is about, as path_find_entry takes it. */
struct target {
    int directory;
    const char *path;
    int flags;
};

static int check_rights(const struct inode *inode, const char *name, bool writing)
{
    int refusal = writing ? -EPERM : -ENODATA;

    if (starts_with(name, "trusted."))
        return caller_can(CAP_SYS_ADMIN) ? 0 : refusal;
    if (starts_with(name, "security.") && writing)
        return caller_can(strcmp(name, XATTR_CAPABILITY) ? CAP_SYS_ADMIN : CAP_SETFCAP) ? 0 : -EPERM;
    if (starts_with(name, "security.") || starts_with(name, "system."))
        return 0;
    if (starts_with(name, "user.")) {
        if (!inode || (!S_ISREG(inode->mode) && !S_ISDIR(inode->mode)))
            return refusal;
        if (writing && S_ISDIR(inode->mode) && inode->mode & S_ISVTX && !caller_owns(inode))
            return -EPERM;
    }
    return !inode || caller_may(inode, writing ? W_OK : R_OK) ? 0 : -EACCES;
}

/* Copies the name in, finds the file, and checks that the caller may use that attribute of it. */
static int begin(struct target target, const char *user_name, bool writing, char *name, struct entry **entry)
{
    long length = user_copy_string(name, user_name, XATTR_NAME_MAX + 1);
    if (length <= 0)
        return length == -EFAULT ? -EFAULT : -ERANGE;

    int error = path_find_entry(target.directory, target.path, target.flags, entry);
    if (!error)
        error = check_rights(*entry ? (*entry)->inode : NULL, name, writing);
    if (error)
        return error;
    if (!*entry || !volume_stores_files((*entry)->inode->volume) ||
        starts_with(name, OVERLAY_ATTRIBUTE_PREFIX) ||
        !(starts_with(name, "user.") || starts_with(name, "trusted.") || starts_with(name, "security.")))
        return -EOPNOTSUPP;
    return strchr(name, '.')[1] ? 0 : -EINVAL;
}

static long get(struct target target, const char *user_name, void *value, size_t size)
{
    char name[XATTR_NAME_MAX + 1];
    struct xattr attribute;
    struct entry *entry;
    int error = begin(target, user_name, false, name, &entry);

    if (!error)
        error = xattr_find(entry->inode, name, &attribute);
    if (!error && size)
        error = attribute.size > size ? -ERANGE : user_copy(value, attribute.value, attribute.size);
    return error ? error : (long)attribute.size;
}

/* A NULL `value` removes. */
static long change(struct target target, const char *user_name, const void *value, size_t size, int flags)
{
    char name[XATTR_NAME_MAX + 1];
    struct xattr old;
    struct entry *entry;
    int error = begin(target, user_name, true, name, &entry);

    if (error)
        return error;
    if (value && !strcmp(name, XATTR_CAPABILITY) && size != XATTR_CAPS_SZ_2 && size != XATTR_CAPS_SZ_3)
        return -EINVAL;
    error = xattr_find(entry->inode, name, &old);
    if (!error && flags & XATTR_CREATE)
        return -EEXIST;
    if (!error || (error == -ENODATA && !(flags & XATTR_REPLACE)))
        error = xattr_set(entry->inode, name, value, size);
    if (error)
        return error;
    inode_note_change(entry->inode);
    notify(entry, IN_ATTRIB);
    return 0;
}

static long set(struct target target, const char *name, const void *value, size_t size, int flags)
{
    if (flags & ~(XATTR_CREATE | XATTR_REPLACE))
        return -EINVAL;
    if (size > XATTR_SIZE_MAX)
        return -E2BIG;
    return size && !value ? -EFAULT : change(target, name, size ? value : "", size, flags);
}

static long list(struct target target, char *names, size_t size)
{
    struct xattr attribute;
    struct entry *entry;
    size_t position = 0, done = 0;
    int result = path_find_entry(target.directory, target.path, target.flags, &entry);

    if (result || !entry)
        return result;
    while ((result = xattr_next(entry->inode, &position, &attribute)) > 0) {
        size_t count = strlen(attribute.name) + 1;

        if (starts_with(attribute.name, "trusted.") && !caller_can(CAP_SYS_ADMIN))
            continue;
        if (size && done + count > MIN(size, XATTR_LIST_MAX))
            return size >= XATTR_LIST_MAX ? -E2BIG : -ERANGE;
        if (size && user_copy(names + done, attribute.name, count))
            return -EFAULT;
        done += count;
    }
    return result ? result : (long)done;
}

/* Each call has three forms: by a path, by a path whose last link is not followed, and by a descriptor. */
#define XATTR_CALLS(form, subject, ...)                                                                      \
    SYSCALL(form##getxattr, subject, const char *name, void *value, size_t size)                             \
    {                                                                                                        \
        return get((struct target){__VA_ARGS__}, name, value, size);                                         \
    }                                                                                                        \
    SYSCALL(form##setxattr, subject, const char *name, const void *value, size_t size, int flags)            \
    {                                                                                                        \
        return set((struct target){__VA_ARGS__}, name, value, size, flags);                                  \
    }                                                                                                        \
    SYSCALL(form##listxattr, subject, char *names, size_t size)                                              \
    {                                                                                                        \
        return list((struct target){__VA_ARGS__}, names, size);                                              \
    }                                                                                                        \
    SYSCALL(form##removexattr, subject, const char *name)                                                    \
    {                                                                                                        \
        return change((struct target){__VA_ARGS__}, name, NULL, 0, XATTR_REPLACE);                           \
    }

XATTR_CALLS(, const char *path, AT_FDCWD, path, 0)
XATTR_CALLS(l, const char *path, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)
XATTR_CALLS(f, int descriptor, MAX(descriptor, -1), NULL, 0)
