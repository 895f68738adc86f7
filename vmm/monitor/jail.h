/* The second wall: what is left to a guest that takes this process over. Neither step can be undone. */
#ifndef MONITOR_JAIL_H
#define MONITOR_JAIL_H

#include <stdbool.h>

/* Gives up root, all capabilities and the file system, and every descriptor but those from 3 to `last_fd`. */
void jail_enter(int last_fd, bool namespaces);

/* Installs the allowlist of jail_rules.c. Any other system call then kills the process. */
void jail_seal(void);

#endif
