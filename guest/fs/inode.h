/*
 * Inodes, and who may do what to them. An inode lives as long as an entry refers to it. Nothing here blocks,
 * so a system call needs no reference to an inode that it merely looks at.
 */
#ifndef GUEST_FS_INODE_H
#define GUEST_FS_INODE_H

#include "fs/content.h"
#include "fs/file.h"

#include <fcntl.h>
#include <unistd.h>

#define FILE_SIZE_MAX INT64_MAX
#define DEVICE_NUMBER(major, minor) ((major) << 8 | ((minor)&0xff) | ((minor) & ~0xff) << 12)

/* The file systems that st_dev tells apart. Names can be made and removed only in VOLUME_ROOT. */
enum volume {
    VOLUME_ROOT = 1,
    VOLUME_PROC,
    VOLUME_SYS,
    VOLUME_TERMINALS,
    VOLUME_NAMELESS
};

/* Entries by the hash of their names. A zeroed table is empty. */
struct name_table {
    struct entry **buckets;
    uint32_t size, count;
};

struct directory {
    struct name_table names;  /* every entry that is in memory */
    struct name_table hidden; /* the image's names that have been removed */
    struct list added;        /* the entries that are not the image's, oldest first */
    erofs_node_t *layers; /* the image's directories that it merges, uppermost first, ended by 0; or NULL */
    uint64_t next_serial;
};

struct inode {
    unsigned references, links;
    uint16_t mode, volume;
    uint32_t user_id, group_id;
    int process_id; /* what a generated inode is about */
    uint64_t number, size;
    struct timespec accessed, modified, changed;
    const struct generator *generator; /* NULL unless the kernel makes up its content */
    int subject;                       /* the generator's task or descriptor */
    bool linkable;                     /* made by O_TMPFILE, and not yet given a name */
    union {
        struct content content;
        struct directory directory;
        char *target;
        uint32_t device;
        struct pipe *pipe;
    };
};

/*
 * Both return an inode with one reference, or NULL. A new inode belongs to root, has no links, and has the
 * present as its times.
 */
struct inode *inode_create(mode_t mode);
struct inode *inode_from_image(erofs_node_t node);

/* Like inode_create, but with the owner and mode that the current process's new files get in `directory`. */
struct inode *inode_create_in(const struct inode *directory, mode_t mode);

struct inode *inode_hold(struct inode *inode);
int inode_set_target(struct inode *inode, const char *target, size_t length); /* 0 or -ENOMEM */

struct timespec inode_now(void);
void inode_note_change(struct inode *inode);       /* of its attributes */
void inode_note_modification(struct inode *inode); /* of its content */
void inode_drop_privileges(struct inode *inode);   /* the set-ID bits */

/* What the current process may do. */
bool caller_is_root(void);
bool caller_is_in_group(uint32_t group_id);
bool caller_owns(const struct inode *inode);            /* root owns everything */
bool caller_may(const struct inode *inode, int access); /* R_OK, W_OK and X_OK */

/* Notes that the current process met the memory limit, and gives -ENOSPC. */
int fs_out_of_space(void);

#endif
