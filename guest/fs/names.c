/* The system calls that add, remove and change names. Errors come in the order that Linux gives them. */
#include "fs/calls.h"
#include "fs/generator.h"
#include "fs/kinds.h"
#include "fs/notify.h"
#include "task/credentials.h"

#include <stdio.h> /* RENAME_* */

/* Resolves a name that is about to be made. */
static int resolve_new(int directory, const char *path, bool is_directory, struct place *place)
{
    int error = path_resolve(directory, path, PATH_NAME, place);

    if (error)
        return error;
    if (place->entry)
        return -EEXIST;
    if (place->trailing_slash && !is_directory)
        return -ENOENT;
    return directory_check_writable(place->parent);
}

static int make_node(int directory, const char *path, mode_t mode, uint32_t device, struct place *place)
{
    int error = resolve_new(directory, path, S_ISDIR(mode), place);

    if (error)
        return error;

    /* In a layer, the character device 0:0 would be a whiteout. overlayfs refuses it too. */
    bool is_device = S_ISCHR(mode) || S_ISBLK(mode);
    if (is_device && (!caller_can(CAP_MKNOD) || (S_ISCHR(mode) && !device)))
        return -EPERM;

    struct inode *inode = inode_create_in(place->parent->inode, mode);
    if (inode && is_device)
        inode->device = device;
    return place_fill(place, inode);
}

SYSCALL(mkdirat, int directory, const char *path, mode_t mode)
{
    struct place place;

    return make_node(directory, path, S_IFDIR | (mode & (ACCESSPERMS | S_ISVTX)), 0, &place);
}

SYSCALL(mkdir, const char *path, mode_t mode)
{
    return sys_mkdirat(AT_FDCWD, path, mode);
}

SYSCALL_PARTIAL("A new device can be opened only if it is one of those in `/dev`.", mknod, mknodat);

SYSCALL(mknodat, int directory, const char *path, mode_t mode, unsigned device)
{
    struct place place;

    mode = (mode & S_IFMT ? mode & S_IFMT : S_IFREG) | (mode & ALLPERMS);
    if (!S_ISCHR(mode) && !S_ISBLK(mode) && !S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
        return S_ISDIR(mode) ? -EPERM : -EINVAL;
    return make_node(directory, path, mode, device, &place);
}

SYSCALL(mknod, const char *path, mode_t mode, unsigned device)
{
    return sys_mknodat(AT_FDCWD, path, mode, device);
}

int fs_create_socket(const char *path, struct inode **inode)
{
    struct place place;
    int error = make_node(AT_FDCWD, path, S_IFSOCK | ACCESSPERMS, 0, &place);

    if (error)
        return error == -EEXIST ? -EADDRINUSE : error;
    *inode = inode_hold(place.entry->inode);
    return 0;
}

int fs_find_socket(const char *path, struct inode **inode)
{
    struct place place;
    int error = path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place);

    if (error)
        return error;
    if (place.entry && !caller_may(place.entry->inode, W_OK))
        return -EACCES;
    if (!place.entry || !S_ISSOCK(place.entry->inode->mode))
        return -ECONNREFUSED;
    *inode = inode_hold(place.entry->inode);
    return 0;
}

SYSCALL(symlinkat, const char *user_target, int directory, const char *path)
{
    char target[PATH_MAX];
    long length = user_copy_string(target, user_target, sizeof(target));
    if (length <= 0)
        return length ? length : -ENOENT;

    struct place place;
    int error = resolve_new(directory, path, false, &place);
    if (error)
        return error;

    struct inode *inode = inode_create_in(place.parent->inode, S_IFLNK | ACCESSPERMS);
    if (inode && inode_set_target(inode, target, length)) {
        inode_release(inode);
        return fs_out_of_space();
    }
    return place_fill(&place, inode);
}

SYSCALL(symlink, const char *target, const char *path)
{
    return sys_symlinkat(target, AT_FDCWD, path);
}

static __attribute__((noinline)) long read_generated_link(struct entry *link, char *buffer, size_t size)
{
    char target[PATH_MAX];
    long length = generator_read_link(link, target, sizeof(target));

    if (length < 0)
        return length;
    size = MIN(size, (size_t)length);
    return user_copy(buffer, target, size) ? -EFAULT : (long)size;
}

SYSCALL(readlinkat, int directory, const char *path, char *buffer, int size)
{
    struct place place;
    int error =
        size <= 0 ? -EINVAL : path_resolve(directory, path, directory == AT_FDCWD ? 0 : PATH_EMPTY, &place);

    if (error)
        return error;
    if (!place.entry || !S_ISLNK(place.entry->inode->mode))
        return -EINVAL;

    const struct inode *inode = place.entry->inode;
    if (inode->generator)
        return read_generated_link(place.entry, buffer, size);
    size = MIN((size_t)size, inode->size);
    return user_copy(buffer, inode->target, size) ? -EFAULT : size;
}

SYSCALL(readlink, const char *path, char *buffer, int size)
{
    return sys_readlinkat(AT_FDCWD, path, buffer, size);
}

SYSCALL(linkat, int from_directory, const char *from_path, int to_directory, const char *to_path, int flags)
{
    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;

    struct place from, to;
    unsigned how = path_flags_from(flags & AT_SYMLINK_FOLLOW ? flags : flags | AT_SYMLINK_NOFOLLOW);
    int error = path_resolve(from_directory, from_path, how, &from);
    if (!error)
        error = resolve_new(to_directory, to_path, false, &to);
    if (error)
        return error;
    if (!from.entry || from.entry->inode->volume != to.parent->inode->volume)
        return -EXDEV;

    struct inode *inode = from.entry->inode;
    if (S_ISDIR(inode->mode))
        return -EPERM;
    if (!inode->links && !inode->linkable)
        return -ENOENT;
    notify_inode(inode, IN_ATTRIB);
    error = place_fill(&to, inode_hold(inode));
    if (error)
        return error;
    inode->linkable = false;
    inode_note_change(inode);
    return 0;
}

SYSCALL(link, const char *from, const char *to)
{
    return sys_linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* Whether the entry may be removed by a call that expects a directory, or expects none. */
static int check_removable(const struct entry *entry, bool expect_directory)
{
    const struct inode *parent = entry->parent->inode;
    int error = directory_check_writable(entry->parent);

    if (error)
        return error;
    if (parent->mode & S_ISVTX && !caller_owns(parent) && !caller_owns(entry->inode))
        return -EPERM;
    if (S_ISDIR(entry->inode->mode) != expect_directory)
        return expect_directory ? -ENOTDIR : -EISDIR;
    return entry_is_mount_point(entry) ? -EBUSY : 0;
}

/* Linux tells of a file's end before it tells its directory, and it is the same here. */
static int remove_entry(struct entry *entry)
{
    int error = entry_detach(entry_hold(entry));

    if (!error) {
        inode_note_change(entry->inode);
        inode_note_modification(entry->parent->inode);
        if (!S_ISDIR(entry->inode->mode))
            notify_inode(entry->inode, IN_ATTRIB);
        if (!entry->inode->links && entry->references == 1)
            notify_gone(entry->inode);
        notify_name(entry, IN_DELETE, 0);
    }
    entry_release(entry);
    return fs_explain(error);
}

SYSCALL(unlinkat, int directory, const char *path, int flags)
{
    bool is_rmdir = flags & AT_REMOVEDIR;
    struct place place;
    int error = flags & ~AT_REMOVEDIR ? -EINVAL : path_resolve(directory, path, PATH_NAME, &place);

    if (error)
        return error;
    if (!place.parent && !is_rmdir)
        return -EISDIR;
    if (!place.parent)
        return !place.name[0] ? -EBUSY : place.name[1] ? -ENOTEMPTY : -EINVAL;
    if (!place.entry)
        return -ENOENT;
    if (place.trailing_slash && !is_rmdir)
        return S_ISDIR(place.entry->inode->mode) ? -EISDIR : -ENOTDIR;
    error = check_removable(place.entry, is_rmdir);
    if (error)
        return error;
    if (is_rmdir && !directory_is_empty(place.entry))
        return -ENOTEMPTY;
    return remove_entry(place.entry);
}

SYSCALL(unlink, const char *path)
{
    return sys_unlinkat(AT_FDCWD, path, 0);
}

SYSCALL(rmdir, const char *path)
{
    return sys_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

static int check_rename_names(const struct place *from, const struct place *to, unsigned flags)
{
    bool exchange = flags & RENAME_EXCHANGE;

    if (!from->parent || !to->parent)
        return from->parent && flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;
    if (from->parent->inode->volume != to->parent->inode->volume)
        return -EXDEV;
    if (!from->entry || (exchange && !to->entry))
        return -ENOENT;
    if (flags & RENAME_NOREPLACE && to->entry)
        return -EEXIST;
    if (entry_is_within(to->parent, from->entry))
        return -EINVAL;
    if (to->entry && entry_is_within(from->parent, to->entry))
        return exchange ? -EINVAL : -ENOTEMPTY;
    if ((from->trailing_slash && !place_is_directory(from)) ||
        (to->trailing_slash && !place_is_directory(exchange ? to : from)))
        return -ENOTDIR;
    return 0;
}

static int check_rename_rights(const struct place *from, const struct place *to, bool exchange)
{
    int error = check_removable(from->entry, place_is_directory(from));

    if (!error)
        error = to->entry ? check_removable(to->entry, place_is_directory(exchange ? to : from))
                          : directory_check_writable(to->parent);
    if (error)
        return error;

    /* A directory that changes its parent has its ".." rewritten. */
    if (from->parent != to->parent &&
        ((place_is_directory(from) && !caller_may(from->entry->inode, W_OK)) ||
         (exchange && place_is_directory(to) && !caller_may(to->entry->inode, W_OK))))
        return -EACCES;
    return !exchange && place_is_directory(to) && !directory_is_empty(to->entry) ? -ENOTEMPTY : 0;
}

/* Tells of a move that has been made from the name `old`. */
static void notify_move(const struct place *old, const struct entry *entry, struct inode *replaced)
{
    uint32_t cookie = old->parent->inode->watches || entry->parent->inode->watches ? notify_new_cookie() : 0;

    notify_name(&(struct entry){.parent = old->parent, .inode = entry->inode, .name = (char *)old->name},
                IN_MOVED_FROM, cookie);
    notify_name(entry, IN_MOVED_TO, cookie);
    if (replaced)
        notify_inode(replaced, IN_ATTRIB);
    notify_inode(entry->inode, IN_MOVE_SELF);
}

static int move(const struct place *from, const struct place *to, bool exchange)
{
    struct entry *other = to->entry ? entry_hold(to->entry) : NULL;

    exchange = exchange && other;

    int error =
        exchange ? entry_exchange(from->entry, other) : entry_move(from->entry, to->parent, to->name, other);
    if (!error) {
        if (other)
            inode_note_change(other->inode);
        inode_note_change(from->entry->inode);
        inode_note_modification(from->parent->inode);
        inode_note_modification(to->parent->inode);
        notify_move(from, from->entry, other && !exchange ? other->inode : NULL);
        if (exchange)
            notify_move(to, other, NULL);
    }
    entry_release(other);
    return fs_explain(error);
}

SYSCALL_PARTIAL("It has no `RENAME_WHITEOUT`.", renameat2);

SYSCALL(renameat2, int from_directory, const char *from_path, int to_directory, const char *to_path,
        unsigned flags)
{
    if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL;

    struct place from, to;
    int error = path_resolve(from_directory, from_path, PATH_NAME, &from);
    if (!error)
        error = path_resolve(to_directory, to_path, PATH_NAME, &to);
    if (!error)
        error = check_rename_names(&from, &to, flags);
    if (error || (to.entry && to.entry->inode == from.entry->inode))
        return error;
    error = check_rename_rights(&from, &to, flags == RENAME_EXCHANGE);
    return error ? error : move(&from, &to, flags == RENAME_EXCHANGE);
}

SYSCALL(renameat, int from_directory, const char *from, int to_directory, const char *to)
{
    return sys_renameat2(from_directory, from, to_directory, to, 0);
}

SYSCALL(rename, const char *from, const char *to)
{
    return sys_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}
