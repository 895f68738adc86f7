/* Connects to another node. Each call has a connection of its own, so closing it cancels that call alone. */
#include "frontends/http/tls.h"
#include "frontends/http/wire.h"
#include "frontends/nodes/places.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

/* The probes notice a machine that vanished while its node was no longer being asked. */
static void set_options(int fd)
{
    static const int options[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, NODE_SILENCE_S},
        {IPPROTO_TCP, TCP_KEEPINTVL, 1},
        {IPPROTO_TCP, TCP_KEEPCNT, NODE_SILENCE_S},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

static void wake(evutil_socket_t unused, short what, void *fiber)
{
    (void)unused, (void)what;
    fiber_wake(fiber);
}

/* Returns 0, or a value of errno. */
static int await_connection(const struct link *link, int fd, double deadline_s)
{
    struct event *writable = allocated(event_new(fiber_loop(), fd, EV_WRITE, wake, link->fiber));
    event_add(writable, NULL);
    int problem = 0;
    while (!problem && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) != 1)
        problem = fiber_cancelled() ? ECANCELED : link->is_cut || !fiber_sleep(deadline_s) ? ETIMEDOUT : 0;
    event_free(writable);
    if (!problem)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    return problem;
}

int link_open(struct link *link, struct place *place, double deadline_s)
{
    *link = (struct link){.place = place, .fiber = fiber_self()};
    LIST_INSERT_HEAD(&place->links, link, link);
    int fd = socket(place->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_options(fd);
    int problem = connect(fd, (struct sockaddr *)&place->address, place->address_size) == 0 ? 0 : errno;
    if (problem == EINPROGRESS)
        problem = await_connection(link, fd, deadline_s);
    if (!problem)
        return fd;
    close(fd);
    errno = problem;
    return -1;
}

void link_end(struct link *link)
{
    if (link->place)
        LIST_REMOVE(link, link);
    link->place = NULL;
}

void links_cut(struct place *place)
{
    struct link *link;
    LIST_FOREACH (link, &place->links, link) {
        link->is_cut = true;
        fiber_wake(link->fiber);
    }
}

void link_secure(struct wire *wire, const void *link)
{
    const struct source *source = ((const struct link *)link)->place->source;
    if (source->is_tls)
        wire_secure(wire, tls_connect(source->host));
}
