/* Socket addresses, to and from the forms that programs use. */
#include "net/address.h"

#include <linux/netlink.h>
#include <sys/un.h>

#define IPV4_OFFSET 12
#define UNIX_NAME_OFFSET offsetof(struct sockaddr_un, sun_path)

union wire_address {
    sa_family_t family;
    struct sockaddr_un local;
    struct sockaddr_in version_4;
    struct sockaddr_in6 version_6;
    struct sockaddr_storage storage;
};

bool ip_equal(struct ip a, struct ip b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

bool ip_is_version_4(struct ip ip)
{
    return memcmp(ip.bytes, IPV4(0, 0, 0, 0).bytes, IPV4_OFFSET) == 0;
}

bool ip_is_any(struct ip ip)
{
    return ip_equal(ip, (struct ip){0}) || ip_equal(ip, IPV4(0, 0, 0, 0));
}

struct ip ip_loopback_like(struct ip ip)
{
    return ip_is_version_4(ip) ? IPV4(127, 0, 0, 1) : (struct ip){{[15] = 1}};
}

bool ip_is_loopback(struct ip ip)
{
    return ip_is_version_4(ip) ? ip.bytes[IPV4_OFFSET] == 127 : ip_equal(ip, ip_loopback_like(ip));
}

/* Connections through the host seem to come from these private addresses. Nothing else uses them. */
struct ip ip_source_for(struct ip destination)
{
    if (ip_is_loopback(destination))
        return ip_loopback_like(destination);
    return ip_is_version_4(destination) ? IPV4(10, 0, 2, 15) : (struct ip){{0xfd, [15] = 0x15}};
}

static int read_name(struct address *address, const struct sockaddr_un *wire, size_t size)
{
    if (wire->sun_family != AF_UNIX || size > sizeof *wire)
        return -EINVAL;
    size -= UNIX_NAME_OFFSET;
    address->name_size = size && wire->sun_path[0] ? strnlen(wire->sun_path, size) : size;
    memcpy(address->name, wire->sun_path, address->name_size);
    return 0;
}

int address_from_user(struct address *address, int domain, const void *user_address, int size)
{
    union wire_address wire = {0};
    if (size < (int)sizeof wire.family || size > (int)sizeof wire)
        return -EINVAL;
    if (user_copy(&wire, user_address, size))
        return -EFAULT;
    memset(address, 0, sizeof *address);
    if (wire.family == AF_UNSPEC)
        return 1;
    if (domain == AF_NETLINK)
        return wire.family == domain ? 0 : -EINVAL;
    if (domain == AF_UNIX)
        return read_name(address, &wire.local, size);

    size_t needed = domain == AF_INET ? sizeof wire.version_4 : offsetof(struct sockaddr_in6, sin6_scope_id);
    if ((size_t)size < needed)
        return -EINVAL;
    if (wire.family != domain)
        return -EAFNOSUPPORT;
    address->port = __builtin_bswap16(wire.version_4.sin_port);
    address->ip = IPV4(0, 0, 0, 0);
    if (domain == AF_INET)
        memcpy(address->ip.bytes + IPV4_OFFSET, &wire.version_4.sin_addr, sizeof(struct in_addr));
    else
        memcpy(address->ip.bytes, &wire.version_6.sin6_addr, sizeof(struct in6_addr));
    return 0;
}

static size_t write_address(union wire_address *wire, const struct address *address, int domain)
{
    wire->family = domain;
    if (domain == AF_NETLINK)
        return sizeof(struct sockaddr_nl);
    if (domain == AF_UNIX) {
        memcpy(wire->local.sun_path, address->name, address->name_size);
        return UNIX_NAME_OFFSET + address->name_size + (address->name[0] != '\0');
    }
    wire->version_4.sin_port = __builtin_bswap16(address->port);
    if (domain == AF_INET) {
        memcpy(&wire->version_4.sin_addr, address->ip.bytes + IPV4_OFFSET, sizeof(struct in_addr));
        return sizeof wire->version_4;
    }
    memcpy(&wire->version_6.sin6_addr, address->ip.bytes, sizeof(struct in6_addr));
    return sizeof wire->version_6;
}

int address_to_user(const struct address *address, int domain, void *user_address, socklen_t *user_size)
{
    int room;
    if (user_copy(&room, user_size, sizeof room))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;
    union wire_address wire;
    memset(&wire, 0, sizeof wire);
    int size = address ? write_address(&wire, address, domain) : 0;
    if (user_copy(user_address, &wire, MIN(size, room)))
        return -EFAULT;
    return user_copy(user_size, &size, sizeof size);
}
