/* The system calls that make, name and connect sockets. */
#include "ipc/descriptor.h"
#include "net/socket.h"

#include <fcntl.h>
#include <linux/netlink.h>

#define CREATION_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* Gives the protocol that the socket will have, or an error. */
static int choose_protocol(int domain, int type, int protocol)
{
    if (type < 0 || type > SOCK_PACKET)
        return -EINVAL;
    if (domain == AF_UNIX) {
        if (protocol && protocol != PF_UNIX)
            return -EPROTONOSUPPORT;
        return type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET ? 0 : -ESOCKTNOSUPPORT;
    }
    if (domain == AF_NETLINK)
        return type == SOCK_DGRAM && protocol == NETLINK_ROUTE ? 0 : -EPROTONOSUPPORT;
    if (domain != AF_INET && domain != AF_INET6)
        return -EAFNOSUPPORT;
    if (type == SOCK_STREAM)
        return !protocol || protocol == IPPROTO_TCP ? IPPROTO_TCP : -EPROTONOSUPPORT;
    if (type != SOCK_DGRAM)
        return type == SOCK_RAW ? -EPERM : -ESOCKTNOSUPPORT;
    if (protocol == IPPROTO_UDPLITE)
        return protocol;
    return !protocol || protocol == IPPROTO_UDP ? IPPROTO_UDP : -EPROTONOSUPPORT;
}

static int create(int domain, int type_and_flags, int protocol, struct socket **socket)
{
    int type = type_and_flags & ~CREATION_FLAGS;
    if (type == SOCK_RAW && (domain == AF_UNIX || domain == AF_NETLINK))
        type = SOCK_DGRAM;
    protocol = choose_protocol(domain, type, protocol);
    if (protocol < 0)
        return protocol;
    *socket = socket_create(domain, type, protocol);
    if (!*socket)
        return -ENOMEM;
    (*socket)->file->flags |= type_and_flags & O_NONBLOCK;
    return 0;
}

SYSCALL_PARTIAL("There are Unix, TCP and UDP sockets, and as much of routing netlink as lists the "
                "interfaces. A raw socket is refused.",
                socket);

SYSCALL(socket, int domain, int type, int protocol)
{
    struct socket *socket;
    int error = create(domain, type, protocol, &socket);
    return error ? error : descriptor_install(socket->file, type & SOCK_CLOEXEC);
}

SYSCALL(socketpair, int domain, int type, int protocol, int *user_descriptors)
{
    struct socket *first, *second;
    int error = create(domain, type, protocol, &first);
    if (error)
        return error;
    error = domain == AF_UNIX ? create(domain, type, protocol, &second) : -EOPNOTSUPP;
    if (error)
        return socket_put(first, error);
    connection_join(first, second);
    return descriptor_install_pair((struct file *[]){first->file, second->file}, type & SOCK_CLOEXEC,
                                   user_descriptors);
}

SYSCALL_PARTIAL("Any user may take a port below 1024, as in Docker. Of sockets that share a port by "
                "`SO_REUSEPORT`, one gets all the traffic.",
                bind);

SYSCALL(bind, int descriptor, const void *user_address, int size)
{
    struct socket *socket;
    struct address address;
    int result = socket_get(descriptor, &socket);
    if (result)
        return result;
    result = address_from_user(&address, socket->domain, user_address, size);
    if (!result)
        result = binding_claim(socket, &address);
    return socket_put(socket, result > 0 ? -EAFNOSUPPORT : result);
}

SYSCALL(listen, int descriptor, int backlog)
{
    struct socket *socket;
    int error = socket_get(descriptor, &socket);
    return error ? error : socket_put(socket, connection_listen(socket, backlog));
}

SYSCALL_PARTIAL("Only loopback can be reached, and over TCP what the allowlist permits.", connect);

SYSCALL(connect, int descriptor, const void *user_address, int size)
{
    struct socket *socket;
    struct address address;
    int result = socket_get(descriptor, &socket);
    if (result)
        return result;
    result = address_from_user(&address, socket->domain, user_address, size);
    if (result >= 0 && socket->type == SOCK_DGRAM)
        result = datagram_connect(socket, result ? NULL : &address);
    else if (result >= 0)
        result = result ? -EAFNOSUPPORT : connection_connect(socket, &address);
    return socket_put(socket, result);
}

/* A connection stays queued if the caller has no free descriptor. */
static int accept_first(struct socket *listener, void *user_address, socklen_t *user_size, int flags)
{
    struct socket *first;
    int result = connection_await_caller(listener, &first);
    if (!result && user_address)
        result = address_to_user(&first->remote, first->domain, user_address, user_size);
    if (!result)
        result = descriptor_install(file_hold(first->file), flags & SOCK_CLOEXEC);
    if (result < 0)
        return result;
    first->file->flags |= flags & O_NONBLOCK;
    connection_dequeue(listener, first);
    return socket_put(first, result);
}

SYSCALL(accept4, int descriptor, void *user_address, socklen_t *user_size, int flags)
{
    struct socket *socket;
    int error = flags & ~CREATION_FLAGS ? -EINVAL : socket_get(descriptor, &socket);
    return error ? error : socket_put(socket, accept_first(socket, user_address, user_size, flags));
}

SYSCALL(accept, int descriptor, void *user_address, socklen_t *user_size)
{
    return sys_accept4(descriptor, user_address, user_size, 0);
}

SYSCALL(shutdown, int descriptor, unsigned how)
{
    struct socket *socket;
    int error = socket_get(descriptor, &socket);
    if (error)
        return error;
    error = how > SHUT_RDWR ? -EINVAL : connection_shutdown(socket, how != SHUT_WR, how != SHUT_RD);
    return socket_put(socket, error);
}

SYSCALL(getsockname, int descriptor, void *user_address, socklen_t *user_size)
{
    struct socket *socket;
    int error = socket_get(descriptor, &socket);
    if (error)
        return error;
    bool has_remote = socket->state == SOCKET_CONNECTING || socket->state == SOCKET_CONNECTED;
    struct address address = has_remote ? binding_source(socket, &socket->remote) : socket->local;
    return socket_put(socket, address_to_user(&address, socket->domain, user_address, user_size));
}

SYSCALL(getpeername, int descriptor, void *user_address, socklen_t *user_size)
{
    struct socket *socket;
    int error = socket_get(descriptor, &socket);
    if (error)
        return error;
    if (socket->state != SOCKET_CONNECTED || connection_is_over(socket))
        return socket_put(socket, -ENOTCONN);
    return socket_put(socket, address_to_user(&socket->remote, socket->domain, user_address, user_size));
}
