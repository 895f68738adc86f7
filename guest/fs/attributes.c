/* Changing a file's mode, owner and times. Pipes and sockets keep none of these, and accept any change. */
#include "fs/notify.h"
#include "fs/path.h"
#include "fs/xattr.h"
#include "task/credentials.h"

#include <sys/time.h>
#include <utime.h>

#define UNCHANGED_ID UINT32_MAX
#define US_PER_SECOND 1000000

static long note_change(const struct entry *entry)
{
    inode_note_change(entry->inode);
    notify(entry, IN_ATTRIB);
    return 0;
}

SYSCALL(fchmodat2, int directory, const char *path, mode_t mode, int flags)
{
    struct entry *entry;
    int error = path_find_entry(directory, path, flags, &entry);

    if (error || !entry)
        return error;

    struct inode *inode = entry->inode;
    if (S_ISLNK(inode->mode))
        return -EOPNOTSUPP;
    if (!caller_owns(inode) || inode->generator)
        return -EPERM;
    if (!caller_may_keep_group_bit(inode))
        mode &= ~S_ISGID;
    inode->mode = (inode->mode & S_IFMT) | (mode & ALLPERMS);
    return note_change(entry);
}

SYSCALL(fchmodat, int directory, const char *path, mode_t mode)
{
    return sys_fchmodat2(directory, path, mode, 0);
}

SYSCALL(chmod, const char *path, mode_t mode)
{
    return sys_fchmodat(AT_FDCWD, path, mode);
}

SYSCALL_PARTIAL("A pipe or a socket that has no path accepts a change but does not keep it.", fchmod, fchown);

SYSCALL(fchmod, int descriptor, mode_t mode)
{
    return descriptor < 0 ? -EBADF : sys_fchmodat(descriptor, NULL, mode);
}

static bool may_change_owner(const struct inode *inode, uint32_t user_id, uint32_t group_id)
{
    if (caller_can(CAP_CHOWN) || (user_id == UNCHANGED_ID && group_id == UNCHANGED_ID))
        return true;
    return caller_user_id() == inode->user_id && (user_id == UNCHANGED_ID || user_id == inode->user_id) &&
           (group_id == UNCHANGED_ID || group_id == inode->group_id || caller_has_group(group_id));
}

SYSCALL(fchownat, int directory, const char *path, uint32_t user_id, uint32_t group_id, int flags)
{
    struct entry *entry;
    int error = path_find_entry(directory, path, flags, &entry);

    if (error || !entry)
        return error;

    struct inode *inode = entry->inode;
    if (!may_change_owner(inode, user_id, group_id))
        return -EPERM;
    if (!S_ISDIR(inode->mode)) {
        if (inode_privileges_to_drop(inode) && !caller_owns(inode))
            return -EPERM;
        inode->mode &= ~inode_privileges_to_drop(inode);
        xattr_drop_capabilities(inode);
    }
    if (user_id != UNCHANGED_ID)
        inode->user_id = user_id;
    if (group_id != UNCHANGED_ID)
        inode->group_id = group_id;
    return note_change(entry);
}

SYSCALL(chown, const char *path, uint32_t user_id, uint32_t group_id)
{
    return sys_fchownat(AT_FDCWD, path, user_id, group_id, 0);
}

SYSCALL(lchown, const char *path, uint32_t user_id, uint32_t group_id)
{
    return sys_fchownat(AT_FDCWD, path, user_id, group_id, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fchown, int descriptor, uint32_t user_id, uint32_t group_id)
{
    return descriptor < 0 ? -EBADF : sys_fchownat(descriptor, NULL, user_id, group_id, 0);
}

static bool is_valid_time(struct timespec time)
{
    return (uint64_t)time.tv_nsec < NS_PER_SECOND || time.tv_nsec == UTIME_NOW || time.tv_nsec == UTIME_OMIT;
}

static void set_time(struct timespec *time, struct timespec wanted, struct timespec now)
{
    if (wanted.tv_nsec != UTIME_OMIT)
        *time = wanted.tv_nsec == UTIME_NOW ? now : wanted;
}

SYSCALL(utimensat, int directory, const char *path, const struct timespec *user_times, int flags)
{
    struct timespec times[2] = {{0, UTIME_NOW}, {0, UTIME_NOW}};

    if (user_times && user_copy(times, user_times, sizeof(times)))
        return -EFAULT;
    if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
        return 0;

    struct entry *entry;
    int error = path_find_entry(directory, path, flags, &entry);
    if (error || !entry)
        return error;

    struct inode *inode = entry->inode;
    if (!is_valid_time(times[0]) || !is_valid_time(times[1]))
        return -EINVAL;
    if (!caller_owns(inode) && (times[0].tv_nsec != UTIME_NOW || times[1].tv_nsec != UTIME_NOW))
        return -EPERM;
    if (!caller_owns(inode) && !caller_may(inode, W_OK))
        return -EACCES;
    inode_note_change(inode);
    set_time(&inode->accessed, times[0], inode->changed);
    set_time(&inode->modified, times[1], inode->changed);
    notify(entry, times[0].tv_nsec == UTIME_OMIT   ? IN_MODIFY
                  : times[1].tv_nsec == UTIME_OMIT ? IN_ACCESS
                                                   : IN_ATTRIB);
    return 0;
}

SYSCALL(futimesat, int directory, const char *path, const struct timeval *user_times)
{
    struct timeval given[2];
    struct timespec times[2];

    if (!user_times)
        return sys_utimensat(directory, path, NULL, 0);
    if (user_copy(given, user_times, sizeof(given)))
        return -EFAULT;
    for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
        if ((uint64_t)given[i].tv_usec >= US_PER_SECOND)
            return -EINVAL;
        times[i] = (struct timespec){given[i].tv_sec, given[i].tv_usec * 1000};
    }
    return sys_utimensat(directory, path, times, 0);
}

SYSCALL(utimes, const char *path, const struct timeval *user_times)
{
    return sys_futimesat(AT_FDCWD, path, user_times);
}

SYSCALL(utime, const char *path, const struct utimbuf *user_times)
{
    struct utimbuf given;

    if (!user_times)
        return sys_utimensat(AT_FDCWD, path, NULL, 0);
    if (user_copy(&given, user_times, sizeof(given)))
        return -EFAULT;

    struct timespec times[2] = {{given.actime, 0}, {given.modtime, 0}};
    return sys_utimensat(AT_FDCWD, path, times, 0);
}
