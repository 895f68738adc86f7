/*
 * A leftover is a leaf at an address that no region covers: a read-only page of the image, in tables that an
 * earlier process used (spare.h). It is there because the same page will probably be mapped at that address
 * soon, and KVM's shadow of it is dear to make again. Leftovers last only while a space is being forked or
 * loaded, so no program's own code meets one.
 */
#ifndef GUEST_MEMORY_LEFTOVER_H
#define GUEST_MEMORY_LEFTOVER_H

#include "memory/space.h"

/*
 * Prepares the addresses of a region that is about to be added, while the regions that it replaces are still
 * there. The leaves that suit it stay, and the others are emptied. 0 or -ENOMEM.
 */
int leftover_adopt(struct address_space *space, const struct region *region);

/* Empties the leftovers that no region has adopted. If the space is active, the caller must flush it. */
void leftover_release(struct address_space *space);

#endif
