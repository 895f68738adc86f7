/* Socket options. Those that only tune packets have nothing to act on, so they are just remembered. */
#include "net/socket.h"

#include <netinet/tcp.h>

#define BUFFER_SIZE_DEFAULT 212992
#define BUFFER_SIZE_MIN 4608
#define TCP_SEND_SIZE_DEFAULT 2626560 /* what Linux tunes a loopback connection to */
#define TCP_RECEIVE_SIZE_DEFAULT 131072
#define UDPLITE_SEND_COVERAGE 10
#define UDPLITE_RECEIVE_COVERAGE 11
#define NS_PER_MICROSECOND 1000
#define MICROSECONDS_PER_SECOND 1000000

/* The options whose value is an int. A socket stores each value at the option's index in this table. */
static const struct integer_option {
    int level, name;
    bool is_flag;
    int initial;
} integer_options[] = {
    [OPTION_REUSE_ADDRESS] = {SOL_SOCKET, SO_REUSEADDR, true, 0},
    [OPTION_REUSE_PORT] = {SOL_SOCKET, SO_REUSEPORT, true, 0},
    [OPTION_SEND_SIZE] = {SOL_SOCKET, SO_SNDBUF, false, BUFFER_SIZE_DEFAULT},
    [OPTION_RECEIVE_SIZE] = {SOL_SOCKET, SO_RCVBUF, false, BUFFER_SIZE_DEFAULT},
    [OPTION_PASS_CREDENTIALS] = {SOL_SOCKET, SO_PASSCRED, true, 0},
    [OPTION_VERSION_6_ONLY] = {IPPROTO_IPV6, IPV6_V6ONLY, true, 0},
    [OPTION_HOP_LIMIT] = {IPPROTO_IPV6, IPV6_UNICAST_HOPS, false, 64},
    [OPTION_TRAFFIC_CLASS] = {IPPROTO_IPV6, IPV6_TCLASS, false, 0},
    [OPTION_REPORT_HOP_LIMIT] = {IPPROTO_IPV6, IPV6_RECVHOPLIMIT, true, 0},
    [OPTION_REPORT_TRAFFIC_CLASS] = {IPPROTO_IPV6, IPV6_RECVTCLASS, true, 0},
    [OPTION_REPORT_DESTINATION_4] = {IPPROTO_IP, IP_PKTINFO, true, 0},
    [OPTION_REPORT_DESTINATION_6] = {IPPROTO_IPV6, IPV6_RECVPKTINFO, true, 0},
    {SOL_SOCKET, SO_KEEPALIVE, true, 0},
    {SOL_SOCKET, SO_BROADCAST, true, 0},
    {SOL_SOCKET, SO_OOBINLINE, true, 0},
    {SOL_SOCKET, SO_DONTROUTE, true, 0},
    {SOL_SOCKET, SO_DEBUG, true, 0},
    {SOL_SOCKET, SO_PRIORITY, false, 0},
    {SOL_SOCKET, SO_RCVLOWAT, false, 1},
    {SOL_SOCKET, SO_SNDLOWAT, false, 1},
    {IPPROTO_IP, IP_TOS, false, 0},
    {IPPROTO_IP, IP_TTL, false, 64},
    {IPPROTO_IP, IP_MTU_DISCOVER, false, IP_PMTUDISC_WANT},
    {IPPROTO_IP, IP_RECVERR, true, 0},
    {IPPROTO_IP, IP_FREEBIND, true, 0},
    {IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, true, 0},
    {IPPROTO_IP, IP_MULTICAST_TTL, false, 1},
    {IPPROTO_IP, IP_MULTICAST_LOOP, true, 1},
    {IPPROTO_IPV6, IPV6_MULTICAST_HOPS, false, 1},
    {IPPROTO_IPV6, IPV6_MULTICAST_LOOP, true, 1},
    {IPPROTO_TCP, TCP_NODELAY, true, 0},
    {IPPROTO_TCP, TCP_CORK, true, 0},
    {IPPROTO_TCP, TCP_QUICKACK, true, 1},
    {IPPROTO_TCP, TCP_MAXSEG, false, 536},
    {IPPROTO_TCP, TCP_KEEPIDLE, false, 7200},
    {IPPROTO_TCP, TCP_KEEPINTVL, false, 75},
    {IPPROTO_TCP, TCP_KEEPCNT, false, 9},
    {IPPROTO_TCP, TCP_SYNCNT, false, 6},
    {IPPROTO_TCP, TCP_LINGER2, false, 60},
    {IPPROTO_TCP, TCP_DEFER_ACCEPT, false, 0},
    {IPPROTO_TCP, TCP_WINDOW_CLAMP, false, 0},
    {IPPROTO_TCP, TCP_USER_TIMEOUT, false, 0},
    {IPPROTO_TCP, TCP_FASTOPEN, false, 0},
    {IPPROTO_TCP, TCP_NOTSENT_LOWAT, false, 0},
    {IPPROTO_UDPLITE, UDPLITE_SEND_COVERAGE, false, 0},
    {IPPROTO_UDPLITE, UDPLITE_RECEIVE_COVERAGE, false, 0},
};
_Static_assert(ARRAY_SIZE(integer_options) <= OPTION_SLOTS, "each option needs a slot");

void options_start(struct socket *socket)
{
    int *options = socket->settings.options;
    for (size_t slot = 0; slot < ARRAY_SIZE(integer_options); slot++)
        options[slot] = integer_options[slot].initial;
    if (socket->protocol == IPPROTO_TCP) {
        options[OPTION_SEND_SIZE] = TCP_SEND_SIZE_DEFAULT;
        options[OPTION_RECEIVE_SIZE] = TCP_RECEIVE_SIZE_DEFAULT;
    }
}

static int find_slot(const struct socket *socket, int level, int name)
{
    if (level != SOL_SOCKET && socket->domain == AF_UNIX)
        return -EOPNOTSUPP;
    if (level != SOL_SOCKET && level != IPPROTO_IP && level != socket->protocol &&
        !(level == IPPROTO_IPV6 && socket->domain == AF_INET6))
        return -ENOPROTOOPT;
    for (size_t slot = 0; slot < ARRAY_SIZE(integer_options); slot++)
        if (integer_options[slot].level == level && integer_options[slot].name == name)
            return slot;
    return -ENOPROTOOPT;
}

static bool is_timeout(int level, int name)
{
    return level == SOL_SOCKET && (name == SO_SNDTIMEO || name == SO_RCVTIMEO);
}

static uint64_t *find_timeout(struct socket *socket, int name)
{
    return name == SO_SNDTIMEO ? &socket->settings.send_timeout_ns : &socket->settings.receive_timeout_ns;
}

static int read_value(void *value, size_t value_size, const void *user_value, int size)
{
    return size < (int)value_size ? -EINVAL : user_copy(value, user_value, value_size);
}

static int set_timeout(uint64_t *timeout_ns, const void *user_value, int size)
{
    struct timeval time;
    int error = read_value(&time, sizeof time, user_value, size);
    if (error || time.tv_usec < 0 || time.tv_usec >= MICROSECONDS_PER_SECOND)
        return error ? error : -EDOM;
    if (time.tv_sec < 0)
        *timeout_ns = 1;
    else
        *timeout_ns = MIN(time.tv_sec, INT32_MAX) * NS_PER_SECOND + time.tv_usec * NS_PER_MICROSECOND;
    return 0;
}

static int set_integer(struct socket *socket, int level, int name, const void *user_value, int size)
{
    int slot = find_slot(socket, level, name);
    int value = 0;
    size_t value_size = level == IPPROTO_IP && size == 1 ? 1 : sizeof value;
    int error = slot < 0 ? slot : read_value(&value, value_size, user_value, size);
    if (error)
        return error;
    if (slot == OPTION_VERSION_6_ONLY && socket->local.port)
        return -EINVAL;
    if (slot == OPTION_SEND_SIZE || slot == OPTION_RECEIVE_SIZE) {
        value = MAX(2 * MIN((unsigned)value, BUFFER_SIZE_DEFAULT), BUFFER_SIZE_MIN);
        wait_wake(&socket->changed);
        if (socket->peer)
            wait_wake(&socket->peer->changed);
    }
    socket->settings.options[slot] = integer_options[slot].is_flag ? value != 0 : value;
    return 0;
}

static int set_option(struct socket *socket, int level, int name, const void *user_value, int size)
{
    if (is_timeout(level, name))
        return set_timeout(find_timeout(socket, name), user_value, size);
    if (level == SOL_SOCKET && name == SO_LINGER)
        return read_value(&socket->settings.linger, sizeof(struct linger), user_value, size);
    return set_integer(socket, level, name, user_value, size);
}

SYSCALL_PARTIAL("`SO_RCVLOWAT` and the common options that tune packets are only remembered. Others give "
                "`ENOPROTOOPT`, such as `TCP_INFO` and those for multicast groups, filters and timestamps.",
                setsockopt, getsockopt);

SYSCALL(setsockopt, int descriptor, int level, int name, const void *user_value, int size)
{
    struct socket *socket;
    int error = socket_get(descriptor, &socket);
    return error ? error : socket_put(socket, set_option(socket, level, name, user_value, size));
}

static int write_value(const void *value, int value_size, void *user_value, int *user_size)
{
    int size;
    if (user_copy(&size, user_size, sizeof size))
        return -EFAULT;
    if (size < 0)
        return -EINVAL;
    size = MIN(size, value_size);
    return user_copy(user_value, value, size) ? -EFAULT : user_copy(user_size, &size, sizeof size);
}

/* The value of an option that can only be read, or -1. */
static int describe(struct socket *socket, int name)
{
    switch (name) {
    case SO_TYPE:
        return socket->type;
    case SO_DOMAIN:
        return socket->domain;
    case SO_PROTOCOL:
        return socket->protocol;
    case SO_ACCEPTCONN:
        return socket->state == SOCKET_LISTENING;
    case SO_ERROR:
        return -socket_take_error(socket);
    default:
        return -1;
    }
}

static int get_option(struct socket *socket, int level, int name, void *user_value, int *user_size)
{
    if (is_timeout(level, name)) {
        const uint64_t *timeout_ns = find_timeout(socket, name);
        struct timeval time = {*timeout_ns / NS_PER_SECOND, *timeout_ns % NS_PER_SECOND / NS_PER_MICROSECOND};
        return write_value(&time, sizeof time, user_value, user_size);
    }
    if (level == SOL_SOCKET && name == SO_LINGER)
        return write_value(&socket->settings.linger, sizeof(struct linger), user_value, user_size);
    if (level == SOL_SOCKET && name == SO_PEERCRED)
        return write_value(&socket->peer_credentials, sizeof(struct ucred), user_value, user_size);

    int value = level == SOL_SOCKET ? describe(socket, name) : -1;
    if (value < 0) {
        int slot = find_slot(socket, level, name);
        if (slot < 0)
            return slot;
        value = socket->settings.options[slot];
    }
    return write_value(&value, sizeof value, user_value, user_size);
}

SYSCALL(getsockopt, int descriptor, int level, int name, void *user_value, int *user_size)
{
    struct socket *socket;
    int error = socket_get(descriptor, &socket);
    return error ? error : socket_put(socket, get_option(socket, level, name, user_value, user_size));
}
