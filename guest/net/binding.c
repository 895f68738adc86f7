/* Which socket has which address: ports, paths and abstract names. */
#include "host/agent.h"
#include "net/socket.h"

#define EPHEMERAL_PORT_FIRST 32768
#define EPHEMERAL_PORT_COUNT 28232
#define AUTOMATIC_NAME_MASK 0xfffff
#define PORT_BUCKETS 2048U

static struct list by_port[PORT_BUCKETS] __attribute__((section(".bss.ports")));

/* True if what is sent to `ip` can reach a socket that is bound to `bound`. */
static bool covers(const struct socket *socket, struct ip bound, struct ip ip)
{
    if (!ip_is_any(bound))
        return ip_equal(bound, ip);
    if (ip_is_version_4(bound))
        return ip_is_version_4(ip);
    return !ip_is_version_4(ip) || !socket->settings.options[OPTION_VERSION_6_ONLY];
}

static bool has_port(const struct socket *socket, int protocol, uint16_t port)
{
    return socket->bound && socket->protocol == protocol && socket->local.port == port;
}

static bool may_share(const struct socket *socket, const struct socket *owner)
{
    const int *ours = socket->settings.options, *theirs = owner->settings.options;
    if (ours[OPTION_REUSE_PORT] && theirs[OPTION_REUSE_PORT])
        return true;
    return ours[OPTION_REUSE_ADDRESS] && theirs[OPTION_REUSE_ADDRESS] && owner->state != SOCKET_LISTENING;
}

bool binding_conflicts(const struct socket *socket, const struct address *address)
{
    list_for_each (other, &by_port[address->port % PORT_BUCKETS], struct socket, port_link) {
        if (other == socket || !has_port(other, socket->protocol, address->port) || may_share(socket, other))
            continue;
        if (covers(other, other->local.ip, address->ip) || covers(socket, address->ip, other->local.ip))
            return true;
    }
    return false;
}

static bool port_in_use(int protocol, uint16_t port)
{
    list_for_each (socket, &by_port[port % PORT_BUCKETS], struct socket, port_link)
        if (has_port(socket, protocol, port))
            return true;
    return false;
}

/* Ports are handed out in turn, so that one just freed is the last to be used again. 0 if none is free. */
uint16_t binding_pick_port(int protocol)
{
    static unsigned turn;
    if (!turn)
        random_fill(&turn, sizeof(uint16_t));
    for (unsigned tries = 0; tries < EPHEMERAL_PORT_COUNT; tries++) {
        uint16_t port = EPHEMERAL_PORT_FIRST + ++turn % EPHEMERAL_PORT_COUNT;
        if (!port_in_use(protocol, port))
            return port;
    }
    return 0;
}

static int claim_port(struct socket *socket, struct address *address)
{
    if (!ip_is_any(address->ip) && !ip_is_loopback(address->ip))
        return -EADDRNOTAVAIL;
    if (ip_is_version_4(address->ip) && socket->settings.options[OPTION_VERSION_6_ONLY])
        return -EINVAL;
    if (address->port)
        return binding_conflicts(socket, address) ? -EADDRINUSE : 0;
    address->port = binding_pick_port(socket->protocol);
    return address->port ? 0 : -EADDRINUSE;
}

static struct socket *find_abstract(int type, const struct address *address)
{
    list_for_each (socket, &socket_list, struct socket, link)
        if (socket->bound && socket->type == type && socket->local.name_size == address->name_size &&
            memcmp(socket->local.name, address->name, address->name_size) == 0)
            return socket;
    return NULL;
}

static int claim_name(struct socket *socket, struct address *address)
{
    static unsigned turn;
    if (address->name[0]) {
        int error = fs_create_socket(address->name, &socket->inode);
        return error == -EEXIST ? -EADDRINUSE : error;
    }
    if (address->name_size)
        return find_abstract(socket->type, address) ? -EADDRINUSE : 0;
    do
        address->name_size =
            1 + format(address->name + 1, UNIX_NAME_MAX, "%05x", ++turn & AUTOMATIC_NAME_MASK);
    while (find_abstract(socket->type, address));
    return 0;
}

int binding_claim(struct socket *socket, const struct address *address)
{
    if (socket->bound || (socket->domain != AF_UNIX && socket->local.port))
        return -EINVAL;
    struct address chosen = *address;
    int error = socket->domain == AF_UNIX ? claim_name(socket, &chosen) : claim_port(socket, &chosen);
    if (error)
        return error;
    socket->local = chosen;
    socket->bound = true;
    if (socket->domain != AF_UNIX)
        list_append(&by_port[chosen.port % PORT_BUCKETS], &socket->port_link);
    return 0;
}

int binding_ensure(struct socket *socket)
{
    return socket->bound ? 0 : binding_claim(socket, &socket->local);
}

struct address binding_source(const struct socket *socket, const struct address *destination)
{
    struct address source = socket->local;
    if (socket->domain != AF_UNIX && ip_is_any(source.ip))
        source.ip = ip_source_for(destination->ip);
    return source;
}

int binding_route(const struct socket *socket, struct address *destination)
{
    if (ip_is_any(destination->ip))
        destination->ip = ip_loopback_like(destination->ip);
    if (ip_is_version_4(destination->ip) && socket->settings.options[OPTION_VERSION_6_ONLY])
        return -ENETUNREACH;
    bool through_host = socket->type == SOCK_STREAM && agent_flags & PROTOCOL_NETWORK;
    return ip_is_loopback(destination->ip) || through_host ? 0 : -ENETUNREACH;
}

/* How well `socket` suits what `source` sends to `destination`; 0 if not at all. */
static int suitability(const struct socket *socket, const struct address *source,
                       const struct address *destination)
{
    if (!covers(socket, socket->local.ip, destination->ip))
        return 0;
    int score = ip_is_any(socket->local.ip) ? 1 : 2;
    if (socket->type == SOCK_STREAM)
        return socket->state == SOCKET_LISTENING ? score : 0;
    if (socket->state != SOCKET_CONNECTED)
        return score;
    return socket->remote.port == source->port && ip_equal(socket->remote.ip, source->ip) ? score + 2 : 0;
}

static struct socket *find_port(const struct socket *sender, const struct address *destination)
{
    struct address source = binding_source(sender, destination);
    struct socket *best = NULL;
    int best_score = 0;
    list_for_each (socket, &by_port[destination->port % PORT_BUCKETS], struct socket, port_link) {
        if (!has_port(socket, sender->protocol, destination->port))
            continue;
        int score = suitability(socket, &source, destination);
        if (score > best_score) {
            best = socket;
            best_score = score;
        }
    }
    return best;
}

static int find_path(const char *path, struct socket **found)
{
    struct inode *inode;
    int error = fs_find_socket(path, &inode);
    if (error)
        return error;
    list_for_each (socket, &socket_list, struct socket, link)
        if (socket->inode == inode)
            *found = socket;
    inode_release(inode);
    return 0;
}

int binding_find(const struct socket *sender, const struct address *destination, struct socket **found)
{
    int error = 0;
    *found = NULL;
    if (sender->domain != AF_UNIX)
        *found = ip_is_loopback(destination->ip) ? find_port(sender, destination) : NULL;
    else if (destination->name[0])
        error = find_path(destination->name, found);
    else if (destination->name_size)
        *found = find_abstract(sender->type, destination);
    else
        error = -EINVAL;

    if (!*found)
        return error ? error : -ECONNREFUSED;
    return (*found)->type == sender->type ? 0 : -EPROTOTYPE;
}
