/* Files whose content the kernel makes up when it is asked: those of /proc, /sys and /dev/pts. */
#ifndef GUEST_FS_GENERATOR_H
#define GUEST_FS_GENERATOR_H

#include "fs/path.h"

/* Text that grows as needed. A zeroed struct is empty. */
struct text {
    char *bytes;
    size_t size, capacity;
    bool failed; /* for want of memory */
};

char *text_extend(struct text *text, size_t size); /* room after the end, not yet counted in it; or NULL */
void text_append(struct text *text, const void *bytes, size_t size);
void text_print(struct text *text, const char *pattern, ...) __attribute__((format(printf, 2, 3)));

/* Describes one file. Arrays of these end with one that has no name. */
struct generator {
    const char *name;
    mode_t mode;
    enum volume volume; /* 0 unless it is a mount point */

    /*
     * A regular file has either `constant` or `print`. A symbolic link may have `print`, if its text is not
     * the path of its target.
     */
    const char *constant;
    void (*print)(struct text *text, const struct inode *inode);

    /* A file that can be written has this. `text` is what one write gave, with a NUL. 0 or an error. */
    int (*store)(const struct inode *inode, const char *text);

    /* A symbolic link has this, to find its target. */
    int (*follow)(struct entry *link, struct place *place);

    /* A directory has fixed members, and may have a `child` for each number that `next` gives. */
    const struct generator *members, *child;
    int (*next)(const struct inode *directory, int from); /* the lowest at or after `from`, or -1 */

    void (*refresh)(struct inode *inode); /* of a child, at each lookup */
};

extern const struct file_operations generator_operations;
extern const struct generator proc_generator, sys_generator, process_generator;

/* Turns an empty directory into the generator's. False without memory. */
bool generator_mount(struct entry *directory, const struct generator *generator);

/*
 * Finishes a lookup in a generated directory. *entry is what the directory's table of names gave, and may be
 * NULL. This checks that the entry is still valid, or makes it.
 */
int generator_find(struct entry *parent, const char *name, size_t length, struct entry **entry);

/* True for one of the directory's numbered children. */
bool generator_numbers(const struct entry *parent, const struct entry *entry);
uint64_t generator_inode_number(const struct inode *directory, int number);

/* Returns the length, or an error. */
long generator_read_link(struct entry *link, char *buffer, size_t size);

#endif
