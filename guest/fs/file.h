/* Open files and descriptors: all that the rest of the kernel needs of the file system. */
#ifndef GUEST_FS_FILE_H
#define GUEST_FS_FILE_H

#include "memory/page.h"
#include "task/wait.h"

#include <sys/stat.h>

struct entry;
struct file;
struct inode;

/* Any of these may be NULL. Buffers may be in user memory: reach them with user_copy. */
struct file_operations {
    const char *name; /* as /proc/self/fd shows a file that has no path: "pipe", "socket" */
    mode_t type;      /* what fstat says of a file that has no inode: S_IFIFO, S_IFSOCK or 0 */
    long (*read)(struct file *file, void *buffer, size_t size, int64_t *offset);
    long (*write)(struct file *file, const void *buffer, size_t size, int64_t *offset);
    long (*control)(struct file *file, unsigned request, void *argument); /* ioctl; -ENOTTY if unknown */
    unsigned (*poll)(struct file *file); /* the POLL* bits that hold now; if NULL, always ready */

    /*
     * Gives a held page for mmap, or -ENXIO past the end. Never blocks. Pages of the image are read-only, and
     * a file that is open for writing never gives one.
     */
    int (*page)(struct file *file, uint64_t index, physical_t *page);

    void (*close)(struct file *file); /* when the last reference goes; never blocks */
};

struct file {
    const struct file_operations *operations;
    void *object;
    struct wait_queue *changed; /* woken whenever `poll` may have a new answer; lives as long as the file */
    struct wait_queue closing;  /* woken just before `close` */
    struct entry *entry;        /* the name that it was opened by, or NULL */
    struct inode *inode;        /* the entry's */
    int64_t offset;
    int flags; /* O_ACCMODE, O_NONBLOCK, O_APPEND and the like */
    unsigned references;
    int owner_type, owner_id; /* as F_SETOWN_EX left them */
};

struct file *file_create(const struct file_operations *operations, void *object, int flags); /* or NULL */
struct file *file_hold(struct file *file);
void file_release(struct file *file);

/* A nameless regular file of zeros, open for reading and writing; NULL without memory. */
struct file *file_create_anonymous(uint64_t size);

/* Opens a regular file that the current process may execute. */
int file_open_executable(const char *path, struct file **file);

/* Reads an extended attribute with no check of permission. Returns its size, -ENODATA, -ERANGE or -EIO. */
long file_read_attribute(struct file *file, const char *name, void *buffer, size_t size);

/* Whether a seal forbids new shared mappings that can write. */
bool file_is_write_sealed(const struct file *file);

/* The file's absolute path, or a description; returns its length. */
size_t file_path(struct file *file, char *buffer, size_t size);

/* The names of Unix sockets. Both give a held inode; -EADDRINUSE if taken, -ECONNREFUSED if no socket. */
int fs_create_socket(const char *path, struct inode **inode);
int fs_find_socket(const char *path, struct inode **inode);
void inode_release(struct inode *inode);

/* The current process's descriptors. descriptor_get gives a held file or NULL. */
struct file *descriptor_get(int descriptor);

/* Takes over the caller's reference, even when it fails. Gives the lowest free descriptor. */
int descriptor_install(struct file *file, bool close_on_exec);

/* A process's descriptors, root and working directories, and umask. */
struct files;

struct files *files_create(void); /* none open, in /, with umask 022; NULL without memory */
struct files *files_clone(struct files *files);
void files_replace(struct files *files, unsigned descriptor,
                   struct file *file); /* 0, 1 or 2; holds the file */
void files_close_on_exec(struct files *files);
void files_destroy(struct files *files); /* of the current process, whose record locks go too */

long sys_chdir(const char *path);
long sys_close(int descriptor);

/* Mounts the image's layers, /dev and /proc. */
void fs_start(const struct machine_layer *layers, size_t count);

/* Before a template is taken, so that each of its VMs draws a boot ID of its own. */
void fs_forget_boot_id(void);

/*
 * Makes /home/user if the image has none, and gives it to this owner. Root has no need to own one that the
 * image has, and one that is another user's is shared through its group. A /workspace that is root's and open
 * to all goes to the same owner. None of this counts as a change.
 */
void fs_give_home(uint32_t user_id, uint32_t group_id);

#endif
