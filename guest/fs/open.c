/* Opening: from a path and flags to a file of the right kind. */
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "fs/generator.h"
#include "fs/kinds.h"
#include "fs/notify.h"
#include "ipc/ipc.h"
#include "task/task.h"

#include <linux/openat2.h>

#define OPEN_LARGE_FILE 0100000 /* Linux shows it on every opened file, though the C library calls it 0 */
#define OPEN_TEMPORARY (O_TMPFILE & ~O_DIRECTORY)
#define OPEN_KEPT_FLAGS                                                                                      \
    (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_ASYNC | O_DIRECT | O_DIRECTORY | O_NOFOLLOW |            \
     O_NOATIME | O_TMPFILE)
#define OPEN_KNOWN_FLAGS                                                                                     \
    (OPEN_KEPT_FLAGS | OPEN_LARGE_FILE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC | O_PATH)
#define OPEN_PATH_FLAGS (O_PATH | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW)
#define RESOLVE_KNOWN_FLAGS                                                                                  \
    (RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH | RESOLVE_IN_ROOT |     \
     RESOLVE_CACHED)

static const struct file_operations path_operations = {.name = "path"};

static int create_file(const struct file_operations *operations, int flags, struct file **file)
{
    *file = file_create(operations, NULL, flags);
    return *file ? 0 : -ENOMEM;
}

static int open_kind(struct inode *inode, int flags, struct file **file)
{
    if (flags & O_PATH)
        return create_file(&path_operations, flags & ~O_CLOEXEC, file);

    int kept = (flags & OPEN_KEPT_FLAGS) | OPEN_LARGE_FILE;
    switch (inode->mode & S_IFMT) {
    case S_IFREG:
        return create_file(inode->generator ? &generator_operations : &regular_operations, kept, file);
    case S_IFDIR:
        return create_file(&directory_operations, kept, file);
    case S_IFIFO:
        return pipe_open_named(&inode->pipe, kept, file);
    case S_IFCHR:
        return device_open(inode->device, kept | (flags & O_NOCTTY), file);
    default:
        return -ENXIO;
    }
}

/* Opens an entry without checking permissions. It takes over a reference to the entry, and may block. */
static int open_entry(struct entry *entry, int flags, struct file **file)
{
    int error = open_kind(entry->inode, flags, file);

    if (error) {
        entry_release(entry);
        return error;
    }
    (*file)->flags &= ~O_NOCTTY;
    (*file)->entry = entry;
    (*file)->inode = entry->inode;
    if (!(flags & O_PATH))
        notify(entry, IN_OPEN);
    return 0;
}

int open_unattached(struct entry *parent, const char *name, struct inode *inode, int flags,
                    struct file **file)
{
    struct entry *entry = entry_create(parent, name, strlen(name), inode);

    return entry ? open_entry(entry, flags, file) : -ENOMEM;
}

static int open_temporary(struct entry *directory, int flags, mode_t mode, struct file **file)
{
    int error = directory_check_writable(directory);
    if (error)
        return error;

    struct inode *inode = inode_create_in(directory->inode, S_IFREG | mode);
    if (!inode)
        return fs_out_of_space();
    inode->linkable = !(flags & O_EXCL);

    char name[24];
    format(name, sizeof(name), "#%lu", inode->number);
    return open_unattached(directory, name, inode, flags, file);
}

static int open_new(struct place *place, int flags, mode_t mode, struct file **file)
{
    int error = directory_check_writable(place->parent);

    if (!error)
        error = place_fill(place, inode_create_in(place->parent->inode, S_IFREG | mode));
    return error ? error : open_entry(entry_hold(place->entry), flags, file);
}

/* Opens what a link in /proc/PID/fd leads to, when that has no path. */
static int open_nameless(struct file *original, int flags, struct file **file)
{
    if (flags & O_DIRECTORY)
        return -ENOTDIR;
    if (file_is_pipe(original))
        return pipe_reopen(original, flags & OPEN_KEPT_FLAGS, file);
    if (original->operations->type != S_IFIFO)
        return -ENXIO;

    /* A channel to the host has only one end in the guest, so the same open file is shared. */
    *file = file_hold(original);
    return 0;
}

static bool is_running(const struct inode *inode)
{
    if (!(inode->mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return false;
    list_for_each (process, &process_list, struct process, link) {
        if (!process->zombie && process->program && process->program->inode == inode)
            return true;
    }
    return false;
}

static int check_access(const struct inode *inode, int flags)
{
    int access = (flags & O_ACCMODE) == O_WRONLY ? 0 : R_OK;

    if ((flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC)
        access |= W_OK;
    if (S_ISLNK(inode->mode))
        return -ELOOP;
    if (S_ISDIR(inode->mode) && (access & W_OK || flags & O_CREAT))
        return -EISDIR;
    if (!caller_may(inode, access) || (inode->generator && !inode->generator->store && access & W_OK))
        return -EACCES;
    if (flags & O_NOATIME && !caller_owns(inode))
        return -EPERM;
    return access & W_OK && S_ISREG(inode->mode) && is_running(inode) ? -ETXTBSY : 0;
}

static int open_path(int directory, const char *path, int flags, mode_t mode, unsigned restrictions,
                     struct file **file)
{
    bool exclusive = flags & O_CREAT && flags & O_EXCL;
    unsigned how = (flags & O_NOFOLLOW || exclusive ? 0 : PATH_FOLLOW) | (flags & O_CREAT ? PATH_CREATE : 0);
    struct place place;
    int error = path_resolve(directory, path, how | restrictions << PATH_RESTRICTIONS_SHIFT, &place);

    if (error)
        return error;
    if (!place.entry && !place.file)
        return open_new(&place, flags, mode, file);
    if (exclusive)
        return -EEXIST;
    if (!place.entry)
        return open_nameless(place.file, flags, file);

    struct inode *inode = place.entry->inode;
    if (flags & O_DIRECTORY && !S_ISDIR(inode->mode))
        return -ENOTDIR;
    if (flags & OPEN_TEMPORARY)
        return open_temporary(place.entry, flags, mode, file);
    if (!(flags & O_PATH))
        error = check_access(inode, flags);
    if (!error)
        error = open_entry(entry_hold(place.entry), flags, file);
    if (error || !(flags & O_TRUNC) || (*file)->operations != &regular_operations)
        return error;
    error = regular_resize(place.entry, 0);
    if (error)
        file_release(*file);
    return error;
}

static long open_descriptor(int directory, const char *path, int flags, mode_t mode, unsigned restrictions)
{
    if (flags & O_CREAT && flags & O_DIRECTORY)
        return -EINVAL;
    if (flags & OPEN_TEMPORARY && (!(flags & O_DIRECTORY) || (flags & O_ACCMODE) == O_RDONLY))
        return -EINVAL;

    /* A call that fails for want of a descriptor must not have made or emptied a file. */
    int error = descriptor_find_free(0);
    if (error < 0)
        return error;

    struct file *file = NULL;
    error = open_path(directory, path, flags, mode & ALLPERMS, restrictions, &file);
    return error ? error : descriptor_install(file, flags & O_CLOEXEC);
}

SYSCALL(openat, int directory, const char *path, int flags, mode_t mode)
{
    return open_descriptor(directory, path, flags & O_PATH ? flags & OPEN_PATH_FLAGS : flags, mode, 0);
}

SYSCALL(openat2, int directory, const char *path, const void *user_how, size_t size)
{
    struct open_how how;
    int error = size < sizeof(how) ? -EINVAL : user_copy_extensible(&how, sizeof(how), user_how, size);

    if (error)
        return error;
    if (how.flags & ~(how.flags & O_PATH ? OPEN_PATH_FLAGS : OPEN_KNOWN_FLAGS) ||
        how.mode & ~(how.flags & (O_CREAT | OPEN_TEMPORARY) ? ALLPERMS : 0) ||
        how.resolve & ~RESOLVE_KNOWN_FLAGS ||
        (how.resolve & RESOLVE_BENEATH && how.resolve & RESOLVE_IN_ROOT))
        return -EINVAL;
    if (how.resolve & RESOLVE_CACHED && how.flags & (O_CREAT | O_TRUNC | OPEN_TEMPORARY))
        return -EAGAIN;
    return open_descriptor(directory, path, how.flags, how.mode, how.resolve);
}

SYSCALL(open, const char *path, int flags, mode_t mode)
{
    return sys_openat(AT_FDCWD, path, flags, mode);
}

SYSCALL(creat, const char *path, mode_t mode)
{
    return sys_openat(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

int file_open_executable(const char *path, struct file **file)
{
    struct place place;
    int error = path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place);

    if (error)
        return error;
    if (!place.entry || !S_ISREG(place.entry->inode->mode) || place.entry->inode->generator ||
        !caller_may(place.entry->inode, X_OK))
        return -EACCES;
    return open_entry(entry_hold(place.entry), O_RDONLY, file);
}
