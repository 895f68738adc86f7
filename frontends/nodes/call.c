/* One request to another node, and its reply. */
#include "common/fields.h"
#include "frontends/http/forward.h"
#include "frontends/http/wire.h"
#include "frontends/nodes/places.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BACKLOG_BYTES = 1 << 20
};

struct exchange {
    struct peer_call *call;
    struct link link;
    struct wire *wire;
    double deadline_s;
    struct incoming request, reply;
    struct parser parser;
    struct mayfly_bytes unsent; /* of the body */
    struct buffer received;
    bool has_ended, is_silent;
};

static void on_input(void *owner, struct mayfly_bytes bytes)
{
    struct exchange *exchange = owner;
    buffer_append(&exchange->received, bytes.data, bytes.size);
    exchange->has_ended |= !bytes.size;
    if (exchange->has_ended || exchange->received.size > BACKLOG_BYTES)
        wire_set_reading(exchange->wire, false);
    fiber_wake(exchange->link.fiber);
}

static void on_sent(void *owner)
{
    fiber_wake(((struct exchange *)owner)->link.fiber);
}

static void on_broken(void *owner)
{
    on_input(owner, bytes_of_string(""));
}

static void send_head(struct exchange *exchange)
{
    const struct peer_call *call = exchange->call;
    struct incoming *request = &exchange->request;
    request->announced_bytes = call->body.size;
    request->has_length = call->body.size || strcmp(request->method, "GET") != 0;
    buffer_append_string(&request->target, call->target);
    const struct evkeyval *header;
    if (call->client)
        TAILQ_FOREACH (header, &call->client->incoming.headers, next)
            evhttp_add_header(&request->headers, header->key, header->value);
    else
        evhttp_add_header(&request->headers, "Host", exchange->link.place->label);
    if (call->peer)
        identity_mark(&request->headers, call->peer->name);
    struct buffer head = {0};
    forward_write_request(&head, request);
    wire_take(exchange->wire, &head);
}

static void send_body(struct exchange *exchange)
{
    struct mayfly_bytes piece, *unsent = &exchange->unsent;
    if (unsent->size && !exchange->has_ended && !wire_unsent_bytes(exchange->wire) &&
        bytes_split(unsent, &piece, unsent->size < BACKLOG_BYTES ? unsent->size : BACKLOG_BYTES))
        wire_copy(exchange->wire, piece);
}

static bool fail_exchange(struct mayfly_error *error, const char *cause)
{
    return mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "%s", cause);
}

static bool read_reply(struct exchange *exchange, struct mayfly_error *error)
{
    struct incoming *reply = &exchange->reply;
    struct mayfly_bytes rest = buffer_bytes(&exchange->received);
    bool had_ended = exchange->has_ended;
    if (!parser_read(&exchange->parser, reply, &rest, error)) {
        error->kind = SERVE_ERROR_NODE_DOWN;
        return false;
    }
    buffer_truncate(&exchange->received, 0);
    if (!had_ended)
        wire_set_reading(exchange->wire, true);
    if (exchange->call->to_fd && reply->status == HTTP_OK && reply->body.size &&
        !peer_write_piece(exchange->call->to_fd, &reply->body, error))
        return false;
    if (reply->body.size > REQUEST_BODY_BYTES_MAX)
        return mayfly_fail(error, SERVE_ERROR_TOO_LARGE, "another node's reply may be at most %d MiB",
                           REQUEST_BODY_BYTES_MAX >> 20);
    return reply->is_whole || !had_ended ||
           fail_exchange(error,
                         wire_failure(exchange->wire) ?: "it closed the connection before a whole reply");
}

static bool run(struct exchange *exchange, struct mayfly_error *error)
{
    for (;;) {
        send_body(exchange);
        if (!read_reply(exchange, error))
            return false;
        if (exchange->reply.is_whole)
            return true;
        if (fiber_cancelled())
            return error_cancelled(error);
        /* A thread's work may have taken the wake-up for what came meanwhile. */
        if (exchange->received.size || exchange->has_ended)
            continue;
        if (exchange->link.is_cut || !fiber_sleep(exchange->deadline_s)) {
            exchange->is_silent = true;
            return fail_exchange(error, "it did not answer in time");
        }
    }
}

bool place_call(struct place *place, struct peer_call *call, bool *is_silent, struct mayfly_error *error)
{
    static const struct wire_handlers handlers = {on_input, on_sent, on_broken};
    struct exchange exchange = {
        .call = call, .unsent = call->body, .deadline_s = clock_now_s() + (call->timeout_s ?: INFINITY)};
    call->status = 0;
    peer_call_free(call);
    int fd = link_open(&exchange.link, place, fmin(exchange.deadline_s, clock_now_s() + NODE_SILENCE_S));
    if (fd < 0) {
        *is_silent = errno == ETIMEDOUT || errno == EHOSTUNREACH || errno == ENETUNREACH;
        fail_exchange(error, strerror(errno));
        link_end(&exchange.link);
        return false;
    }
    exchange.wire = wire_open(fd, &handlers, &exchange);
    wire_make_patient(exchange.wire);
    link_secure(exchange.wire, &exchange.link);
    incoming_init(&exchange.request);
    incoming_init(&exchange.reply);
    exchange.request.method = call->method ?: "GET";
    parser_init_for_reply(&exchange.parser, &exchange.reply, &exchange.request);

    send_head(&exchange);
    if (run(&exchange, error)) {
        call->status = exchange.reply.status;
        call->reply = exchange.reply.body;
        exchange.reply.body = (struct buffer){0};
    }
    *is_silent = exchange.is_silent;
    wire_close(exchange.wire);
    link_end(&exchange.link);
    parser_free(&exchange.parser);
    incoming_free(&exchange.request);
    incoming_free(&exchange.reply);
    buffer_free(&exchange.received);
    return call->status;
}

bool peer_call_known(struct peer_call *call, struct mayfly_error *error)
{
    struct peer *peer = call->peer;
    if (!peer->is_up)
        return peer_fail(peer, error);
    if (place_call(peer->place, call, &(bool){false}, error) && call->status == HTTP_SERVUNAVAIL)
        peer_call_fail(call, error);
    if (call->status == HTTP_SERVUNAVAIL)
        call->status = 0;
    else if (call->status || error->kind != SERVE_ERROR_NODE_DOWN)
        return call->status;
    struct mayfly_error cause = *error;
    peer_hurry(peer);
    return peer_fail_because(peer, cause.message, error);
}

bool peer_call(struct peer_call *call, struct mayfly_error *error)
{
    call->status = 0;
    return peer_check(call->peer, error) && peer_call_known(call, error);
}

void peer_call_free(struct peer_call *call)
{
    buffer_free(&call->reply);
    document_free(&call->document);
    call->document = NULL;
}

static void parse_reply(void *argument)
{
    struct peer_call *call = argument;
    call->document = json_parse(buffer_bytes(&call->reply), &call->error);
}

yyjson_val *peer_call_json(struct peer_call *call)
{
    if (!call->document)
        work_run_if_large(call->reply.size, parse_reply, call);
    return yyjson_doc_get_root(call->document);
}

bool peer_call_fail(const struct peer_call *call, struct mayfly_error *error)
{
    SCOPED(document_free) yyjson_doc *document = json_parse(buffer_bytes(&call->reply), error);
    yyjson_val *root = yyjson_doc_get_root(document), *inner = json_get(root, "error");
    const char *message = json_get_c_string(inner) ?: json_get_c_string(json_get(inner ?: root, "message"));
    enum mayfly_error_kind kind = MAYFLY_ERROR_INTERNAL;
    for (enum mayfly_error_kind each = SERVE_ERROR_KINDS_END; each-- > MAYFLY_ERROR_INTERNAL;)
        if (error_names_of(each)->status == call->status && call->status != HTTP_INTERNAL)
            kind = each;
    return message ? mayfly_fail(error, kind, "%s", message)
                   : mayfly_fail(error, kind, "the reply has the status %d", call->status);
}

void peer_append_encoded(struct buffer *target, const char *text)
{
    char *encoded = allocated(evhttp_uriencode(text, -1, false));
    buffer_append_string(target, encoded);
    free(encoded);
}
