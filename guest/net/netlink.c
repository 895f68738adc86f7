/* As much of routing netlink as getifaddrs and if_nameindex need: the lists of links and of addresses. */
#include "host/agent.h"
#include "net/socket.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>

#define REPLY_SIZE_MAX 256

/* Appends bytes to the reply, and returns where it put them. */
static void *append(struct message *reply, const void *data, size_t size)
{
    void *place = memcpy(reply->data + reply->size, data, size);
    reply->size += NLMSG_ALIGN(size);
    return place;
}

static void append_attribute(struct message *reply, int type, const void *data, size_t size)
{
    append(reply, &(struct rtattr){RTA_LENGTH(size), type}, sizeof(struct rtattr));
    append(reply, data, size);
}

static struct nlmsghdr *begin_record(struct message *reply, const struct nlmsghdr *request, int type)
{
    struct nlmsghdr header = {
        .nlmsg_type = type, .nlmsg_flags = NLM_F_MULTI, .nlmsg_seq = request->nlmsg_seq};
    return append(reply, &header, sizeof header);
}

static void end_record(const struct message *reply, struct nlmsghdr *header)
{
    header->nlmsg_len = reply->data + reply->size - (char *)header;
}

static void append_link(struct message *reply, const struct nlmsghdr *request)
{
    struct nlmsghdr *header = begin_record(reply, request, RTM_NEWLINK);
    struct ifinfomsg link = {
        .ifi_type = ARPHRD_LOOPBACK, .ifi_index = LOOPBACK_INDEX, .ifi_flags = LOOPBACK_FLAGS};
    append(reply, &link, sizeof link);
    append_attribute(reply, IFLA_IFNAME, LOOPBACK_NAME, sizeof LOOPBACK_NAME);
    append_attribute(reply, IFLA_MTU, &(int){LOOPBACK_MTU}, sizeof(int));
    append_attribute(reply, IFLA_ADDRESS, (uint8_t[IFHWADDRLEN]){0}, IFHWADDRLEN);
    end_record(reply, header);
}

static void append_address(struct message *reply, const struct nlmsghdr *request, struct ip ip)
{
    int family = ip_is_version_4(ip) ? AF_INET : AF_INET6;
    size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct ifaddrmsg address = {family, family == AF_INET ? 8 : 128, IFA_F_PERMANENT, RT_SCOPE_HOST,
                                LOOPBACK_INDEX};
    struct nlmsghdr *header = begin_record(reply, request, RTM_NEWADDR);
    append(reply, &address, sizeof address);
    append_attribute(reply, IFA_ADDRESS, ip.bytes + sizeof ip - size, size);
    end_record(reply, header);
}

/* Any other list, such as that of the routes, is empty. */
static void append_list(struct message *reply, const struct nlmsghdr *request)
{
    int family = ((const struct rtgenmsg *)NLMSG_DATA(request))->rtgen_family;
    if (request->nlmsg_type == RTM_GETLINK)
        append_link(reply, request);
    if (request->nlmsg_type == RTM_GETADDR && family != AF_INET6)
        append_address(reply, request, IPV4(127, 0, 0, 1));
    /* With AI_ADDRCONFIG, glibc looks up no IPv4 address unless the machine has one besides 127.0.0.1. */
    if (request->nlmsg_type == RTM_GETADDR && family != AF_INET6 && agent_flags & PROTOCOL_NETWORK)
        append_address(reply, request, RESOLVER_IP);
    if (request->nlmsg_type == RTM_GETADDR && family != AF_INET)
        append_address(reply, request, ip_loopback_like((struct ip){0}));
    struct nlmsghdr *header = begin_record(reply, request, NLMSG_DONE);
    append(reply, &(int){0}, sizeof(int));
    end_record(reply, header);
}

int netlink_ask(struct socket *socket, struct transfer *transfer)
{
    int error = -EINVAL;
    struct message *request = transfer->left > NLMSG_HDRLEN ? message_from_transfer(transfer, &error) : NULL;
    if (!request)
        return error;
    const struct nlmsghdr *header = (const struct nlmsghdr *)request->data;
    bool is_dump = (header->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP;
    struct message *reply = is_dump ? heap_allocate(sizeof *reply + REPLY_SIZE_MAX) : NULL;
    if (reply) {
        append_list(reply, header);
        datagram_deliver(socket, reply);
    }
    message_destroy(request);
    return reply ? 0 : is_dump ? -ENOBUFS : -EOPNOTSUPP;
}

void netlink_tell(struct socket *socket, const void *data, size_t size)
{
    struct message *message = heap_allocate(sizeof *message + NLMSG_ALIGN(size));
    if (!message)
        return;
    append(message, data, size);
    datagram_deliver(socket, message);
}
