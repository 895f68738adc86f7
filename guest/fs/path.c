/* Walking a path from name to name, through symbolic links and the links of /proc that lead to open files. */
#include "fs/path.h"

#include "fs/descriptor.h"
#include "fs/generator.h"
#include "fs/room.h"
#include "task/task.h"

#define LINKS_FOLLOWED_MAX 40
#define SHORT_PATH_SIZE 256

struct walk {
    struct place *place;
    unsigned links_followed;
};

static int walk_from(struct walk *walk, struct entry *start, const char *path, unsigned flags);

void place_set_file(struct place *place, struct file *file)
{
    place->entry = file->entry;
    place->file = file->entry ? NULL : file;
    place->parent = NULL;
}

static bool is_directory(const struct place *place)
{
    return place->entry && S_ISDIR(place->entry->inode->mode);
}

static int follow(struct walk *walk, unsigned flags)
{
    struct entry *link = walk->place->entry;

    if (++walk->links_followed > LINKS_FOLLOWED_MAX)
        return -ELOOP;
    if (!link->inode->generator)
        return walk_from(walk, link->parent, link->inode->target, flags | PATH_FOLLOW);
    walk->place->parent = NULL;
    return link->inode->generator->follow(link, walk->place);
}

/* Moves the place from a directory to one name in it. */
static int step(struct place *place, const char *name, size_t length)
{
    if (!is_directory(place))
        return -ENOTDIR;

    struct entry *directory = place->entry;
    if (!caller_may(directory->inode, X_OK))
        return -EACCES;
    if (length > NAME_MAX)
        return -ENAMETOOLONG;
    memcpy(place->name, name, length);
    place->name[length] = '\0';
    if (name[0] == '.' && (length == 1 || (length == 2 && name[1] == '.'))) {
        place->parent = NULL;
        place->entry = length == 1 ? directory : directory->parent;
        return 0;
    }
    place->parent = directory;
    return entry_find(directory, name, length, &place->entry);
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

    place->entry = *path == '/' ? entry_root : start;
    place->parent = NULL;
    place->name[0] = '\0';
    for (path = skip_slashes(path); *path;) {
        const char *name = path;
        while (*path && *path != '/')
            path++;

        int error = step(place, name, path - name);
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
    place->entry = current->process->files->directory;
    place->parent = NULL;
    place->file = NULL;
    place->trailing_slash = false;
    if (!*path && !(flags & PATH_EMPTY))
        return -ENOENT;
    if (*path != '/' && directory != AT_FDCWD) {
        struct file *file = descriptor_peek(current->process->files, directory);
        if (!file)
            return -EBADF;
        place_set_file(place, file);
    }
    if (!*path)
        return 0;

    struct walk walk = {place, 0};
    int error = walk_from(&walk, place->entry, path, flags);
    if (error || !place->trailing_slash || flags & (PATH_NAME | PATH_CREATE))
        return error;
    return is_directory(place) ? 0 : -ENOTDIR;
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
    return directory->inode->volume == VOLUME_ROOT ? 0 : -EPERM;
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
    return 0;
}
