/*
 * The jail confines a guest that breaks out of its VM and takes this process over. It is entered in two
 * steps, and neither can be undone.
 */
#ifndef MONITOR_JAIL_H
#define MONITOR_JAIL_H

#include <stdbool.h>

/* Gives up root, all capabilities and the file system, and every descriptor but those from 3 to `last_fd`. */
void jail_enter(int last_fd, bool namespaces);

/* Installs the allowlist of jail_rules.c. Any other system call then kills the process. */
void jail_seal(void);

#endif
