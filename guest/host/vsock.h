/* The virtio-vsock driver, which holds one stream connection to the host. */
#ifndef GUEST_HOST_VSOCK_H
#define GUEST_HOST_VSOCK_H

#include "task/wait.h"

#define VSOCK_SEND_MAX (65536 + 64)

void vsock_start(void);

/* Takes in what the device has delivered, and wakes whoever waits for it. Never blocks. */
void vsock_poll(void);

/* Bytes that have arrived. Peeking and taking need that many to be there. */
size_t vsock_available(void);
void vsock_peek(void *buffer, size_t size);
void vsock_take(void *buffer, size_t size);

/* Waits for room, then sends both parts with nothing between them. `body` may be the user's: 0 or -EFAULT. */
int vsock_send(const void *head, size_t head_size, const void *body, size_t body_size);
bool vsock_awaits_room(void); /* some task is waiting to send */

/* Has the host look at the queues now, where it would otherwise wait for the next exit or tick. */
void vsock_flush(void);

#endif
