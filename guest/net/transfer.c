/* The system calls that send and receive. */
#include "net/socket.h"

#define VECTORS_MAX 1024
#define TRANSFER_SIZE_MAX ((size_t)INT32_MAX)

/* The caller frees `*vectors`, even on failure. */
static int read_vectors(struct transfer *transfer, const struct msghdr *header, struct iovec **vectors)
{
    if (header->msg_iovlen > VECTORS_MAX)
        return -EMSGSIZE;
    struct iovec *parts = heap_allocate((header->msg_iovlen + 1) * sizeof *parts);
    transfer->vector = *vectors = parts;
    if (!parts)
        return -ENOMEM;
    if (user_copy(parts, header->msg_iov, header->msg_iovlen * sizeof *parts))
        return -EFAULT;
    for (size_t i = 0; i < header->msg_iovlen; i++) {
        if ((long)parts[i].iov_len < 0)
            return -EINVAL;
        parts[i].iov_len = MIN(parts[i].iov_len, TRANSFER_SIZE_MAX - transfer->left);
        transfer->left += parts[i].iov_len;
    }
    return 0;
}

/* `header` gives the destination and the control messages. */
static long send_transfer(int descriptor, struct transfer *transfer, const struct msghdr *header)
{
    struct socket *socket;
    long result = socket_get(descriptor, &socket);
    if (result)
        return result;
    if (header->msg_name && header->msg_namelen && socket->protocol != IPPROTO_TCP) {
        result = address_from_user(&transfer->address, socket->domain, header->msg_name, header->msg_namelen);
        transfer->has_address = !result;
    }
    if (result >= 0)
        result =
            ancillary_from_user(socket, &transfer->ancillary, header->msg_control, header->msg_controllen);
    if (!result)
        result = socket_send(socket, transfer);
    rights_destroy(transfer->ancillary.rights);
    return socket_put(socket, result);
}

SYSCALL_PARTIAL("There is no urgent data out of line, no queue of errors, and no multicast. On a stream, "
                "`SCM_CREDENTIALS` names the process that connected, and `MSG_TRUNC` is ignored.",
                sendto, sendmsg, sendmmsg, recvfrom, recvmsg, recvmmsg);

SYSCALL(sendto, int descriptor, void *user_buffer, size_t size, int flags, void *user_address,
        socklen_t address_size)
{
    struct iovec vector = {user_buffer, MIN(size, TRANSFER_SIZE_MAX)};
    struct transfer transfer = {.vector = &vector, .left = vector.iov_len, .flags = flags};
    struct msghdr header = {.msg_name = user_address, .msg_namelen = address_size};
    return send_transfer(descriptor, &transfer, &header);
}

SYSCALL(sendmsg, int descriptor, const struct msghdr *user_header, int flags)
{
    struct msghdr header;
    struct iovec *vectors = NULL;
    struct transfer transfer = {.flags = flags};
    long result = user_copy(&header, user_header, sizeof header);
    if (!result)
        result = read_vectors(&transfer, &header, &vectors);
    if (!result)
        result = send_transfer(descriptor, &transfer, &header);
    heap_free(vectors);
    return result;
}

/* Fills in the sender and the control messages where `header` asks for them, and updates it. */
static long receive_transfer(int descriptor, struct transfer *transfer, struct msghdr *header,
                             socklen_t *user_address_size)
{
    struct socket *socket;
    long result = socket_get(descriptor, &socket);
    if (result)
        return result;
    result = socket_receive(socket, transfer);
    if (result >= 0 && header->msg_name) {
        const struct address *sender = transfer->has_address ? &transfer->address : NULL;
        int error = address_to_user(sender, socket->domain, header->msg_name, user_address_size);
        result = error ? error : result;
    }
    if (result >= 0)
        header->msg_controllen =
            ancillary_to_user(socket, transfer, header->msg_control, header->msg_controllen);
    header->msg_flags = transfer->result_flags | (transfer->flags & MSG_CMSG_CLOEXEC);
    rights_destroy(transfer->ancillary.rights);
    return socket_put(socket, result);
}

SYSCALL(recvfrom, int descriptor, void *user_buffer, size_t size, int flags, void *user_address,
        socklen_t *user_address_size)
{
    struct iovec vector = {user_buffer, MIN(size, TRANSFER_SIZE_MAX)};
    struct transfer transfer = {.vector = &vector, .left = vector.iov_len, .flags = flags};
    struct msghdr header = {.msg_name = user_address};
    return receive_transfer(descriptor, &transfer, &header, user_address_size);
}

SYSCALL(recvmsg, int descriptor, struct msghdr *user_header, int flags)
{
    struct msghdr header;
    struct iovec *vectors = NULL;
    struct transfer transfer = {.flags = flags};
    long result = user_copy(&header, user_header, sizeof header);
    if (!result)
        result = read_vectors(&transfer, &header, &vectors);
    if (!result)
        result = receive_transfer(descriptor, &transfer, &header, &header.msg_namelen);
    if (result >= 0 && user_copy(user_header, &header, sizeof header))
        result = -EFAULT;
    heap_free(vectors);
    return result;
}

static long report_size(struct mmsghdr *user_message, long result)
{
    unsigned size = result;
    return result < 0 ? result : user_copy(&user_message->msg_len, &size, sizeof size);
}

SYSCALL(sendmmsg, int descriptor, struct mmsghdr *user_messages, unsigned count, int flags)
{
    for (unsigned i = 0; i < count; i++) {
        long error =
            report_size(&user_messages[i], sys_sendmsg(descriptor, &user_messages[i].msg_hdr, flags));
        if (error)
            return i ? i : error;
    }
    return count;
}

/* As on Linux, the timeout is looked at only after each message. */
SYSCALL(recvmmsg, int descriptor, struct mmsghdr *user_messages, unsigned count, int flags,
        const struct timespec *user_timeout)
{
    uint64_t deadline_ns;
    long error = clock_deadline_after(user_timeout, &deadline_ns);
    unsigned done = 0;
    while (!error && done < count && (!done || clock_monotonic_ns() < deadline_ns)) {
        struct mmsghdr *user_message = &user_messages[done];
        error = report_size(user_message, sys_recvmsg(descriptor, &user_message->msg_hdr, flags));
        done += !error;
        if (flags & MSG_WAITFORONE)
            flags |= MSG_DONTWAIT;
    }
    return done ? done : error;
}
