/*
 * The jail confines a guest that takes over a process which serves it: its monitor, or its proxy. It is
 * entered in two steps, and neither can be undone.
 */
#ifndef JAIL_JAIL_H
#define JAIL_JAIL_H

#include <stdbool.h>

/* Gives up root, all capabilities and the file system, and every descriptor but those from 3 to `last_fd`. */
void jail_enter(int last_fd, bool namespaces);

/* Installs the allowlist of the program's jail_rules.c. Any other system call then kills the process. */
void jail_seal(void);

/* The program defines this. It tells its parent why a step has failed, and exits. */
_Noreturn void jail_fault(const char *message);

#endif
