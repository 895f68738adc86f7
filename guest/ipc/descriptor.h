/* Handing new files to the current process. These take over the caller's references, even when they fail. */
#ifndef GUEST_IPC_DESCRIPTOR_H
#define GUEST_IPC_DESCRIPTOR_H

#include "fs/file.h"

long sys_close(int descriptor);

/* Installs both files and tells the user their descriptors, or installs neither. */
int descriptor_install_pair(struct file *files[2], bool close_on_exec, int *user_descriptors);

/* Wraps a heap object in a file, open for reading and writing. `flags` may hold O_NONBLOCK and O_CLOEXEC. */
int descriptor_install_object(const struct file_operations *operations, void *object,
                              struct wait_queue *changed, int flags);

#endif
