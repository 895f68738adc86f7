/* Walking a path from name to name, through symbolic links and the links of /proc that lead to open files. */
#include "fs/path.h"

#include "fs/descriptor.h"
#include "fs/generator.h"
#include "fs/notify.h"
#include "fs/room.h"
#include "task/task.h"

#include <linux/openat2.h>

#define LINKS_FOLLOWED_MAX 40
#define SHORT_PATH_SIZE 256

struct walk {
    struct place *place;
    struct entry *root;    /* where "/" leads, and ".." stops */
    unsigned restrictions; /* RESOLVE_* */
    unsigned links_followed;
};

static int walk_from(struct walk *walk, struct entry *start, const char *path, unsigned flags);

void place_set_file(struct place *place, struct file *file)
{
    place->entry = file->entry;
    place->file = file->entry ? NULL : file;
    place->parent = NULL;
}

/* Checks the move that the place has just made. */
static int check_crossing(const struct walk *walk, const struct entry *from)
{
    const struct entry *to = walk->place->entry;

    return walk->restrictions & RESOLVE_NO_XDEV && to && to->inode->volume != from->inode->volume ? -EXDEV
                                                                                                  : 0;
}

static int follow(struct walk *walk, unsigned flags)
{
    struct entry *link = walk->place->entry;
    const struct generator *generator = link->inode->generator;

    if (++walk->links_followed > LINKS_FOLLOWED_MAX || walk->restrictions & RESOLVE_NO_SYMLINKS)
        return -ELOOP;
    if (!generator)
        return walk_from(walk, link->parent, link->inode->target, flags | PATH_FOLLOW);

    /* A link that has no text of its own is what openat2(2) calls magic. */
    if (!generator->print && walk->restrictions & RESOLVE_NO_MAGICLINKS)
        return -ELOOP;
    if (!generator->print && walk->restrictions & (RESOLVE_BENEATH | RESOLVE_IN_ROOT | RESOLVE_NO_XDEV))
        return -EXDEV;
    walk->place->parent = NULL;
    return generator->follow(link, walk->place);
}

/* Moves the place from a directory to one name in it. */
static int step(const struct walk *walk, const char *name, size_t length)
{
    struct place *place = walk->place;

    if (!place_is_directory(place))
        return -ENOTDIR;

    struct entry *directory = place->entry;
    if (!caller_may(directory->inode, X_OK))
        return -EACCES;
    if (length > NAME_MAX)
        return -ENAMETOOLONG;
    memcpy(place->name, name, length);
    place->name[length] = '\0';
    if (name[0] == '.' && (length == 1 || (length == 2 && name[1] == '.'))) {
        if (length == 2 && directory == walk->root && walk->restrictions & RESOLVE_BENEATH)
            return -EXDEV;
        place->parent = NULL;
        place->entry = length == 1 || directory == walk->root ? directory : directory->parent;
        return check_crossing(walk, directory);
    }
    place->parent = directory;

    int error = entry_find(directory, name, length, &place->entry);
    return error ? error : check_crossing(walk, directory);
}

static const char *skip_slashes(const char *path)
{
    while (*path == '/')
        path++;
    return path;
}

static int walk_from(struct walk *walk, struct entry *start, const char *path, unsigned flags)
{
    struct place *place = walk->place;

    place->entry = *path == '/' ? walk->root : start;
    if (*path == '/' &&
        (walk->restrictions & RESOLVE_BENEATH || (walk->links_followed && check_crossing(walk, start))))
        return -EXDEV;
    place->parent = NULL;
    place->name[0] = '\0';
    for (path = skip_slashes(path); *path;) {
        const char *name = path;
        while (*path && *path != '/')
            path++;

        int error = step(walk, name, path - name);
        if (error)
            return error;

        bool slash = *path == '/';
        path = skip_slashes(path);
        bool last = !*path;
        if (last && slash && flags & PATH_CREATE && place->parent)
            return -EISDIR;
        if (!place->entry && !(last && flags & (PATH_NAME | PATH_CREATE)))
            return -ENOENT;
        if (place->entry && S_ISLNK(place->entry->inode->mode) &&
            (!last || flags & PATH_FOLLOW || (slash && !(flags & PATH_NAME)))) {
            error = follow(walk, last ? flags : 0);
            if (error)
                return error;
        }
        place->trailing_slash = last && (slash || place->trailing_slash);
    }
    return 0;
}

static int resolve(int directory, const char *path, unsigned flags, struct place *place)
{
    struct walk walk = {place, current->process->files->root, flags >> PATH_RESTRICTIONS_SHIFT, 0};

    place->entry = current->process->files->directory;
    place->parent = NULL;
    place->file = NULL;
    place->trailing_slash = false;
    if (!*path && !(flags & PATH_EMPTY))
        return -ENOENT;
    if ((*path != '/' || walk.restrictions & RESOLVE_IN_ROOT) && directory != AT_FDCWD) {
        struct file *file = descriptor_peek(current->process->files, directory);
        if (!file)
            return -EBADF;
        place_set_file(place, file);
    }
    if (!*path)
        return 0;
    if (walk.restrictions & (RESOLVE_BENEATH | RESOLVE_IN_ROOT)) {
        if (!place_is_directory(place))
            return -ENOTDIR;
        walk.root = place->entry;
    }

    int error = walk_from(&walk, place->entry, path, flags);
    if (error || !place->trailing_slash || flags & (PATH_NAME | PATH_CREATE))
        return error;
    return place_is_directory(place) ? 0 : -ENOTDIR;
}

/* This is never inlined, so that ordinary paths dirty no more of the stack than they need. */
static __attribute__((noinline)) int resolve_long(int directory, const char *path, unsigned flags,
                                                  struct place *place)
{
    char copy[PATH_MAX];
    long length = user_copy_string(copy, path, sizeof(copy));

    return length < 0 ? length : resolve(directory, copy, flags, place);
}

int path_resolve(int directory, const char *path, unsigned flags, struct place *place)
{
    char copy[SHORT_PATH_SIZE];
    long length = user_copy_string(copy, path, sizeof(copy));

    if (length == -ENAMETOOLONG)
        return resolve_long(directory, path, flags, place);
    return length < 0 ? length : resolve(directory, copy, flags, place);
}

int path_resolve_absolute(const char *path, unsigned flags, struct place *place)
{
    struct walk walk = {place, entry_root, 0, 0};

    place->file = NULL;
    place->trailing_slash = false;
    return walk_from(&walk, entry_root, path, flags);
}

int path_find_entry(int directory, const char *path, int at_flags, struct entry **entry)
{
    if (at_flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (!path) {
        struct file *file = descriptor_peek_usable(directory);

        *entry = file ? file->entry : NULL;
        return file ? 0 : directory == AT_FDCWD ? -EFAULT : -EBADF;
    }

    struct place place;
    int error = path_resolve(directory, path, path_flags_from(at_flags), &place);
    *entry = error ? NULL : place.entry;
    return error;
}

unsigned path_flags_from(int at_flags)
{
    return (at_flags & AT_SYMLINK_NOFOLLOW ? 0 : PATH_FOLLOW) | (at_flags & AT_EMPTY_PATH ? PATH_EMPTY : 0);
}

int directory_check_writable(const struct entry *directory)
{
    if (!directory->attached)
        return -ENOENT;
    if (!caller_may(directory->inode, W_OK | X_OK))
        return -EACCES;
    return volume_stores_files(directory->inode->volume) ? 0 : -EPERM;
}

int place_fill(struct place *place, struct inode *inode)
{
    if (!room_for(ROOM_NAME_BYTES)) {
        inode_release(inode);
        return fs_out_of_space();
    }
    place->entry = entry_add(place->parent, place->name, inode);
    if (!place->entry)
        return fs_out_of_space();
    inode_note_modification(place->parent->inode);
    notify_name(place->entry, IN_CREATE, 0);
    return 0;
}
