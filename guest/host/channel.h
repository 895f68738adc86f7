/* Byte streams between the guest and the host, carried as frames of abi/protocol.h. */
#ifndef GUEST_HOST_CHANNEL_H
#define GUEST_HOST_CHANNEL_H

#include "abi/protocol.h"
#include "lib/buffer.h"
#include "task/wait.h"

struct channel {
    struct list link;
    uint32_t id;
    struct buffer input;
    uint32_t consumed;    /* since the last CREDIT */
    uint32_t send_window; /* connections only */
    bool input_ended;     /* by END or CLOSE */
    bool closed;          /* by CLOSE, or because the VM was restored */
    bool left_in_order;   /* an inbound connection had END before CLOSE, which is no reset */
    bool connected;       /* CONNECTED has come, with connect_error */
    int connect_error;
    struct wait_queue own_queue;
    struct wait_queue *changed; /* woken when any of these changes; the owner may point it elsewhere */
};

struct channel *channel_create(uint32_t id);   /* or NULL */
void channel_destroy(struct channel *channel); /* never blocks; a connection's CLOSE is sent soon */

/* Sends CONNECT; NULL without memory. May block. */
struct channel *channel_connect(const struct protocol_connect *request);

/* Like read and write on a pipe. Writing to a closed connection gives -EPIPE and raises no signal. */
long channel_read(struct channel *channel, void *buffer, size_t size, bool nonblocking);
long channel_write(struct channel *channel, const void *buffer, size_t size, bool nonblocking);
void channel_end(struct channel *channel); /* may block */
unsigned channel_poll(const struct channel *channel);
bool channel_is_awaited(const struct channel *channel); /* it is empty, and a task is reading or polling it */

/* For the agent. */
void channel_receive(const struct protocol_frame *frame, const void *payload);
void channel_send_closes(void);
void channel_close_connections(void);

#endif
