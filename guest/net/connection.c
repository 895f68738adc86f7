/*
 * Making and ending connections. One is complete as soon as its listener has room for it, before any accept.
 * Unix and TCP connections end differently, and programs rely on the differences, so both follow Linux.
 */
#include "host/agent.h"
#include "host/channel.h"
#include "net/socket.h"

#include <fcntl.h>

#define BACKLOG_MAX 4096u

void connection_join(struct socket *a, struct socket *b)
{
    a->state = b->state = SOCKET_CONNECTED;
    a->peer = b;
    b->peer = a;
    if (a->domain == AF_UNIX) {
        a->peer_credentials = b->credentials;
        b->peer_credentials = a->credentials;
    }
}

void connection_fail(struct socket *socket, int error)
{
    list_remove(&socket->queue_link);
    socket->state = SOCKET_UNCONNECTED;
    socket->error = error;
    socket->read_shut = socket->write_shut = error && socket->domain != AF_UNIX;
    wait_wake(&socket->changed);
}

void connection_enqueue(struct socket *listener, struct socket *accepted)
{
    accepted->settings = listener->settings;
    accepted->credentials = listener->credentials;
    list_append(&listener->accepted, &accepted->queue_link);
    listener->accepted_count++;
    wait_wake(&listener->changed);
}

static void admit(struct socket *listener, struct socket *caller)
{
    struct socket *accepted = socket_create(listener->domain, listener->type, listener->protocol);
    if (!accepted) {
        connection_fail(caller, ENOMEM);
        return;
    }
    if (listener->domain == AF_UNIX)
        caller->remote = listener->local;
    accepted->local = caller->remote;
    accepted->remote = binding_source(caller, &caller->remote);
    connection_enqueue(listener, accepted);
    connection_join(caller, accepted);
    list_remove(&caller->queue_link);
    wait_wake(&caller->changed);
}

static void admit_callers(struct socket *listener)
{
    while (listener->accepted_count <= listener->backlog && !list_empty(&listener->callers))
        admit(listener, list_first(&listener->callers, struct socket, queue_link));
}

int connection_listen(struct socket *socket, int backlog)
{
    if (socket->type == SOCK_DGRAM)
        return -EOPNOTSUPP;
    if (socket->state != SOCKET_UNCONNECTED && socket->state != SOCKET_LISTENING)
        return -EINVAL;
    if (socket->domain == AF_UNIX && !socket->bound)
        return -EINVAL;
    if (socket->domain != AF_UNIX && (binding_ensure(socket) || binding_conflicts(socket, &socket->local)))
        return -EADDRINUSE;
    socket->state = SOCKET_LISTENING;
    socket->backlog = MIN((unsigned)backlog, BACKLOG_MAX);
    socket->credentials = socket_caller_credentials();
    admit_callers(socket);
    return 0;
}

int connection_await_caller(struct socket *listener, struct socket **first)
{
    if (listener->type == SOCK_DGRAM)
        return -EOPNOTSUPP;
    uint64_t deadline_ns = socket_deadline(listener->settings.receive_timeout_ns);
    while (!(*first = list_first(&listener->accepted, struct socket, queue_link))) {
        int error = listener->state == SOCKET_LISTENING ? socket_wait(listener, 0, deadline_ns) : -EINVAL;
        if (error)
            return error;
    }
    return 0;
}

void connection_dequeue(struct socket *listener, struct socket *first)
{
    list_remove(&first->queue_link);
    listener->accepted_count--;
    admit_callers(listener);
}

static void call(struct socket *socket, struct socket *listener)
{
    socket->state = SOCKET_CONNECTING;
    list_append(&listener->callers, &socket->queue_link);
    admit_callers(listener);
}

static int await_outcome(struct socket *socket)
{
    uint64_t deadline_ns = socket_deadline(socket->settings.send_timeout_ns);
    while (socket->state == SOCKET_CONNECTING) {
        int error = socket_wait(socket, 0, deadline_ns);
        if (error && socket->state == SOCKET_CONNECTING)
            return error;
    }
    socket->connect_unreported = false;
    if (socket->state == SOCKET_CONNECTED)
        return 0;
    socket->read_shut = socket->write_shut = false;
    return socket->error ? socket_take_error(socket) : -ECONNABORTED;
}

static int connect_unix(struct socket *socket, const struct address *destination)
{
    if (socket->state == SOCKET_CONNECTING)
        return -EALREADY;
    struct socket *listener;
    int error = binding_find(socket, destination, &listener);
    if (error || listener->state != SOCKET_LISTENING)
        return error ? error : -ECONNREFUSED;
    socket->credentials = socket_caller_credentials();
    call(socket, listener);
    error = await_outcome(socket);
    if (socket->state == SOCKET_CONNECTING)
        connection_fail(socket, 0);
    return error;
}

/*
 * If nothing in the guest listens at the destination, the host is asked. That goes for loopback too, since
 * the host may allow one of its own loopback ports.
 */
static int start_tcp(struct socket *socket, struct address *destination)
{
    int error = binding_route(socket, destination);
    if (error || binding_ensure(socket))
        return error ? error : -EADDRNOTAVAIL;
    socket->remote = *destination;
    socket->connect_unreported = true;

    struct socket *listener;
    if (!binding_find(socket, destination, &listener))
        call(socket, listener);
    else if (agent_flags & PROTOCOL_NETWORK)
        return remote_connect(socket);
    else
        connection_fail(socket, ECONNREFUSED);
    return 0;
}

static int connect_tcp(struct socket *socket, struct address *destination)
{
    bool repeated = socket->connect_unreported;
    int error = repeated ? 0 : start_tcp(socket, destination);
    if (error)
        return error;
    if (!repeated && socket->file->flags & O_NONBLOCK)
        return -EINPROGRESS;
    error = await_outcome(socket);
    return error != -EAGAIN ? error : repeated ? -EALREADY : -EINPROGRESS;
}

int connection_connect(struct socket *socket, struct address *destination)
{
    if (socket->state == SOCKET_LISTENING)
        return socket->domain == AF_UNIX ? -EINVAL : -EISCONN;
    if (socket->state == SOCKET_CONNECTED && !socket->connect_unreported)
        return -EISCONN;
    return socket->domain == AF_UNIX ? connect_unix(socket, destination) : connect_tcp(socket, destination);
}

void connection_reset(struct socket *socket)
{
    if (!connection_is_over(socket))
        socket->error = socket->peer_finished ? EPIPE : ECONNRESET;
    socket->reset = socket->read_shut = socket->write_shut = true;
}

bool connection_is_over(const struct socket *socket)
{
    return socket->reset || (socket->peer_finished && socket->write_shut);
}

static void stop_listening(struct socket *listener)
{
    listener->state = SOCKET_UNCONNECTED;
    listener->accepted_count = 0;
    list_for_each_safe (caller, &listener->callers, struct socket, queue_link)
        connection_fail(caller, ECONNREFUSED);
    list_for_each_safe (accepted, &listener->accepted, struct socket, queue_link)
        file_release(accepted->file);
}

static void tell_peer(struct socket *socket, bool reading, bool writing)
{
    struct socket *peer = socket->peer;
    if (!peer || socket->type == SOCK_DGRAM)
        return;
    peer->read_shut |= writing;
    if (socket->domain == AF_UNIX)
        peer->write_shut |= reading;
    else if (!peer->reset)
        peer->peer_finished |= writing;
    wait_wake(&peer->changed);
}

int connection_shutdown(struct socket *socket, bool reading, bool writing)
{
    if (socket->state == SOCKET_LISTENING) {
        if (reading)
            stop_listening(socket);
        wait_wake(&socket->changed);
        return 0;
    }
    bool connected = socket->state == SOCKET_CONNECTED && !connection_is_over(socket);
    if (socket->protocol == IPPROTO_TCP && !connected)
        return -ENOTCONN;

    bool ends_channel = socket->protocol == IPPROTO_TCP && socket->channel && writing && !socket->write_shut;
    socket->read_shut |= reading;
    socket->write_shut |= writing;
    tell_peer(socket, reading, writing);
    wait_wake(&socket->changed);
    if (ends_channel)
        channel_end(socket->channel);
    return connected || socket->domain == AF_UNIX ? 0 : -ENOTCONN;
}

void connection_close(struct socket *socket)
{
    bool abandoned = socket->bytes.size || !list_empty(&socket->messages) || list_linked(&socket->queue_link);
    list_remove(&socket->queue_link);
    if (socket->state == SOCKET_LISTENING)
        stop_listening(socket);
    struct socket *peer = socket->peer;
    if (!peer)
        return;

    peer->peer = NULL;
    const struct linger *linger = &socket->settings.linger;
    if (socket->domain == AF_UNIX && abandoned)
        peer->error = ECONNRESET;
    if (socket->domain != AF_UNIX && (abandoned || (linger->l_onoff && !linger->l_linger)))
        connection_reset(peer);
    tell_peer(socket, true, true);
}
