/*
 * A connection goes round three states: a request arrives, it is answered, and the rest of its reply is sent.
 * The socket is read in all of them, so that a client that leaves is noticed. What it sends ahead is kept
 * until its turn. A streamed request is answered while its body is still arriving.
 */
#include "frontends/http/connection.h"

#include "common/report.h"
#include "frontends/http/budget.h"
#include "frontends/http/tls.h"
#include "frontends/http/wire.h"
#include "service/runtime/fiber.h"

#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>

enum {
    FIRST_BYTE_S = 10,
    KEEP_ALIVE_S = 120,
    ARRIVAL_S = 10,              /* for a request to arrive, from its first byte... */
    ARRIVAL_BYTES_PER_S = 65536, /* ...and a second more for each of these */
    LINGER_S = 2,                /* for a client to finish sending, so that it can read the last reply */
    SMALL_BYTES = 64 * 1024,     /* a request is left to its handler if it is no larger */
};

enum state {
    ARRIVING,
    ANSWERING,
    SENDING,
    LINGERING, /* closing a socket with bytes unread resets it, and the client would lose its reply */
};

struct connection {
    const struct connection_handlers *handlers;
    struct wire *wire;
    struct event *timer;
    struct parser parser;
    struct buffer ahead; /* of the requests after the one that is being answered */
    enum state state;
    bool is_last;      /* no request may follow the one whose reply is being sent */
    bool has_switched; /* from HTTP to another protocol */

    struct request *request; /* that is arriving or being answered, if any */
    double began_s;
    bool admitted;
};

static unsigned open_count, busy_count;

static bool is_busy(enum state state)
{
    return state == ANSWERING || state == SENDING;
}

static void set_state(struct connection *connection, enum state state)
{
    busy_count += is_busy(state) - is_busy(connection->state);
    connection->state = state;
}

static void close_connection(void *owner)
{
    struct connection *connection = owner;
    struct request *request = connection->request;
    if (request)
        request->connection = NULL;
    if (request && connection->state == ANSWERING)
        fiber_cancel(request->fiber);
    else if (request)
        request_free(request);
    set_state(connection, LINGERING);
    wire_close(connection->wire);
    event_free(connection->timer);
    parser_free(&connection->parser);
    buffer_free(&connection->ahead);
    open_count--;
    free(connection);
}

static void begin_answering(struct connection *connection)
{
    event_del(connection->timer);
    set_state(connection, ANSWERING);
}

/* Sends the request's error before all of it has come. */
static void refuse(struct connection *connection)
{
    begin_answering(connection);
    connection->request->incoming.keeps_alive = false;
    request_finish(connection->request);
}

bool connection_meet_expectation(struct connection *connection)
{
    struct request *request = connection->request;
    const char *expectation = request_header(request, "Expect");
    if (!expectation || request->incoming.is_http_1_0 || request->incoming.is_whole)
        return true;
    if (strcasecmp(expectation, "100-continue") != 0)
        return mayfly_fail(&request->error, SERVE_ERROR_EXPECTATION, "the only Expect is 100-continue");
    wire_copy(connection->wire, bytes_of_string("HTTP/1.1 100 Continue\r\n\r\n"));
    return true;
}

/* Reads more of the request, and judges what there is of it. */
static bool read_more(struct connection *connection, struct mayfly_bytes *input)
{
    struct request *request = connection->request;
    if (wire_lacks_tls(connection->wire))
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "this port speaks only TLS: use https:// in place of http://");
    struct incoming *incoming = &request->incoming;
    bool had_head = incoming->has_head;
    size_t had_bytes = incoming->body.size;
    struct mayfly_error problem;
    bool sound = parser_read_head(&connection->parser, incoming, input, &problem);
    if (incoming->has_head && !had_head) {
        incoming->is_streamed = connection->handlers->is_streamed(request);
        if (!request_read_head(request))
            return false;
    }
    sound = sound && parser_read(&connection->parser, incoming, input, &problem);
    if (incoming->is_streamed) {
        if (!sound)
            request->error = problem;
        return sound;
    }
    request_hold(request, incoming->body.size - had_bytes);

    /* A stranger is told so before anything else, and any refusal is then in the route's own dialect. */
    bool is_large = incoming->announced_bytes > SMALL_BYTES || incoming->sent_bytes > SMALL_BYTES;
    if (incoming->has_head && is_large && !connection->admitted &&
        !(connection->admitted = connection->handlers->admit(request)))
        return false;
    if (!sound)
        request->error = problem;
    return sound && (!is_large || budget_check(BUDGET_BODIES, request->payer, &request->error)) &&
           (had_head || !incoming->has_head || connection_meet_expectation(connection));
}

static bool starts_with_line_break(struct mayfly_bytes bytes)
{
    const char *text = bytes.data;
    return bytes.size && (text[0] == '\r' || text[0] == '\n');
}

/* Takes from `input` what belongs to the request that is arriving. */
static void receive(struct connection *connection, struct mayfly_bytes *input)
{
    /* Some clients end a body with a line break too many, which starts no request. */
    while (!connection->request && starts_with_line_break(*input))
        bytes_take(input, &(char){0}, 1);
    if (!input->size)
        return;
    if (!connection->request) {
        connection->request = request_new(connection);
        connection->request->is_secure = tls_is_serving();
        connection->began_s = clock_now_s();
        connection->admitted = false;
    }

    struct request *request = connection->request;
    if (!read_more(connection, input)) {
        refuse(connection);
    } else if (request->incoming.is_whole || request->incoming.is_streamed) {
        begin_answering(connection);
        connection->handlers->start(request);
    } else {
        double left_s = connection->began_s + ARRIVAL_S +
                        (double)request->incoming.sent_bytes / ARRIVAL_BYTES_PER_S - clock_now_s();
        fiber_set_timer(connection->timer, left_s < WIRE_STALL_S ? left_s : WIRE_STALL_S);
    }
}

static struct incoming *streamed_request(const struct connection *connection)
{
    bool is_streamed = connection->state == ANSWERING && connection->request->incoming.is_streamed;
    return is_streamed ? &connection->request->incoming : NULL;
}

static void receive_streamed(struct connection *connection, struct incoming *incoming,
                             struct mayfly_bytes *input)
{
    if (connection->has_switched)
        buffer_append(&incoming->body, input->data, input->size);
    else if (!incoming->is_malformed)
        incoming->is_malformed =
            !parser_read(&connection->parser, incoming, input, &(struct mayfly_error){0});
    if (incoming->is_malformed)
        incoming->is_whole = false;
    if (!incoming->is_whole)
        input->size = 0;
    fiber_wake(connection->request->fiber);
}

static bool has_room(const struct connection *connection)
{
    const struct incoming *streamed = streamed_request(connection);
    return connection->is_last ||
           (connection->ahead.size <= SMALL_BYTES && (!streamed || streamed->body.size <= SMALL_BYTES));
}

void connection_want_body(struct connection *connection)
{
    wire_set_reading(connection->wire, has_room(connection));
}

void connection_switch_protocol(struct connection *connection)
{
    struct incoming *incoming = &connection->request->incoming;
    connection->has_switched = true;
    incoming->is_whole = false;
    buffer_append(&incoming->body, connection->ahead.data, connection->ahead.size);
    buffer_free(&connection->ahead);
}

/* A client that has closed only its sending side is still sent what its cancelled call has to say. */
static void on_input_end(struct connection *connection)
{
    if (connection->state == ANSWERING && connection->has_switched) {
        connection->request->incoming.is_whole = true;
        fiber_wake(connection->request->fiber);
    } else if (connection->state == ANSWERING) {
        fiber_cancel(connection->request->fiber);
    } else if (connection->state != SENDING) {
        wire_end_output(connection->wire);
        close_connection(connection);
    }
}

static void on_input(void *owner, struct mayfly_bytes input)
{
    struct connection *connection = owner;
    if (!input.size) {
        on_input_end(connection);
        return;
    }
    struct incoming *streamed = streamed_request(connection);
    if (streamed && !streamed->is_whole)
        receive_streamed(connection, streamed, &input);
    else if (connection->state == ARRIVING)
        receive(connection, &input);
    if (input.size && !connection->is_last)
        buffer_append(&connection->ahead, input.data, input.size);
    if (!has_room(connection))
        wire_set_reading(connection->wire, false);
}

static void on_sent(void *owner)
{
    struct connection *connection = owner;
    if (streamed_request(connection))
        fiber_wake(connection->request->fiber);
    if (connection->state != SENDING)
        return;
    if (connection->is_last) {
        set_state(connection, LINGERING);
        wire_end_output(connection->wire);
        fiber_set_timer(connection->timer, LINGER_S);
    } else {
        set_state(connection, ARRIVING);
        fiber_set_timer(connection->timer, KEEP_ALIVE_S);
        struct mayfly_bytes rest = buffer_bytes(&connection->ahead);
        receive(connection, &rest);
        buffer_consume(&connection->ahead, connection->ahead.size - rest.size);
        buffer_trim(&connection->ahead);
    }
    wire_set_reading(connection->wire, has_room(connection));
}

static void on_timer(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct connection *connection = argument;
    if (!connection->request) {
        wire_end_output(connection->wire);
        close_connection(connection);
        return;
    }
    mayfly_fail(&connection->request->error, SERVE_ERROR_TOO_SLOW,
                "a request must arrive within %d s, and 1 s more for each %d KiB", ARRIVAL_S,
                ARRIVAL_BYTES_PER_S >> 10);
    refuse(connection);
}

void connection_open(int fd, const struct connection_handlers *handlers)
{
    static const struct wire_handlers wire_handlers = {on_input, on_sent, close_connection};
    struct connection *connection = allocated(calloc(1, sizeof *connection));
    connection->handlers = handlers;
    connection->wire = wire_open(fd, &wire_handlers, connection);
    if (tls_is_serving())
        wire_secure(connection->wire, tls_accept());
    connection->timer = allocated(evtimer_new(fiber_loop(), on_timer, connection));
    parser_init(&connection->parser);
    fiber_set_timer(connection->timer, FIRST_BYTE_S);
    open_count++;
}

struct wire *connection_wire(struct connection *connection)
{
    return connection->wire;
}

void connection_end_reply(struct connection *connection)
{
    connection->is_last = !connection->request->incoming.keeps_alive;
    connection->request->connection = NULL;
    connection->request = NULL;
    set_state(connection, SENDING);
    wire_flush(connection->wire);
}

bool connection_any_busy(void)
{
    return busy_count;
}

unsigned connection_count(void)
{
    return open_count;
}
