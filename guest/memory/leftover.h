/*
 * A leftover is a leaf at an address that no region covers. It is there because the same thing will probably
 * be mapped at that address soon, and KVM's shadow of it is dear to make again. There are two kinds:
 *
 * - read-only pages of the image, in tables that an earlier process used (spare.h);
 * - a little anonymous memory that the program keeps mapping and unmapping, which is said to linger.
 *
 * A stray access to a leftover succeeds. A new region never shows anything of one that it does not match.
 */
#ifndef GUEST_MEMORY_LEFTOVER_H
#define GUEST_MEMORY_LEFTOVER_H

#include "memory/space.h"

/*
 * Prepares the addresses of a region that is about to be added, while the regions that it replaces are still
 * there. The leaves that suit it stay, and the others are emptied. 0 or -ENOMEM.
 */
int leftover_adopt(struct address_space *space, const struct region *region);

/* Counts an unmapping, and tells whether the program has made a habit of it. */
bool leftover_is_habit(struct address_space *space, uintptr_t start);

/* Lets a range that is about to be unmapped linger. False if it is not of a kind that can. */
bool leftover_linger(struct address_space *space, uintptr_t start, uintptr_t end);

/* Empties the leaves that linger. It may run inside any allocation. */
void leftover_release(struct address_space *space);

#endif
