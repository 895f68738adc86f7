/* What the files that generate /proc and /sys share. */
#ifndef GUEST_FS_PROC_H
#define GUEST_FS_PROC_H

#include "fs/generator.h"

#include <sys/utsname.h>

#define NS_PER_TICK (NS_PER_SECOND / 100)
#define READ_ONLY (S_IFREG | 0444)
#define WRITABLE (S_IFREG | 0644)
#define DIRECTORY (S_IFDIR | 0555)

/* clang-format off */
#define MEMBERS(...) .members = (const struct generator[]){__VA_ARGS__, {0}}
/* clang-format on */

extern const struct generator proc_network_members[], proc_settings_members[];

void proc_print_limits(struct text *text, const struct inode *inode);
void proc_print_mounts(struct text *text, const struct inode *inode);
void proc_print_mount_facts(struct text *text, const struct inode *inode); /* mountinfo */

/* The CPU time of all processes, and of the children that they have waited for. */
uint64_t proc_busy_ns(void);

long sys_uname(struct utsname *names);

#endif
