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
#define DEVICE_MAJOR(number) ((number) >> 8 & 0xfff)
#define DEVICE_MINOR(number) (((number)&0xff) | ((number) >> 12 & 0xfff00))

/* The file systems that st_dev tells apart. Each number is that of its mount too. */
enum volume {
    VOLUME_ROOT = 1,
    VOLUME_PROC,
    VOLUME_SYS,
    VOLUME_TERMINALS,
    VOLUME_NAMELESS,
    VOLUME_DEVICES,
    VOLUME_SHARED_MEMORY,
    VOLUME_CGROUP,
    VOLUME_END
};

/* Whether programs can make files in it. */
static inline bool volume_stores_files(enum volume volume)
{
    return volume == VOLUME_ROOT || volume == VOLUME_DEVICES || volume == VOLUME_SHARED_MEMORY;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* Entries by the hash of their names. A zeroed table is empty. */
struct name_table {
    struct entry **buckets;
    uint32_t size, count;
};

struct directory {
    struct name_table names;  /* every entry that is in memory */
    struct name_table hidden; /* the image's names that have been removed */
    struct list added;        /* the entries that are not the image's, oldest first */
    erofs_node_t *layers;     /* its stack in the image (overlay.h), or NULL */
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
    bool touched;                      /* something has been done to it that sets a time of change */
    bool image_has_attributes;
    uint8_t seals;                /* F_SEAL_* */
    struct xattr_set *attributes; /* once they have been changed; until then they are the image's */
    struct watch *watches;        /* inotify's */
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
struct inode *inode_from_image(erofs_node_t node, const struct erofs_status *status);

/* The inode of a file that has several names in the image, if any of them has been looked up; or NULL. */
struct inode *inode_find_shared(erofs_node_t node);

/* Whether any such file satisfies `test`. */
bool inode_any_shared(bool (*test)(const struct inode *inode));

/* Like inode_create, but with the owner and mode that the current process's new files get in `directory`. */
struct inode *inode_create_in(const struct inode *directory, mode_t mode);

/* Only the files of VOLUME_ROOT go to the job's disk. */
void inode_set_volume(struct inode *inode, enum volume volume);

struct inode *inode_hold(struct inode *inode);
int inode_set_target(struct inode *inode, const char *target, size_t length); /* 0 or -ENOMEM */

void inode_note_change(struct inode *inode);       /* of its attributes */
void inode_note_modification(struct inode *inode); /* of its content */

/* The set-ID bits that a file loses when the caller writes it or changes its owner. */
mode_t inode_privileges_to_drop(const struct inode *inode);

/* What the current process may do. */
bool caller_owns(const struct inode *inode);               /* or has CAP_FOWNER */
bool caller_may(const struct inode *inode, int access);    /* R_OK, W_OK and X_OK */
bool caller_may_keep_group_bit(const struct inode *inode); /* S_ISGID */

/* Notes that the current process met the memory limit, and gives -ENOSPC. */
int fs_out_of_space(void);

/* Passes an error of content.h on to a program. Want of memory is treated as above. */
static inline long fs_explain(long error)
{
    return error == -ENOMEM ? fs_out_of_space() : error;
}

#endif
