/* Binds the socket, and takes each whole request from its connection to a fiber. */
#include "frontends/http/server.h"

#include "common/report.h"
#include "frontends/http/connection.h"
#include "frontends/http/tls.h"
#include "service/runtime/fiber.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ACCEPT_PAUSE_S 0.05

enum {
    BACKLOG = 4096,
    REQUESTS_MAX = 16384,
};

static struct server_handlers handlers;
static struct evconnlistener *listening; /* NULL once stopped */
static struct event *accept_timer;
static LIST_HEAD(, request) requests;
static unsigned request_count;
static bool is_closed;

static void answer(void *argument)
{
    struct request *request = argument;
    handlers.handle(request);
    LIST_REMOVE(request, link);
    request_finish(request);
    request_count--;
}

static bool has_room(struct request *request)
{
    return request_count < REQUESTS_MAX ||
           (owners_sharing > 1 && handlers.admit(request, false) &&
            owner_is_within_part(request->payer, USE_REQUESTS, 0, REQUESTS_MAX));
}

static void start(struct request *request)
{
    request->is_late = !listening;
    request->incoming.keeps_alive &= !request->is_late;
    bool is_taken = listening || (!is_closed && handlers.takes_late(request));
    if (is_taken && has_room(request) && (request->fiber = fiber_start(answer, request))) {
        LIST_INSERT_HEAD(&requests, request, link);
        request_count++;
        return;
    }
    if (handlers.admit(request, false))
        mayfly_fail(&request->error, SERVE_ERROR_OVERLOADED,
                    listening ? "the server is overloaded: too many requests are open"
                              : "the server is shutting down");
    request->incoming.keeps_alive = false;
    request_finish(request);
}

static bool is_streamed(const struct request *request)
{
    return handlers.is_streamed(request);
}

static bool admit_large(struct request *request)
{
    return handlers.admit(request, true);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer, int size,
                      void *unused)
{
    (void)listener, (void)peer, (void)size, (void)unused;
    static const struct connection_handlers connection_handlers = {is_streamed, admit_large, start};
    connection_open(fd, &connection_handlers);
}

static void resume_accepting(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what, (void)argument;
    if (listening)
        evconnlistener_enable(listening);
}

/* With no descriptor left, accept would fail in a tight loop. Clients wait in the backlog meanwhile. */
static void on_accept_error(struct evconnlistener *listener, void *unused)
{
    (void)unused;
    static double reported_s = -INFINITY;
    if (clock_now_s() - reported_s > 60) {
        report("cannot accept connections for now: %s", strerror(errno));
        reported_s = clock_now_s();
    }
    evconnlistener_disable(listener);
    fiber_set_timer(accept_timer, ACCEPT_PAUSE_S);
}

union address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

static bool parse_address(const char *text, union address *address)
{
    const char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!digits || colon == text || colon[1 + digits] || strtoul(colon + 1, NULL, 10) > UINT16_MAX)
        return false;
    in_port_t port = htons(strtoul(colon + 1, NULL, 10));
    bool is_ipv6 = text[0] == '[' && colon[-1] == ']';
    char host[64];
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * is_ipv6, text + is_ipv6);
    if (is_ipv6) {
        address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        return inet_pton(AF_INET6, host, &address->ipv6.sin6_addr) == 1;
    }
    address->ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    return inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, &address->ipv4.sin_addr) ==
           1;
}

static bool is_loopback(const union address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->ipv6.sin6_addr);
    return ntohl(address->ipv4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static struct evconnlistener *bind_listener(const char *text, bool loopback_only, struct mayfly_error *error)
{
    union address address = {0};
    struct evconnlistener *listener = NULL;
    unsigned options = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    if (!parse_address(text, &address))
        mayfly_fail(error, MAYFLY_ERROR_INVALID,
                    "--listen takes HOST:PORT, where HOST is an address or localhost, such as 127.0.0.1:7410 "
                    "or [::1]:7410; not '%s'",
                    text);
    else if (loopback_only && !is_loopback(&address))
        mayfly_fail(error, MAYFLY_ERROR_INVALID,
                    "%s is not a loopback address, so a key is needed: set MAYFLY_API_KEY or give --api-key",
                    text);
    else if (!(listener = evconnlistener_new_bind(fiber_loop(), on_accept, NULL, options, BACKLOG,
                                                  &address.any, sizeof address)))
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot listen on %s: %s", text, strerror(errno));
    return listener;
}

static void write_url(struct buffer *url, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    buffer_printf(url, address.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
                  tls_is_serving() ? "https" : "http", host, port);
}

bool server_listen(const char *address, bool loopback_only, const struct server_handlers *chosen,
                   struct buffer *url, struct mayfly_error *error)
{
    struct evconnlistener *listener = bind_listener(address, loopback_only, error);
    if (!listener)
        return false;
    int fd = evconnlistener_get_fd(listener);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)); /* connections inherit it */
    write_url(url, fd);

    handlers = *chosen;
    accept_timer = allocated(evtimer_new(fiber_loop(), resume_accepting, NULL));
    listening = listener;
    evconnlistener_set_error_cb(listener, on_accept_error);
    return true;
}

/* Closing would reset the connections that wait in the backlog, and their clients could not safely retry. */
void server_stop_accepting(void)
{
    if (!listening)
        return;
    int listening_fd = evconnlistener_get_fd(listening);
    for (int fd, count = 0;
         count < BACKLOG && (fd = accept4(listening_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;
         count++)
        on_accept(listening, fd, NULL, 0, NULL);
    evconnlistener_free(listening);
    listening = NULL;
}

bool server_is_stopping(void)
{
    return !listening;
}

void server_cancel_requests(void)
{
    is_closed = true;
    for (struct request *request = LIST_FIRST(&requests); request; request = LIST_NEXT(request, link))
        fiber_cancel(request->fiber);
}

bool server_has_requests(void)
{
    return request_count;
}
