/* Control messages: descriptors and credentials on Unix sockets, and IP's header fields on UDP. */
#include "net/socket.h"
#include "task/task.h"

#define CONTROL_SIZE_MAX (128 * 1024UL)
#define DEFAULT_HOP_LIMIT 64

static int read_rights(struct ancillary *ancillary, const int *user_descriptors, size_t count)
{
    if (count && !ancillary->rights && !(ancillary->rights = heap_allocate(sizeof(struct rights))))
        return -ENOMEM;
    struct rights *rights = ancillary->rights;
    if (count && count > RIGHTS_MAX - rights->count)
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        int descriptor;
        if (user_copy(&descriptor, &user_descriptors[i], sizeof descriptor))
            return -EFAULT;
        struct file *file = descriptor_get(descriptor);
        if (!file)
            return -EBADF;
        rights->files[rights->count++] = file;
    }
    return 0;
}

static int read_credentials(struct ancillary *ancillary, const void *user_data, size_t size)
{
    struct ucred claimed, own = socket_caller_credentials();
    if (size != sizeof claimed)
        return -EINVAL;
    if (user_copy(&claimed, user_data, size))
        return -EFAULT;
    const struct ids *user = &current->identity->user, *group = &current->identity->group;
    if ((claimed.pid != own.pid && !caller_can(CAP_SYS_ADMIN)) ||
        (!ids_include(user, claimed.uid) && !caller_can(CAP_SETUID)) ||
        (!ids_include(group, claimed.gid) && !caller_can(CAP_SETGID)))
        return -EPERM;
    ancillary->credentials = claimed;
    return 0;
}

/* -1 leaves the field as it is. */
static int read_header_field(int *field, const void *user_data, size_t size)
{
    int value;
    if (size != sizeof value)
        return -EINVAL;
    if (user_copy(&value, user_data, size))
        return -EFAULT;
    if (value < -1 || value > UINT8_MAX)
        return -EINVAL;
    if (value >= 0)
        *field = value;
    return 0;
}

static int read_item(const struct socket *socket, struct ancillary *ancillary, const struct cmsghdr *header,
                     const void *user_data)
{
    size_t size = header->cmsg_len - sizeof *header;
    if (header->cmsg_level == SOL_SOCKET) {
        if (header->cmsg_type != SCM_RIGHTS && header->cmsg_type != SCM_CREDENTIALS)
            return -EINVAL;
        if (socket->domain != AF_UNIX)
            return 0;
        return header->cmsg_type == SCM_RIGHTS ? read_rights(ancillary, user_data, size / sizeof(int))
                                               : read_credentials(ancillary, user_data, size);
    }
    if (header->cmsg_level != IPPROTO_IPV6 || socket->domain != AF_INET6)
        return 0;
    if (header->cmsg_type == IPV6_HOPLIMIT)
        return read_header_field(&ancillary->hop_limit, user_data, size);
    if (header->cmsg_type == IPV6_TCLASS)
        return read_header_field(&ancillary->traffic_class, user_data, size);
    return header->cmsg_type == IPV6_PKTINFO ? 0 : -EINVAL;
}

int ancillary_from_user(const struct socket *socket, struct ancillary *ancillary, const void *user_control,
                        size_t size)
{
    const int *options = socket->settings.options;
    ancillary->credentials = socket_caller_credentials();
    ancillary->hop_limit = options[OPTION_HOP_LIMIT] < 0 ? DEFAULT_HOP_LIMIT : options[OPTION_HOP_LIMIT];
    ancillary->traffic_class = MAX(options[OPTION_TRAFFIC_CLASS], 0);
    if (size > CONTROL_SIZE_MAX)
        return -ENOBUFS;

    struct cmsghdr header;
    for (size_t offset = 0; offset + sizeof header <= size; offset += CMSG_ALIGN(header.cmsg_len)) {
        const char *user_item = (const char *)user_control + offset;
        if (user_copy(&header, user_item, sizeof header))
            return -EFAULT;
        if (header.cmsg_len < sizeof header || header.cmsg_len > size - offset)
            return -EINVAL;
        int error = read_item(socket, ancillary, &header, user_item + sizeof header);
        if (error)
            return error;
    }
    return 0;
}

struct writer {
    char *user_next;
    size_t room;
    bool truncated;
};

static void write_item(struct writer *writer, int level, int type, const void *data, size_t size)
{
    struct cmsghdr header = {MIN(CMSG_LEN(size), writer->room), level, type};
    writer->truncated |= writer->room < CMSG_LEN(size);
    if (writer->room < sizeof header || user_copy(writer->user_next, &header, sizeof header) ||
        user_copy(writer->user_next + sizeof header, data, header.cmsg_len - sizeof header))
        return;
    size_t used = MIN(CMSG_SPACE(size), writer->room);
    writer->user_next += used;
    writer->room -= used;
}

static void write_rights(struct writer *writer, const struct rights *rights, bool close_on_exec)
{
    int descriptors[RIGHTS_MAX];
    unsigned count = 0;
    while (count < rights->count && CMSG_LEN((count + 1) * sizeof(int)) <= writer->room) {
        descriptors[count] = descriptor_install(file_hold(rights->files[count]), close_on_exec);
        if (descriptors[count] < 0)
            break;
        count++;
    }
    writer->truncated |= count < rights->count;
    if (count)
        write_item(writer, SOL_SOCKET, SCM_RIGHTS, descriptors, count * sizeof(int));
}

static void write_header_fields(struct writer *writer, const int *options, const struct ancillary *ancillary)
{
    if (options[OPTION_REPORT_DESTINATION_6]) {
        struct in6_pktinfo information = {.ipi6_ifindex = LOOPBACK_INDEX};
        memcpy(&information.ipi6_addr, &ancillary->destination, sizeof information.ipi6_addr);
        write_item(writer, IPPROTO_IPV6, IPV6_PKTINFO, &information, sizeof information);
    }
    if (options[OPTION_REPORT_DESTINATION_4] && ip_is_version_4(ancillary->destination)) {
        struct in_addr address;
        memcpy(&address, ancillary->destination.bytes + sizeof(struct ip) - sizeof address, sizeof address);
        struct in_pktinfo information = {LOOPBACK_INDEX, address, address};
        write_item(writer, IPPROTO_IP, IP_PKTINFO, &information, sizeof information);
    }
    if (options[OPTION_REPORT_HOP_LIMIT])
        write_item(writer, IPPROTO_IPV6, IPV6_HOPLIMIT, &ancillary->hop_limit, sizeof(int));
    if (options[OPTION_REPORT_TRAFFIC_CLASS])
        write_item(writer, IPPROTO_IPV6, IPV6_TCLASS, &ancillary->traffic_class, sizeof(int));
}

size_t ancillary_to_user(const struct socket *socket, struct transfer *transfer, void *user_control,
                         size_t size)
{
    const struct ancillary *ancillary = &transfer->ancillary;
    struct writer writer = {user_control, size, false};
    if (!transfer->has_ancillary)
        return 0;
    if (socket->domain != AF_UNIX && socket->type == SOCK_DGRAM)
        write_header_fields(&writer, socket->settings.options, ancillary);
    if (socket->domain == AF_UNIX && socket->settings.options[OPTION_PASS_CREDENTIALS])
        write_item(&writer, SOL_SOCKET, SCM_CREDENTIALS, &ancillary->credentials, sizeof(struct ucred));
    if (ancillary->rights)
        write_rights(&writer, ancillary->rights, transfer->flags & MSG_CMSG_CLOEXEC);
    if (writer.truncated)
        transfer->result_flags |= MSG_CTRUNC;
    return size - writer.room;
}
