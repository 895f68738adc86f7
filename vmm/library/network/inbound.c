/*
 * Connections into the guest. The application gets one end of a socket pair, and the broker relays the other
 * as it does a server's socket. No allowlist is asked, and no byte is counted against one.
 */
#include "common/error.h"
#include "connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

int broker_offer(struct broker *broker, uint32_t id, uint16_t port, uint16_t flags,
                 struct mayfly_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < broker->connection_count; i++)
        count += connection_is_inbound(broker->connections[i]);
    if (count == MAYFLY_INBOUND_MAX) {
        mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "a sandbox takes at most %d connections at once",
                    MAYFLY_INBOUND_MAX);
        return -1;
    }
    int ends[2] = {-1, -1};
    struct connection *connection = malloc(sizeof *connection);
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = connection};
    if (!connection || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0 ||
        epoll_ctl(broker->epoll_fd, EPOLL_CTL_ADD, ends[0], &event) != 0) {
        error_from_errno(error, "cannot connect to port %u", port);
        for (size_t i = 0; i < 2 && ends[i] >= 0; i++)
            close(ends[i]);
        free(connection);
        return -1;
    }

    /* It is open from the start: a guest that refuses it ignores the frames that follow. */
    *connection = (struct connection){.broker = broker, .id = id, .fd = ends[0], .state = CONNECTION_OPEN};
    broker->connections[broker->connection_count++] = connection;
    struct protocol_frame frame = {.size = sizeof port, .type = PROTOCOL_OFFER, .flags = flags, .id = id};
    buffer_append(&broker->output, &frame, sizeof frame);
    buffer_append(&broker->output, &port, sizeof port);
    return ends[1];
}
