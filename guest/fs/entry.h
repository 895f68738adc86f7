/*
 * The tree of names. An entry is one name in a directory. It is made when a name is first looked up in the
 * image, or when a program adds one. An entry is attached while its directory lists it, and for that long the
 * directory holds a reference to it. The entry in turn holds its parent and its inode, so an open file always
 * has a path.
 */
#ifndef GUEST_FS_ENTRY_H
#define GUEST_FS_ENTRY_H

#include "fs/inode.h"
#include "fs/overlay.h"

#include <linux/limits.h>

struct entry {
    struct entry *next_in_bucket;
    struct entry *parent; /* the root's is itself */
    struct inode *inode;
    char *name;       /* ends with a NUL */
    struct list link; /* in its directory's `added` */
    uint64_t serial;  /* rises along that list */
    unsigned references;
    uint8_t length;
    bool attached : 1, from_image : 1;
    bool provided : 1; /* the kernel made it while starting, and it has not moved */
    bool marked : 1;   /* for the use of changes.c */
    char first_name[];
};

extern struct entry *entry_root;

/*
 * Returns a held entry that is not yet attached, or NULL. Either way it takes over the caller's reference to
 * `inode`.
 */
struct entry *entry_create(struct entry *parent, const char *name, size_t length, struct inode *inode);
struct entry *entry_hold(struct entry *entry);
void entry_release(struct entry *entry);

/* Gives NULL if the name is absent, and does not hold the entry. 0, -ENOMEM or -EIO. */
int entry_find(struct entry *parent, const char *name, size_t length, struct entry **entry);

/* These give 0, or -ENOMEM and change nothing. They check no permission and set no time, but count links. */
int entry_detach(struct entry *entry);
int entry_move(struct entry *entry, struct entry *parent, const char *name, struct entry *replaced);
int entry_exchange(struct entry *first, struct entry *second);

/*
 * Gives `inode` a name, and takes over the reference to it. Returns NULL if memory runs out, or if `inode` is
 * NULL because it already has.
 */
struct entry *entry_add(struct entry *parent, const char *name, struct inode *inode);

/*
 * The absolute path, with a NUL, for one whose root directory is `root`. An entry outside that has its path
 * from the true root. Returns the length, or -ENAMETOOLONG.
 */
long entry_path(const struct entry *entry, const struct entry *root, char *buffer, size_t size);

static inline bool entry_is_mount_point(const struct entry *entry)
{
    return entry->inode->volume != entry->parent->inode->volume;
}

/* Goes through a table that is not changed meanwhile. NULL comes before the first and after the last. */
struct entry *name_table_next(const struct name_table *table, const struct entry *entry);

/* also true if they are the same */
bool entry_is_within(const struct entry *entry, const struct entry *ancestor);

/* Makes the root from the stack of the layers' roots. */
void entry_start(const erofs_node_t *stack);

/* Like overlay_list, but leaves out the names that have been removed. */
int directory_list_image(const struct directory *directory, uint64_t *position, struct erofs_name *name);

/* Whether the image has this name, and it was removed. Another file may have taken its place. */
bool directory_has_removed(const struct directory *directory, const char *name, size_t length);

void directory_destroy(struct directory *directory);

#endif
