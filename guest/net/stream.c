/* Sending and receiving on stream sockets. */
#include "host/channel.h"
#include "net/socket.h"

#include <poll.h>

/* How many of the socket's bytes may wait in its peer. */
static size_t capacity(const struct socket *socket)
{
    size_t size = socket->settings.options[OPTION_SEND_SIZE];
    return socket->domain == AF_UNIX ? size : size + socket->peer->settings.options[OPTION_RECEIVE_SIZE];
}

bool stream_writable(const struct socket *socket)
{
    if (socket->channel)
        return socket->channel->closed || channel_poll(socket->channel) & POLLOUT;
    return !socket->peer || socket->peer->bytes.size <= capacity(socket) / 2;
}

/* Gives the count of bytes, 0 if there is no room, or an error. */
static long send_to_peer(struct socket *socket, struct transfer *transfer)
{
    struct socket *peer = socket->peer;
    if (peer->bytes.size >= capacity(socket))
        return 0;
    struct message *mark = NULL;
    if (transfer->ancillary.rights && !(mark = heap_allocate(sizeof *mark)))
        return -ENOMEM;

    size_t size;
    const void *from = transfer_span(transfer, &size);
    long count = buffer_append(&peer->bytes, from, MIN(size, capacity(socket) - peer->bytes.size));
    if (count < 0) {
        heap_free(mark);
        return count;
    }
    transfer_advance(transfer, count);
    if (mark) {
        mark->position = peer->bytes_taken + peer->bytes.size - count;
        mark->size = count + transfer->left;
        message_take_ancillary(mark, transfer);
        list_append(&peer->messages, &mark->link);
    }
    wait_wake(&peer->changed);
    return count;
}

/* TCP learns that the other end is closed only by writing to it, and that write seems to succeed. */
static long send_to_nobody(struct socket *socket, struct transfer *transfer)
{
    size_t size;
    transfer_span(transfer, &size);
    transfer_advance(transfer, size);
    connection_reset(socket);
    wait_wake(&socket->changed);
    return size;
}

static int check_sending(struct socket *socket)
{
    if (socket->domain != AF_UNIX && socket->error)
        return socket_take_error(socket);
    if (socket->state == SOCKET_UNCONNECTED || socket->state == SOCKET_LISTENING)
        return socket->domain == AF_UNIX ? -ENOTCONN : -EPIPE;
    return socket->write_shut ? -EPIPE : 0;
}

long stream_send(struct socket *socket, struct transfer *transfer)
{
    if (transfer->has_address && socket->domain == AF_UNIX)
        return socket->state == SOCKET_CONNECTED ? -EISCONN : -EOPNOTSUPP;
    size_t total = transfer->left;
    long result = check_sending(socket);
    while (transfer->left && result >= 0) {
        if (socket->state == SOCKET_CONNECTING)
            result = 0;
        else if (socket->channel && !socket->channel->left_in_order)
            result = remote_send(socket, transfer);
        else
            result = socket->peer ? send_to_peer(socket, transfer) : send_to_nobody(socket, transfer);
        if (!result)
            result = socket_wait(socket, transfer->flags, transfer->deadline_ns);
        if (result >= 0 && transfer->left < total && socket->write_shut)
            break;
        if (result >= 0)
            result = check_sending(socket);
    }
    return transfer->left < total ? (long)(total - transfer->left) : result;
}

static struct buffer *input_of(struct socket *socket)
{
    return socket->channel ? &socket->channel->input : &socket->bytes;
}

static long take_bytes(struct socket *socket, void *to, size_t size)
{
    if (socket->channel)
        return channel_read(socket->channel, to, size, true);
    bool peer_was_held_up = socket->peer && !stream_writable(socket->peer);
    long count = buffer_take(&socket->bytes, to, size);
    socket->bytes_taken += MAX(count, 0);
    if (peer_was_held_up && stream_writable(socket->peer))
        wait_wake(&socket->peer->changed);
    return count;
}

/*
 * Takes some of the bytes that follow the first `skipped`. If descriptors came with some bytes, the read
 * stops after those bytes.
 */
static long receive_some(struct socket *socket, struct transfer *transfer, size_t skipped, uint64_t *stop)
{
    size_t size;
    void *to = transfer_span(transfer, &size);
    uint64_t position = socket->bytes_taken + skipped;
    struct message *mark = *stop == UINT64_MAX ? list_first(&socket->messages, struct message, link) : NULL;
    if (mark && mark->position > position)
        size = MIN(size, mark->position - position);
    else if (mark)
        *stop = mark->position + mark->size;
    const struct message *next = mark ? list_after(&socket->messages, mark, struct message, link) : NULL;
    if (next && *stop != UINT64_MAX)
        *stop = MIN(*stop, next->position);
    size = MIN(size, *stop - position);

    bool peeking = transfer->flags & MSG_PEEK;
    long count = peeking ? buffer_peek(input_of(socket), skipped, to, size) : take_bytes(socket, to, size);
    if (count < 0)
        return count;
    transfer_advance(transfer, count);
    if (mark && mark->position <= position) {
        message_give_ancillary(mark, transfer);
        if (!peeking)
            message_destroy(mark);
    }
    return count;
}

/* Called when there is nothing to read. Returns 0 after a wait, 1 if the read should end, or an error. */
static int await_bytes(struct socket *socket, const struct transfer *transfer, bool has_some)
{
    if (has_some && (!(transfer->flags & MSG_WAITALL) || transfer->ancillary.rights || socket->error))
        return 1;
    if (socket->error && !socket->peer_finished)
        return socket_take_error(socket);
    if (socket->read_shut)
        return 1;
    if (socket->state == SOCKET_UNCONNECTED || socket->state == SOCKET_LISTENING)
        return socket->domain == AF_UNIX ? -EINVAL : -ENOTCONN;
    return socket_wait(socket, transfer->flags, transfer->deadline_ns);
}

long stream_receive(struct socket *socket, struct transfer *transfer)
{
    size_t done = 0;
    uint64_t stop = UINT64_MAX;
    long result = 0;
    transfer->ancillary.credentials = socket->peer_credentials;
    while (result >= 0) {
        size_t skipped = transfer->flags & MSG_PEEK ? done : 0;
        if (input_of(socket)->size > skipped) {
            if (!transfer->left || socket->bytes_taken + skipped >= stop)
                break;
            result = receive_some(socket, transfer, skipped, &stop);
            done += MAX(result, 0);
        } else if ((done && !transfer->left) || (result = await_bytes(socket, transfer, done)) > 0) {
            break;
        }
    }
    transfer->has_ancillary = done;
    transfer->has_address = done && socket->domain == AF_UNIX && socket->remote.name_size;
    if (transfer->has_address)
        transfer->address = socket->remote;
    return done ? (long)done : MIN(result, 0);
}
