/*
 * Reads uncompressed EROFS in place. A layer may be a stranger's file, so every offset in it is checked, and
 * whatever is damaged gives -EIO.
 */
#ifndef GUEST_FS_EROFS_H
#define GUEST_FS_EROFS_H

#include "memory/page.h"

/* Names an inode of the image: its layer and its number there. Never 0, so it serves as st_ino too. */
typedef uint64_t erofs_node_t;

/* A file's bytes: whole blocks, and then perhaps a tail that is kept beside the inode. */
struct erofs_data {
    physical_t blocks;
    const char *tail;
    uint64_t size;
};

struct erofs_status {
    struct erofs_data data;
    uint32_t mode, links, user_id, group_id, device;
    uint32_t modified_ns;
    int64_t modified_seconds;
    const char *attributes; /* the extended ones, or NULL */
    size_t attributes_size;
};

struct erofs_name {
    const char *text; /* has no NUL */
    size_t length;
    erofs_node_t node;
    unsigned char type; /* DT_* */
};

/* An extended attribute. Its whole name is `prefix` and then `name`, which has no NUL. */
struct erofs_attribute {
    const char *prefix, *name, *value;
    size_t name_length, value_size;
};

/* Finds the layer's root directory. Returns NULL, or words that say what is wrong with the layer. */
const char *erofs_mount(unsigned index, const struct machine_layer *layer, erofs_node_t *root);

int erofs_read_status(erofs_node_t node, struct erofs_status *status);

/* Where block `index` starts; it must be inside the data. */
const char *erofs_block(const struct erofs_data *data, uint64_t index);

/* A binary search. *node is 0 if the name is absent. */
int erofs_find(erofs_node_t directory, const char *name, size_t length, erofs_node_t *node);

/*
 * Finds the first name at or after *position, sets *position to where that name is, and returns 1. Returns 0
 * at the end of the directory.
 */
int erofs_list(erofs_node_t directory, uint32_t *position, struct erofs_name *name);

/*
 * Gives the attribute at *position, which starts as 0, moves *position past it, and returns 1. Returns 0
 * after the last. Only user, trusted and security attributes are given.
 */
int erofs_next_attribute(erofs_node_t node, size_t *position, struct erofs_attribute *attribute);

#endif
