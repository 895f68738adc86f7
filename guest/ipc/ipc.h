/* What the rest of the kernel needs of this folder. `flags` are those of open(2). */
#ifndef GUEST_IPC_IPC_H
#define GUEST_IPC_IPC_H

#include "fs/file.h"

#define TERMINAL_COUNT_MAX 64

struct pipe;
struct process;

/* Opens a FIFO, and may block. `slot` starts as NULL and must last until the file is closed. */
int pipe_open_named(struct pipe **slot, int flags, struct file **file);

bool file_is_pipe(const struct file *file);

/* Returns how many bytes a write can take without blocking, or an interruption. */
long pipe_await_room(struct file *end);

/* Writes the pipe's first bytes to another file, by way of `buffer`. Those that are not written stay. */
long pipe_pass_on(struct file *end, struct file *to, int64_t *offset, void *buffer, size_t size);

/* Opens another end of the same pipe, for /proc/self/fd; -ENXIO if `end` is not a pipe. */
int pipe_reopen(struct file *end, int flags, struct file **file);

/* Serves F_GETPIPE_SZ and F_SETPIPE_SZ; -EBADF if `end` is not a pipe. */
long pipe_control_capacity(struct file *end, int command, unsigned long size);

int terminal_open_master(int flags, struct file **file);                /* /dev/ptmx */
int terminal_open_slave(unsigned index, int flags, struct file **file); /* /dev/pts/N; -ENOENT if none */
int terminal_open_controlling(int flags, struct file **file);           /* /dev/tty; -ENXIO if none */
bool terminal_exists(unsigned index);

/* Takes back what an ending process did to System V semaphores with SEM_UNDO. */
void semaphore_undo_all(const struct process *process);

#endif
