/*
 * How much of the memory files may take. They stop short of the limit, so that a guest whose files have
 * filled it can still run the programs that list and delete them.
 */
#ifndef GUEST_FS_ROOM_H
#define GUEST_FS_ROOM_H

#include "lib/kernel.h"

#define ROOM_NAME_BYTES 512 /* about what a name and its inode take */

/* Whether files may grow by this much. It may reclaim, as page_allocate does. */
bool room_for(uint64_t bytes);

/* These record that files have grown or shrunk, and that names have come or gone. */
void room_count(int64_t bytes);
void room_count_names(int count);

uint64_t room_used_bytes(void);
uint64_t room_free_bytes(void);

#endif
