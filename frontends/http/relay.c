/* Each side is read only while the other has little left to take, so the slower one sets the pace. */
#include "frontends/http/relay.h"

#include "frontends/http/connection.h"
#include "frontends/http/forward.h"
#include "frontends/http/wire.h"
#include "service/runtime/fiber.h"

enum {
    BACKLOG_BYTES = 64 * 1024
};

struct relay {
    struct request *request;
    const struct far_end *far_end;
    struct wire *far;
    double moved_s; /* when a byte was last passed on */

    bool request_ended; /* all of it is in the far end's queue */

    struct buffer received; /* from the far end, and not yet parsed */
    bool far_ended;
    struct parser parser;
    struct incoming reply;
    bool reply_began, reply_in_chunks, reply_ended;
    bool has_switched; /* to WebSocket */
};

static void on_far_input(void *owner, struct mayfly_bytes bytes)
{
    struct relay *relay = owner;
    buffer_append(&relay->received, bytes.data, bytes.size);
    *relay->far_end->received_bytes += bytes.size;
    relay->far_ended = !bytes.size;
    if (relay->far_ended || relay->received.size > BACKLOG_BYTES)
        wire_set_reading(relay->far, false);
    fiber_wake(relay->request->fiber);
}

static void on_far_sent(void *owner)
{
    fiber_wake(((struct relay *)owner)->request->fiber);
}

/* A server that closes with some of the request unread resets the connection, after its reply. */
static void on_far_broken(void *owner)
{
    on_far_input(owner, bytes_of_string(""));
}

/* Under TLS, a connection that merely stops may have been cut by a third party. */
static bool has_ended_cleanly(const struct relay *relay)
{
    return relay->far_ended && !wire_failure(relay->far);
}

static void pass_request(struct relay *relay)
{
    struct incoming *incoming = &relay->request->incoming;
    if (relay->request_ended || wire_unsent_bytes(relay->far) > BACKLOG_BYTES)
        return;
    if (incoming->body.size) {
        *relay->far_end->sent_bytes += incoming->body.size;
        reply_send_piece(relay->far, &incoming->body, incoming->is_chunked);
        connection_want_body(relay->request->connection);
        relay->moved_s = clock_now_s();
    }
    if (!incoming->is_whole || (relay->has_switched && wire_unsent_bytes(relay->far)))
        return;
    relay->request_ended = true;
    if (relay->has_switched)
        wire_end_output(relay->far);
    else if (incoming->is_chunked)
        reply_send_piece(relay->far, &incoming->body, true);
}

static void expect_reply(struct relay *relay)
{
    incoming_init(&relay->reply);
    parser_init_for_reply(&relay->parser, &relay->reply, &relay->request->incoming);
}

static void forget_reply(struct relay *relay)
{
    parser_free(&relay->parser);
    incoming_free(&relay->reply);
}

static bool begin_reply(struct relay *relay)
{
    struct request *request = relay->request;
    relay->has_switched = relay->reply.status == HTTP_STATUS_SWITCHING_PROTOCOLS;
    if (relay->has_switched &&
        !(forward_is_websocket(&request->incoming) && forward_is_websocket(&relay->reply)))
        return mayfly_fail(&request->error, SERVE_ERROR_NO_REPLY,
                           "the reply switches to a protocol that the request did not ask for");
    /* Its Connection header may not name, and so take away, one that the edit adds. */
    forward_remove_header(&relay->reply.headers, "Connection");
    if (relay->far_end->edit_reply)
        relay->far_end->edit_reply(&relay->reply.headers);
    struct buffer head = {0};
    relay->reply_in_chunks = forward_write_reply(&head, &relay->reply, &request->incoming);
    wire_take(connection_wire(request->connection), &head);
    relay->reply_began = true;
    if (relay->has_switched) {
        connection_switch_protocol(request->connection);
        relay->request_ended = false;
        fiber_wake(request->fiber); /* the client may have sent ahead */
    }
    return true;
}

/* Leaves in `received` only what follows the reply. Interim replies, such as 100 Continue, are dropped. */
static bool parse_reply(struct relay *relay)
{
    struct mayfly_error *error = &relay->request->error;
    struct incoming *reply = &relay->reply;
    while (relay->received.size && !reply->is_whole) {
        struct mayfly_bytes rest = buffer_bytes(&relay->received);
        if (!parser_read(&relay->parser, reply, &rest, error)) {
            error->kind = SERVE_ERROR_NO_REPLY;
            return false;
        }
        buffer_consume(&relay->received, relay->received.size - rest.size);
        if (reply->has_head && reply->status < HTTP_OK && reply->status != HTTP_STATUS_SWITCHING_PROTOCOLS) {
            forget_reply(relay);
            expect_reply(relay);
        }
    }
    if (has_ended_cleanly(relay) && !reply->is_whole)
        parser_read_end(&relay->parser);
    return relay->reply_began || !reply->has_head || begin_reply(relay);
}

static bool pass_reply(struct relay *relay)
{
    struct wire *client = connection_wire(relay->request->connection);
    if (wire_unsent_bytes(client) > BACKLOG_BYTES)
        return true;
    if (!parse_reply(relay))
        return false;
    struct buffer *body = relay->has_switched ? &relay->received : &relay->reply.body;
    if (body->size) {
        reply_send_piece(client, body, relay->reply_in_chunks);
        relay->moved_s = clock_now_s();
    }
    buffer_free(&relay->received);
    if (!relay->reply_ended && (relay->has_switched ? has_ended_cleanly(relay) : relay->reply.is_whole)) {
        relay->reply_ended = true;
        if (relay->reply_in_chunks)
            reply_send_piece(client, body, true);
    }
    if (!relay->far_ended)
        wire_set_reading(relay->far, true);
    return !relay->far_ended || relay->reply_ended ||
           mayfly_fail(&relay->request->error, SERVE_ERROR_NO_REPLY,
                       "the connection was closed before a whole reply had come");
}

/* A server may answer first, and then go on reading. */
static bool is_over(const struct relay *relay)
{
    return relay->reply_ended &&
           (relay->far_ended || (relay->request_ended && !wire_unsent_bytes(relay->far)));
}

static bool run(struct relay *relay)
{
    struct request *request = relay->request;
    for (;;) {
        if (request->incoming.is_malformed)
            return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the request's body is not valid HTTP");
        if (fiber_cancelled() || *relay->far_end->is_cut)
            return error_cancelled(&request->error);
        pass_request(relay);
        if (!pass_reply(relay))
            return false;
        if (is_over(relay))
            return true;
        if (!fiber_sleep(relay->far_end->is_patient ? FIBER_NEVER : relay->moved_s + RELAY_IDLE_S))
            return mayfly_fail(&request->error, SERVE_ERROR_NO_REPLY, "no reply came for %d s", RELAY_IDLE_S);
    }
}

/* Closing could drop the end of a body that the far end has answered, and has yet to read. */
static void linger(struct relay *relay)
{
    wire_end_output(relay->far);
    double deadline_s = clock_now_s() + WIRE_STALL_S;
    while (!relay->far_ended && !*relay->far_end->is_cut && !fiber_cancelled() && fiber_sleep(deadline_s))
        continue;
}

bool relay_exchange(struct request *request, const struct far_end *far_end)
{
    static const struct wire_handlers handlers = {on_far_input, on_far_sent, on_far_broken};
    struct relay relay = {.request = request, .far_end = far_end, .moved_s = clock_now_s()};
    relay.far = wire_open(far_end->fd, &handlers, &relay);
    wire_make_patient(relay.far);
    if (far_end->prepare)
        far_end->prepare(relay.far, far_end->context);
    expect_reply(&relay);
    struct buffer head = {0};
    forward_write_request(&head, &request->incoming);
    *far_end->sent_bytes += head.size;
    wire_take(relay.far, &head);

    bool is_whole = (!request->connection || connection_meet_expectation(request->connection)) && run(&relay);
    /* To a client of HTTP/1.0, or after a switch, an orderly close would be the end of the reply. */
    bool ends_by_closing = request->incoming.is_http_1_0 || (relay.has_switched && wire_failure(relay.far));
    if (relay.reply_began && !relay.reply_ended && ends_by_closing && request->connection)
        wire_break(connection_wire(request->connection));
    if (relay.reply_began) {
        request->incoming.keeps_alive &= is_whole;
        request_end_reply(request);
    }
    if (is_whole && (request->incoming.announced_bytes || request->incoming.is_chunked))
        linger(&relay);
    wire_close(relay.far);
    forget_reply(&relay);
    buffer_free(&relay.received);
    return is_whole;
}
