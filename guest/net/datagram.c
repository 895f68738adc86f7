/*
 * Datagrams and sequenced packets. On a Unix socket the sender waits for room in the receiver, whereas UDP
 * drops what does not fit.
 */
#include "net/socket.h"

#define MESSAGE_OVERHEAD 512
#define UDP_4_SIZE_MAX 65507
#define UDP_6_SIZE_MAX 65527

static bool is_full(const struct socket *receiver)
{
    return receiver->messages_cost >= (size_t)receiver->settings.options[OPTION_RECEIVE_SIZE];
}

bool datagram_writable(const struct socket *socket)
{
    return !socket->peer || !is_full(socket->peer);
}

/* A receiver does not know who is waiting to send to it, so this wakes every socket that could be. */
static void wake_senders(const struct socket *receiver)
{
    list_for_each (socket, &socket_list, struct socket, link)
        if (socket->domain == AF_UNIX && socket->type == receiver->type && socket != receiver)
            wait_wake(&socket->changed);
}

void datagram_close(struct socket *socket)
{
    if (socket->domain != AF_UNIX)
        return;
    list_for_each (other, &socket_list, struct socket, link)
        if (other->peer == socket)
            other->peer = NULL;
    if (is_full(socket))
        wake_senders(socket);
}

static bool refuses(const struct socket *receiver, const struct socket *sender)
{
    return receiver->peer && receiver->peer != sender;
}

int datagram_connect(struct socket *socket, struct address *destination)
{
    struct socket *peer = NULL;
    int error = 0;
    if (destination && socket->domain == AF_UNIX)
        error = binding_find(socket, destination, &peer);
    else if (destination && !(error = binding_route(socket, destination)))
        error = binding_ensure(socket);
    if (error || (peer && refuses(peer, socket)))
        return error ? error : -EPERM;

    socket->state = destination ? SOCKET_CONNECTED : SOCKET_UNCONNECTED;
    socket->peer = peer;
    if (destination)
        socket->remote = peer ? peer->local : *destination;
    return 0;
}

void datagram_deliver(struct socket *receiver, struct message *message)
{
    receiver->messages_cost += message->size + MESSAGE_OVERHEAD;
    list_append(&receiver->messages, &message->link);
    wait_wake(&receiver->changed);
}

static int find_unix_receiver(struct socket *socket, const struct transfer *transfer,
                              struct socket **receiver)
{
    *receiver = socket->peer;
    if (socket->write_shut)
        return -EPIPE;
    if (transfer->has_address && socket->type == SOCK_DGRAM) {
        int error = binding_find(socket, &transfer->address, receiver);
        if (error)
            return error;
    } else if (socket->state != SOCKET_CONNECTED) {
        return -ENOTCONN;
    } else if (!*receiver) {
        socket->state = SOCKET_UNCONNECTED;
        return -ECONNREFUSED;
    }
    return refuses(*receiver, socket) ? -EPERM : (*receiver)->read_shut ? -EPIPE : 0;
}

static int send_unix(struct socket *socket, struct transfer *transfer)
{
    if (transfer->left > (size_t)socket->settings.options[OPTION_SEND_SIZE])
        return -EMSGSIZE;
    struct socket *receiver;
    int error;
    while (!(error = find_unix_receiver(socket, transfer, &receiver)) && is_full(receiver))
        if ((error = socket_wait(socket, transfer->flags, transfer->deadline_ns)))
            break;
    struct message *message = error ? NULL : message_from_transfer(transfer, &error);
    if (!message)
        return error;
    message->sender = socket->local;
    message_take_ancillary(message, transfer);
    datagram_deliver(receiver, message);
    return 0;
}

static int send_udp(struct socket *socket, struct transfer *transfer)
{
    if (!transfer->has_address && socket->state != SOCKET_CONNECTED)
        return -EDESTADDRREQ;
    struct address destination = transfer->has_address ? transfer->address : socket->remote;
    int error = !destination.port    ? -EINVAL
                : socket->write_shut ? -EPIPE
                                     : binding_route(socket, &destination);
    if (!error && transfer->left > (ip_is_version_4(destination.ip) ? UDP_4_SIZE_MAX : UDP_6_SIZE_MAX))
        error = -EMSGSIZE;
    if (!error)
        error = binding_ensure(socket);
    struct message *message = error ? NULL : message_from_transfer(transfer, &error);
    if (!message)
        return error;
    if (resolver_is_at(&destination))
        return resolver_ask(socket, message);

    message->sender = binding_source(socket, &destination);
    message_take_ancillary(message, transfer);
    message->ancillary.destination = destination.ip;
    struct socket *receiver;
    if (binding_find(socket, &destination, &receiver) && socket->state == SOCKET_CONNECTED) {
        socket->error = ECONNREFUSED;
        wait_wake(&socket->changed);
    }
    if (receiver && !is_full(receiver))
        datagram_deliver(receiver, message);
    else
        message_destroy(message);
    return 0;
}

long datagram_send(struct socket *socket, struct transfer *transfer)
{
    if (socket->error)
        return socket_take_error(socket);
    long size = transfer->left;
    int error = socket->domain == AF_UNIX      ? send_unix(socket, transfer)
                : socket->domain == AF_NETLINK ? netlink_ask(socket, transfer)
                                               : send_udp(socket, transfer);
    return error ? error : size;
}

static void discard(struct socket *socket, struct message *message)
{
    bool was_full = is_full(socket);
    socket->messages_cost -= message->size + MESSAGE_OVERHEAD;
    message_destroy(message);
    if (was_full && !is_full(socket) && socket->domain == AF_UNIX)
        wake_senders(socket);
}

long datagram_receive(struct socket *socket, struct transfer *transfer)
{
    if (socket->type == SOCK_SEQPACKET && socket->state != SOCKET_CONNECTED)
        return -ENOTCONN;
    struct message *message;
    for (;;) {
        resolver_collect(socket);
        if (socket->error)
            return socket_take_error(socket);
        message = list_first(&socket->messages, struct message, link);
        if (message)
            break;
        if (socket->read_shut)
            return 0;
        int error = socket_wait(socket, transfer->flags, transfer->deadline_ns);
        if (error)
            return error;
    }

    if (message->size > transfer->left)
        transfer->result_flags |= MSG_TRUNC;
    long size = transfer->flags & MSG_TRUNC ? message->size : MIN(message->size, transfer->left);
    int error = message_to_transfer(message, transfer);
    transfer->address = message->sender;
    transfer->has_address = socket->domain != AF_UNIX || message->sender.name_size;
    message_give_ancillary(message, transfer);
    if (!(transfer->flags & MSG_PEEK))
        discard(socket, message);
    return error ? error : size;
}
