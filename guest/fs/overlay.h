/*
 * How the image's layers combine. A directory is a stack: the directories that have its path in each layer,
 * uppermost first, ended by 0. Deletions are marked as overlayfs marks them. A whiteout, which is a character
 * device 0:0, hides its name in the layers below, and an opaque directory ends a stack.
 */
#ifndef GUEST_FS_OVERLAY_H
#define GUEST_FS_OVERLAY_H

#include "fs/erofs.h"

#define OVERLAY_STACK_SIZE (MACHINE_LAYER_COUNT_MAX + 1)
#define OVERLAY_ATTRIBUTE_PREFIX "trusted.overlay."

/* Adds a directory below those of a stack, unless the lowest is opaque. Returns 1 if it did, 0 or -EIO. */
int overlay_extend(erofs_node_t *stack, erofs_node_t directory);

/*
 * Looks a name up. found[0] is its inode, which `status` describes, or 0 if it is absent. For a directory,
 * `found` is its whole stack. 0 or -EIO.
 */
int overlay_find(const erofs_node_t *stack, const char *name, size_t length,
                 erofs_node_t found[OVERLAY_STACK_SIZE], struct erofs_status *status);

/*
 * Finds the first name, other than "." and "..", at or after *position, sets *position to where that name is,
 * and returns 1. Returns 0 at the end, or -EIO. Positions start at 0 and stay below OVERLAY_POSITION_END.
 */
int overlay_list(const erofs_node_t *stack, uint64_t *position, struct erofs_name *name);
#define OVERLAY_POSITION_END ((uint64_t)MACHINE_LAYER_COUNT_MAX << 32)

#endif
