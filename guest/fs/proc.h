/* What the files that generate /proc share. */
#ifndef GUEST_FS_PROC_H
#define GUEST_FS_PROC_H

#include "fs/generator.h"

#define NS_PER_TICK (NS_PER_SECOND / 100)
#define READ_ONLY (S_IFREG | 0444)
#define DIRECTORY (S_IFDIR | 0555)

extern const struct generator proc_network_members[];

void proc_print_limits(struct text *text, const struct inode *inode);

#endif
