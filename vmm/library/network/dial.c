/*
 * Making a connection: decide, resolve the name if there is one, decide again for each of its addresses, and
 * connect to exactly those that passed. A name is never resolved a second time, so it cannot change between
 * the check and the connection.
 */
#include "connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

/* Linux doubles a one-second wait at each retry: these give up after about 7 and 31 seconds. */
#define SYN_RETRIES_BEFORE_NEXT_ADDRESS 2
#define SYN_RETRIES 4

/* A child that the application forked may share the socket, so closing alone would leave it in the epoll. */
void dial_close(struct connection *connection)
{
    if (connection->fd < 0)
        return;
    epoll_ctl(connection->broker->epoll_fd, EPOLL_CTL_DEL, connection->fd, NULL);
    close(connection->fd);
    connection->fd = -1;
}

static void conclude(struct connection *connection, int32_t error)
{
    connection->state = error ? CONNECTION_FINISHED : CONNECTION_OPEN;
    if (!connection->forgotten)
        broker_send(connection->broker, PROTOCOL_CONNECTED, connection->id, &error, sizeof error);
}

/*
 * The guest asks about each loopback port that is closed in the guest itself. Unless the list has some port
 * of the host's loopback, it cannot have meant the host, and that is no denial.
 */
static void deny(struct connection *connection, const char *denial)
{
    const struct mayfly_network *network = connection->broker->network;
    struct destination any_port = connection->destination;
    any_port.port = 0;
    bool loopback = any_port.literal && ip_is_loopback(any_port.ip);
    if (!loopback || !policy_decide(policy_root(network), &any_port))
        policy_record(network, &connection->destination, denial);
    conclude(connection, loopback ? ECONNREFUSED : EACCES);
}

/* True if the destination is allowed as it stands; otherwise the connection is over. */
static bool check(struct connection *connection)
{
    const char *denial = policy_decide(connection->broker->network, &connection->destination);
    if (denial)
        deny(connection, denial);
    return !denial;
}

/* Descriptors are given out lowest first. The last quarter is kept from guests, for the application. */
static bool is_spare(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur - limit.rlim_cur / 4;
}

/* Gives 0 or an errno. */
static int watch(struct connection *connection, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events | EPOLLET, .data.ptr = connection};
    connection->fd = fd;
    return epoll_ctl(connection->broker->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 ? 0 : errno;
}

static int open_socket(struct connection *connection, int syn_retries)
{
    const struct destination *to = &connection->destination;
    struct sockaddr_in version_4 = {.sin_family = AF_INET, .sin_port = htons(to->port)};
    struct sockaddr_in6 version_6 = {.sin6_family = AF_INET6, .sin6_port = htons(to->port)};
    memcpy(&version_4.sin_addr, to->ip.bytes + IP_VERSION_4_OFFSET, sizeof version_4.sin_addr);
    memcpy(&version_6.sin6_addr, to->ip.bytes, sizeof version_6.sin6_addr);

    bool is_version_4 = ip_is_version_4(to->ip);
    int fd = socket(is_version_4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno == EAFNOSUPPORT ? ENETUNREACH : ENOBUFS;
    connection->fd = fd;
    if (!is_spare(fd))
        return ENOBUFS;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &syn_retries, sizeof syn_retries);
    int result = is_version_4 ? connect(fd, (struct sockaddr *)&version_4, sizeof version_4)
                              : connect(fd, (struct sockaddr *)&version_6, sizeof version_6);
    return result != 0 && errno != EINPROGRESS ? errno : watch(connection, fd, EPOLLIN | EPOLLOUT);
}

/* `error` is what the guest is told if no address is left. */
static void try_next_address(struct connection *connection, int error)
{
    const struct lookup_result *candidates = &connection->candidates;
    while (error && connection->next_candidate < candidates->count) {
        dial_close(connection);
        connection->destination.ip = candidates->addresses[connection->next_candidate++];
        connection->destination.has_ip = true;
        if (!check(connection))
            return;
        policy_record(connection->broker->network, &connection->destination, NULL);
        bool last = connection->next_candidate == candidates->count;
        error = open_socket(connection, last ? SYN_RETRIES : SYN_RETRIES_BEFORE_NEXT_ADDRESS);
    }
    if (error)
        conclude(connection, error);
    else
        connection->state = CONNECTION_CONNECTING;
}

void dial_start(struct connection *connection, struct ip ip, uint16_t port)
{
    const char *name = stand_in_name(&connection->broker->stand_ins, ip);
    if (!port) {
        conclude(connection, ECONNREFUSED);
    } else if (name) {
        connection->destination.port = port;
        memcpy(connection->destination.name, name, strlen(name) + 1);
        if (check(connection))
            connection->state = CONNECTION_QUEUED;
    } else if (stand_in_is(ip)) {
        conclude(connection, EHOSTUNREACH);
    } else {
        connection->destination = destination_from_ip(ip, port);
        connection->candidates = (struct lookup_result){1, {ip}};
        try_next_address(connection, EHOSTUNREACH);
    }
}

void dial_look_up(struct connection *connection)
{
    if (!check(connection))
        return;
    int fd = lookup_start(connection->destination.name);
    if (fd < 0 || watch(connection, fd, EPOLLIN) || !is_spare(fd))
        conclude(connection, ENOBUFS);
    else
        connection->state = CONNECTION_RESOLVING;
}

/* If no address is allowed, the first is kept, to be denied for its own reason. */
static void take_addresses(struct connection *connection, const struct lookup_result *found)
{
    struct lookup_result *candidates = &connection->candidates;
    struct destination destination = connection->destination;
    destination.has_ip = true;
    for (size_t i = 0; i < found->count; i++) {
        destination.ip = found->addresses[i];
        if (!policy_decide(connection->broker->network, &destination))
            candidates->addresses[candidates->count++] = destination.ip;
    }
    if (!found->count)
        policy_record(connection->broker->network, &connection->destination, NULL);
    else if (!candidates->count)
        candidates->addresses[candidates->count++] = found->addresses[0];
}

void dial_continue(struct connection *connection)
{
    struct lookup_result found;
    if (connection->state == CONNECTION_RESOLVING && lookup_finish(connection->fd, &found)) {
        if (connection->forgotten) {
            policy_record(connection->broker->network, &connection->destination, NULL);
            connection->state = CONNECTION_FINISHED;
            return;
        }
        take_addresses(connection, &found);
        try_next_address(connection, EHOSTUNREACH);
    } else if (connection->state == CONNECTION_CONNECTING) {
        int error = EIO;
        getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        if (error)
            try_next_address(connection, error);
        else if (check(connection))
            conclude(connection, 0);
    }
}

bool dial_divert(struct connection *connection)
{
    const struct destination *to = &connection->destination;
    const struct mayfly_network_diverter *diverter = policy_diverter(connection->broker->network, to);
    if (!diverter)
        return true;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    bool is_taken = diverter->take(diverter->context, to->name, to->port, ends[1], connection->fd);
    close(ends[1]);
    dial_close(connection);
    connection->traffic = TRAFFIC_DIVERTED;
    connection->may_write = true;
    return watch(connection, ends[0], EPOLLIN | EPOLLOUT) == 0 && is_taken;
}
