/* Resolving paths. Nothing here blocks or takes a reference, so a result is valid until the caller blocks. */
#ifndef GUEST_FS_PATH_H
#define GUEST_FS_PATH_H

#include "fs/entry.h"

enum path_flags {
    PATH_FOLLOW = 1, /* follow a final symbolic link; a slash after it does so too, unless PATH_NAME */
    PATH_EMPTY = 2,  /* an empty path means the descriptor itself */
    PATH_NAME = 4,   /* the last name is to be made or removed: it may be absent, and is not checked */
    PATH_CREATE = 8, /* the last name may be absent, and must have no slash after it */
};

/* Turns openat2's RESOLVE_* into path_flags. */
#define PATH_RESTRICTIONS_SHIFT 8

struct place {
    struct entry *entry;  /* NULL if the name is absent, or `file` is set */
    struct file *file;    /* an open file with no entry, reached through a descriptor */
    struct entry *parent; /* NULL if the path ended in no plain name, but in "/", "." or ".." */
    bool trailing_slash;
    char name[NAME_MAX + 1];
};

static inline bool place_is_directory(const struct place *place)
{
    return place->entry && S_ISDIR(place->entry->inode->mode);
}

/* `path` may be in user memory. `directory` is a descriptor or AT_FDCWD. */
int path_resolve(int directory, const char *path, unsigned flags, struct place *place);

/* Resolves a path of the kernel's own from the true root. It works before any process has files. */
int path_resolve_absolute(const char *path, unsigned flags, struct place *place);

/*
 * Finds the entry at a path, or that of the descriptor `directory` if `path` is NULL. The entry is NULL for a
 * file that has none, such as a pipe. The flags are AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
 */
int path_find_entry(int directory, const char *path, int at_flags, struct entry **entry);

/* The path_flags for a call that takes AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
unsigned path_flags_from(int at_flags);

void place_set_file(struct place *place, struct file *file);

/* Whether the current process may add a name to the directory, or remove one: 0 or an error. */
int directory_check_writable(const struct entry *directory);

/* Gives `inode` the absent name at `place`, and takes over the reference to it, which may be NULL. */
int place_fill(struct place *place, struct inode *inode);

#endif
