/* A socket as a file, and what its kinds have in common. */
#include "net/socket.h"
#include "host/channel.h"
#include "ipc/poll.h"
#include "task/task.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

struct list socket_list;

int socket_take_error(struct socket *socket)
{
    int error = socket->error;
    socket->error = 0;
    return -error;
}

struct ucred socket_caller_credentials(void)
{
    const struct process *process = current->process;
    return (struct ucred){process->id, current->identity->user.effective, current->identity->group.effective};
}

uint64_t socket_deadline(uint64_t timeout_ns)
{
    return timeout_ns ? clock_monotonic_ns() + timeout_ns : NO_DEADLINE;
}

int socket_wait(struct socket *socket, int flags, uint64_t deadline_ns)
{
    if (flags & MSG_DONTWAIT || socket->file->flags & O_NONBLOCK)
        return -EAGAIN;
    int error = wait_on(&socket->changed, deadline_ns);
    remote_update(socket);
    if (error == -EINTERRUPTED && deadline_ns != NO_DEADLINE)
        return -EINTR;
    return error == -ETIMEDOUT ? -EAGAIN : error;
}

long socket_send(struct socket *socket, struct transfer *transfer)
{
    transfer->deadline_ns = socket_deadline(socket->settings.send_timeout_ns);
    if (socket->type != SOCK_STREAM)
        return transfer->flags & MSG_OOB ? -EOPNOTSUPP : datagram_send(socket, transfer);
    long result = stream_send(socket, transfer);
    if (result == -EPIPE && !(transfer->flags & MSG_NOSIGNAL))
        signal_task(current, SIGPIPE);
    return result;
}

long socket_receive(struct socket *socket, struct transfer *transfer)
{
    if (transfer->flags & MSG_ERRQUEUE)
        return -EAGAIN;
    if (transfer->flags & MSG_OOB)
        return socket->type == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
    transfer->deadline_ns = socket_deadline(socket->settings.receive_timeout_ns);
    return socket->type == SOCK_STREAM ? stream_receive(socket, transfer)
                                       : datagram_receive(socket, transfer);
}

static struct socket *socket_of(struct file *file)
{
    remote_update(file->object);
    return file->object;
}

static long socket_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct transfer transfer = {.vector = &(struct iovec){buffer, size}, .left = size};
    long result = size ? socket_receive(socket_of(file), &transfer) : 0;
    rights_destroy(transfer.ancillary.rights);
    return result;
}

static long socket_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct socket *socket = socket_of(file);
    struct transfer transfer = {.vector = &(struct iovec){(void *)buffer, size}, .left = size};
    ancillary_from_user(socket, &transfer.ancillary, NULL, 0);
    return socket_send(socket, &transfer);
}

static int readable_size(const struct socket *socket)
{
    if (socket->type == SOCK_STREAM)
        return socket->channel ? socket->channel->input.size : socket->bytes.size;
    const struct message *first = list_first(&socket->messages, struct message, link);
    return first ? first->size : 0;
}

static long socket_control(struct file *file, unsigned request, void *argument)
{
    struct socket *socket = socket_of(file);
    if (request != FIONREAD && request != SIOCOUTQ && request != SIOCATMARK)
        return interface_control(request, argument);
    if (socket->state == SOCKET_LISTENING)
        return -EINVAL;
    if (socket->type != SOCK_STREAM)
        resolver_collect(socket); /* glibc's resolver sizes its buffer by this */
    int value = request == FIONREAD ? readable_size(socket) : 0;
    return user_copy(argument, &value, sizeof value);
}

static unsigned socket_poll(struct file *file)
{
    const struct socket *socket = socket_of(file);
    if (socket->state == SOCKET_LISTENING)
        return socket->accepted_count ? POLL_READABLE : 0;
    if (socket->state == SOCKET_CONNECTING)
        return 0;

    bool stream = socket->type == SOCK_STREAM;
    unsigned events = socket->error ? POLLERR : 0;
    if (socket->read_shut)
        events |= POLL_READABLE | POLLRDHUP | (socket->write_shut ? POLLHUP : 0);
    if (socket->state == SOCKET_UNCONNECTED && socket->type != SOCK_DGRAM)
        events |= POLLHUP;
    if (stream ? readable_size(socket) : !list_empty(&socket->messages) || resolver_has_answer(socket))
        events |= POLL_READABLE;
    if (socket->write_shut || (stream ? stream_writable(socket) : datagram_writable(socket)))
        events |= POLL_WRITABLE;
    return events;
}

/* Messages go last: the descriptors in them may be other sockets, which must no longer find this one. */
static void socket_close(struct file *file)
{
    struct socket *socket = file->object;
    list_remove(&socket->link);
    list_remove(&socket->port_link);
    if (socket->type == SOCK_DGRAM)
        datagram_close(socket);
    else
        connection_close(socket);
    if (socket->channel)
        channel_destroy(socket->channel);
    if (socket->inode)
        inode_release(socket->inode);
    buffer_clear(&socket->bytes);
    list_for_each_safe (message, &socket->messages, struct message, link)
        message_destroy(message);
    heap_free(socket);
}

static const struct file_operations socket_operations = {
    .name = "socket",
    .type = S_IFSOCK,
    .read = socket_read,
    .write = socket_write,
    .control = socket_control,
    .poll = socket_poll,
    .close = socket_close,
};

struct socket *socket_create(int domain, int type, int protocol)
{
    struct socket *socket = heap_allocate(sizeof *socket);
    if (!socket)
        return NULL;
    socket->file = file_create(&socket_operations, socket, O_RDWR);
    if (!socket->file) {
        heap_free(socket);
        return NULL;
    }
    socket->file->changed = &socket->changed;
    socket->domain = domain;
    socket->type = type;
    socket->protocol = protocol;
    socket->credentials = socket_caller_credentials();
    socket->peer_credentials = (struct ucred){0, -1, -1};
    if (domain == AF_INET)
        socket->local.ip = IPV4(0, 0, 0, 0);
    options_start(socket);
    list_append(&socket_list, &socket->link);
    return socket;
}

int socket_get(int descriptor, struct socket **socket)
{
    struct file *file = descriptor_get(descriptor);
    if (!file)
        return -EBADF;
    if (file->operations != &socket_operations) {
        file_release(file);
        return -ENOTSOCK;
    }
    *socket = socket_of(file);
    return 0;
}

long socket_put(struct socket *socket, long result)
{
    file_release(socket->file);
    return result;
}
