/* Reads uncompressed EROFS in place. Layers are trusted, because the host's user builds them. */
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
};

struct erofs_name {
    const char *text; /* has no NUL */
    size_t length;
    erofs_node_t node;
    unsigned char type; /* DT_* */
};

/* Gives the layer's root directory, or panics. */
erofs_node_t erofs_mount(unsigned index, const struct machine_layer *layer);

void erofs_read_status(erofs_node_t node, struct erofs_status *status);

/* Where block `index` starts; it must be inside the data. */
const char *erofs_block(const struct erofs_data *data, uint64_t index);

/* A binary search; 0 if the name is absent. */
erofs_node_t erofs_find(erofs_node_t directory, const char *name, size_t length);

/*
 * Finds the first name at or after *position, and sets *position to where that name is. Returns false at the
 * end of the directory.
 */
bool erofs_list(erofs_node_t directory, uint32_t *position, struct erofs_name *name);

#endif
