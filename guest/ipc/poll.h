/* What poll, select and epoll share. */
#ifndef GUEST_IPC_POLL_H
#define GUEST_IPC_POLL_H

#include "fs/file.h"

#include <poll.h>

#define POLL_READABLE (POLLIN | POLLRDNORM)
#define POLL_WRITABLE (POLLOUT | POLLWRNORM)

static inline unsigned poll_file(struct file *file)
{
    return file->operations->poll ? file->operations->poll(file) : POLL_READABLE | POLL_WRITABLE;
}

/* A negative timeout is for ever. */
static inline uint64_t poll_deadline_after(int timeout_ms)
{
    return timeout_ms < 0 ? NO_DEADLINE : timeout_ms ? clock_monotonic_ns() + timeout_ms * 1000000UL : 0;
}

#endif
