/* TCP connections that the host makes for the guest. The host decides which are allowed. */
#include "host/channel.h"
#include "net/socket.h"

int remote_connect(struct socket *socket)
{
    struct protocol_connect request = {.kind = PROTOCOL_CONNECT_TCP, .port = socket->remote.port};
    memcpy(request.address, socket->remote.ip.bytes, sizeof request.address);
    socket->state = SOCKET_CONNECTING;
    socket->read_shut = socket->write_shut = false;
    socket->channel = channel_connect(&request);
    if (socket->channel)
        socket->channel->changed = &socket->changed;
    else
        connection_fail(socket, ENOBUFS);
    remote_update(socket);
    return 0;
}

/* The channel has woken the socket's queue already, and epoll may be walking its lists: wake nobody here. */
void remote_update(struct socket *socket)
{
    struct channel *channel = socket->channel;
    if (!channel || socket->type != SOCK_STREAM || socket->reset || (!channel->connected && !channel->closed))
        return;
    if (socket->state == SOCKET_CONNECTING && (!channel->connected || channel->connect_error)) {
        socket->state = SOCKET_UNCONNECTED;
        socket->error = channel->connected ? channel->connect_error : ECONNRESET;
        socket->read_shut = socket->write_shut = true;
        socket->channel = NULL;
        channel_destroy(channel);
        return;
    }
    socket->state = SOCKET_CONNECTED;
    socket->read_shut |= channel->input_ended;
    if (channel->closed && !channel->left_in_order)
        connection_reset(socket);
    else
        socket->peer_finished = channel->input_ended;
}

/* Gives the count of bytes, 0 if there is no room, or an error. */
long remote_send(struct socket *socket, struct transfer *transfer)
{
    size_t size;
    const void *from = transfer_span(transfer, &size);
    long count = channel_write(socket->channel, from, size, true);
    transfer_advance(transfer, MAX(count, 0));
    remote_update(socket);
    return count == -EAGAIN ? 0 : count;
}
