/*
 * libevent 2.1 shows a request only once its whole body is in memory, lets a client dribble bytes for ever,
 * and does not read while a request is being answered. This file watches the bytes as they arrive, to refuse
 * early, and the socket meanwhile, to see it close. libevent remains the parser: what is read here can only
 * refuse.
 */
#include "frontends/http/connection.h"

#include "common/report.h"
#include "service/runtime/fiber.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FIRST_BYTE_S = 10,
    KEEP_ALIVE_S = 120,
    ARRIVAL_S = 10,               /* for a request to arrive, from its first byte... */
    ARRIVAL_BYTES_PER_S = 65536,  /* ...and a second more for each of these */
    STALL_S = 30,                 /* with no progress, in either direction */
    LINGER_S = 2,                 /* for a refused client to finish sending, so that it can read why */
    SMALL_BYTES = 64 * 1024,      /* a request is left to its handler if it is no larger */
    FRAMING_BYTES = 4 << 20,      /* allowed on top of the body, for the head and for chunks' sizes */
    BUFFERED_BYTES_MAX = 1 << 30, /* of all large requests together */
};

struct connection {
    struct bufferevent *stream;
    struct evhttp_connection *http;
    int fd;
    struct event *timer, *watch;
    bool answering, refused;
    struct connection_user *user;

    /* The request that is arriving or being answered. */
    struct buffer head; /* its first bytes */
    size_t received_bytes;
    double began_s;
    bool admitted;
    error_writer *write_error;
};

static bool (*admit_request)(struct request *request);
static struct connection **by_fd;
static size_t by_fd_size;
static size_t buffered_bytes;
static unsigned open_count, answering_count;

static void forget_request(struct connection *connection)
{
    buffered_bytes -= connection->received_bytes;
    answering_count -= connection->answering;
    connection->received_bytes = 0;
    connection->admitted = connection->answering = false;
    connection->write_error = NULL;
    buffer_free(&connection->head);
    if (connection->user)
        connection_release(connection->user);
}

/* Closing a socket with bytes unread resets it, and the client would lose the refusal. */
static void linger(evutil_socket_t fd, short what, void *until)
{
    char discarded[65536];
    ssize_t size = what & EV_READ ? recv(fd, discarded, sizeof discarded, 0) : 0;
    if (size > 0 && clock_now_s() < *(double *)until &&
        event_base_once(fiber_loop(), fd, EV_READ, linger, until, &(struct timeval){LINGER_S, 0}) == 0)
        return;
    close(fd);
    free(until);
}

static void start_lingering(int original)
{
    int fd = fcntl(original, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return;
    double *until = allocated(malloc(sizeof *until));
    *until = clock_now_s() + LINGER_S;
    if (event_base_once(fiber_loop(), fd, EV_READ, linger, until, &(struct timeval){LINGER_S, 0}) != 0)
        linger(fd, 0, until);
}

/*
 * Sends an error before the whole request has come. libevent cannot do that, so this writes to the socket
 * itself, and has the timer close the connection.
 */
static void refuse(struct connection *connection, const struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer body = {0};
    SCOPED(buffer_free) struct buffer reply = {0};
    int status = errors_send(connection->write_error, &body, error);
    buffer_printf(&reply,
                  "HTTP/1.1 %d Refused\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n%s",
                  status, body.size, body.data);
    send(connection->fd, reply.data, reply.size, MSG_NOSIGNAL);
    start_lingering(connection->fd);
    connection->refused = true;
    bufferevent_setcb(connection->stream, NULL, NULL, NULL, NULL);
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    event_active(connection->timer, EV_TIMEOUT, 0);
}

static void read_headers(char *lines, struct evkeyvalq *headers)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        line[strcspn(line, "\r")] = '\0';
        const char *name = strsep(&line, ":");
        if (!line)
            return;
        evhttp_add_header(headers, name, line + strspn(line, " \t"));
    }
}

/* Once the head is whole: judges a request that is, or will be, large. */
static bool check_head(struct connection *connection, struct mayfly_error *error)
{
    char *rest = connection->head.data;
    struct evkeyvalq headers = {.tqh_last = &headers.tqh_first};
    struct request request = {.method = strsep(&rest, " "), .headers = &headers};
    const char *target = rest ? strsep(&rest, " ") : "";
    strsep(&rest, "\n");
    read_headers(rest, &headers);

    bool admitted = request_parse_target(&request, target) && admit_request(&request);
    const char *length = request_header(&request, "Content-Length");
    if (admitted && length && strtoull(length, NULL, 10) > REQUEST_BODY_BYTES_MAX)
        admitted = mayfly_fail(&request.error, SERVE_ERROR_TOO_LARGE, "a body may be at most %d MiB",
                               REQUEST_BODY_BYTES_MAX >> 20);
    connection->admitted = admitted;
    connection->write_error = request.write_error;
    *error = request.error;
    request_clear(&request);
    evhttp_clear_headers(&headers);
    return admitted;
}

static bool announces_large_body(const struct buffer *head, const char *head_end)
{
    static const char label[] = "\nContent-Length:";
    const char *line = strcasestr(head->data, label);
    return line && line < head_end && strtoull(line + strlen(label), NULL, 10) > SMALL_BYTES;
}

static bool check_progress(struct connection *connection, struct mayfly_error *error)
{
    const struct buffer *head = &connection->head;
    if (!connection->admitted) {
        const char *head_end = memmem(head->data, head->size, "\n\r\n", 3);
        if (!head_end)
            head_end = memmem(head->data, head->size, "\n\n", 2);
        if (!head_end)
            return head->size < REQUEST_HEAD_BYTES_MAX ||
                   mayfly_fail(error, SERVE_ERROR_HEAD_TOO_LARGE, "the URL and headers may be at most %d KiB",
                               REQUEST_HEAD_BYTES_MAX >> 10);
        if (connection->received_bytes <= SMALL_BYTES && !announces_large_body(head, head_end))
            return true;
        if (!check_head(connection, error))
            return false;
    }
    if (connection->received_bytes > REQUEST_BODY_BYTES_MAX + FRAMING_BYTES)
        return mayfly_fail(error, SERVE_ERROR_TOO_LARGE, "a body may be at most %d MiB",
                           REQUEST_BODY_BYTES_MAX >> 20);
    return buffered_bytes <= BUFFERED_BYTES_MAX ||
           mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                       "the server is overloaded: it holds %d MiB of requests already",
                       BUFFERED_BYTES_MAX >> 20);
}

/* Accounts for the last `size` bytes of the input. */
static void receive(struct connection *connection, size_t size)
{
    if (!connection->received_bytes)
        connection->began_s = clock_now_s();
    connection->received_bytes += size;
    buffered_bytes += size;

    size_t room = connection->admitted ? 0 : REQUEST_HEAD_BYTES_MAX - connection->head.size;
    size_t kept = size < room ? size : room;
    if (kept) {
        struct evbuffer *input = bufferevent_get_input(connection->stream);
        const unsigned char *unread = allocated(evbuffer_pullup(input, -1));
        buffer_append(&connection->head, unread + evbuffer_get_length(input) - size, kept);
    }

    double left_s = connection->began_s + ARRIVAL_S +
                    (double)connection->received_bytes / ARRIVAL_BYTES_PER_S - clock_now_s();
    fiber_set_timer(connection->timer, left_s < STALL_S ? left_s : STALL_S);
    struct mayfly_error error;
    if (!check_progress(connection, &error))
        refuse(connection, &error);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *argument)
{
    (void)input;
    struct connection *connection = argument;
    if (change->n_added && !connection->answering && !connection->refused)
        receive(connection, change->n_added);
}

static void on_close(struct evhttp_connection *http, void *argument)
{
    (void)http;
    struct connection *connection = argument;
    if (connection->user && connection->user->fiber)
        fiber_cancel(connection->user->fiber);
    forget_request(connection);
    evbuffer_remove_cb(bufferevent_get_input(connection->stream), on_input, connection);
    event_free(connection->timer);
    event_free(connection->watch);
    by_fd[connection->fd] = NULL;
    open_count--;
    free(connection);
}

static void on_timer(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct connection *connection = argument;
    if (connection->received_bytes && !connection->refused) {
        struct mayfly_error error;
        mayfly_fail(&error, SERVE_ERROR_TOO_SLOW,
                    "a request must arrive within %d s, and 1 s more for each %d KiB", ARRIVAL_S,
                    ARRIVAL_BYTES_PER_S >> 10);
        refuse(connection, &error);
    }
    evhttp_connection_free(connection->http);
}

/*
 * Runs when the socket becomes readable while a request is being answered. Either the client has left, or it
 * has sent its next request, after which the socket is no longer watched.
 */
static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct connection *connection = argument;
    char byte;
    ssize_t size = recv(fd, &byte, 1, MSG_PEEK);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        event_add(connection->watch, NULL);
    else if (size <= 0 && connection->user && connection->user->fiber)
        fiber_cancel(connection->user->fiber);
}

static void on_answered(struct evhttp_request *request, void *argument)
{
    (void)request;
    struct connection *connection = argument;
    forget_request(connection);
    event_del(connection->watch);
    fiber_set_timer(connection->timer, KEEP_ALIVE_S);
    size_t pipelined = evbuffer_get_length(bufferevent_get_input(connection->stream));
    if (pipelined)
        receive(connection, pipelined);
}

static void register_connection(struct connection *connection)
{
    size_t fd = connection->fd;
    if (fd >= by_fd_size) {
        size_t size = 2 * fd + 1;
        by_fd = allocated(reallocarray(by_fd, size, sizeof(void *)));
        while (by_fd_size < size)
            by_fd[by_fd_size++] = NULL;
    }
    by_fd[fd] = connection;
    open_count++;
}

/*
 * Runs after libevent has made its own connection, which is the argument of the stream's callbacks, and
 * before anything has been read.
 */
static void adopt(evutil_socket_t unused, short what, void *stream)
{
    (void)unused, (void)what;
    void *http = NULL;
    bufferevent_getcb(stream, NULL, NULL, NULL, &http);
    if (http) {
        struct connection *connection = allocated(malloc(sizeof *connection));
        *connection = (struct connection){.stream = stream, .http = http, .fd = bufferevent_getfd(stream)};
        connection->timer = allocated(evtimer_new(fiber_loop(), on_timer, connection));
        connection->watch =
            allocated(event_new(fiber_loop(), connection->fd, EV_READ, on_readable, connection));
        allocated(evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection));
        evhttp_connection_set_closecb(http, on_close, connection);
        bufferevent_set_timeouts(stream, NULL, &(struct timeval){STALL_S, 0});
        fiber_set_timer(connection->timer, FIRST_BYTE_S);
        register_connection(connection);
    }
    bufferevent_decref(stream);
}

static struct bufferevent *make_stream(struct event_base *loop, void *unused)
{
    (void)unused;
    struct bufferevent *stream = allocated(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_set_max_single_write(stream, 1 << 20);
    bufferevent_incref(stream);
    if (event_base_once(loop, -1, EV_TIMEOUT, adopt, stream, NULL) != 0)
        allocated(NULL);
    return stream;
}

void connection_supervise(struct evhttp *http, bool (*admit)(struct request *request))
{
    admit_request = admit;
    evhttp_set_bevcb(http, make_stream, NULL);
    evhttp_set_max_headers_size(http, REQUEST_HEAD_BYTES_MAX);
    evhttp_set_max_body_size(http, REQUEST_BODY_BYTES_MAX);
}

void connection_claim(struct evhttp_request *request, struct connection_user *user)
{
    struct bufferevent *stream = evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    struct connection *connection = user->connection = by_fd[bufferevent_getfd(stream)];
    connection->user = user;
    connection->answering = true;
    answering_count++;
    buffer_free(&connection->head);
    bufferevent_disable(stream, EV_READ);
    event_del(connection->timer);
    event_add(connection->watch, NULL);
    evhttp_request_set_on_complete_cb(request, on_answered, connection);
}

void connection_release(struct connection_user *user)
{
    if (user->connection)
        user->connection->user = NULL;
    user->connection = NULL;
}

bool connection_any_busy(void)
{
    return answering_count;
}

unsigned connection_count(void)
{
    return open_count;
}
