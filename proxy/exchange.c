/* llhttp reads both directions, and is paused at the end of each message. */
#include "proxy/exchange.h"

#define STOP (-1) /* from a callback */

static int stop_for(struct exchange *exchange, struct refusal refusal)
{
    exchange->refusal = refusal;
    return STOP;
}

/* Trailers come through the same callbacks as headers, and are dropped. */
static int on_head_text(llhttp_t *parser, const char *text, size_t size)
{
    struct exchange *exchange = parser->data;
    if (exchange->stage != REQUEST_HEAD)
        return 0;
    if (exchange->head.strings.size + size > HEAD_BYTES_MAX)
        return stop_for(exchange, (struct refusal){431, "a request's head may be at most 64 KiB"});
    if (memchr(text, '\0', size))
        return STOP;
    buffer_append(&exchange->head.strings, text, size);
    return 0;
}

static int on_head_text_end(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    if (exchange->stage == REQUEST_HEAD)
        buffer_append_byte(&exchange->head.strings, '\0');
    return 0;
}

static int on_value_end(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    struct buffer *strings = &exchange->head.strings;
    while (strings->data[strings->size - 1] == ' ' || strings->data[strings->size - 1] == '\t')
        buffer_truncate(strings, strings->size - 1);
    return on_head_text_end(parser);
}

static int on_request_head(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    struct buffer *unsent = &exchange->server.unsent;
    size_t size_before = unsent->size;
    struct refusal refusal = head_check(&exchange->head, parser, &exchange->destination);
    if (!refusal.status && exchange->server_problem)
        refusal = (struct refusal){502, exchange->server_problem};
    if (!refusal.status)
        refusal = head_write(unsent, &exchange->head, parser, exchange_ask_rule(&exchange->destination));
    if (refusal.status) {
        buffer_truncate(unsent, size_before);
        return stop_for(exchange, refusal);
    }
    parser->upgrade = false; /* that is for the reply to decide */
    exchange->stage = REQUEST_BODY;
    exchange->awaits_reply = true;
    exchange->is_last = exchange->head.is_last;
    return 0;
}

static int on_request_body(llhttp_t *parser, const char *data, size_t size)
{
    struct exchange *exchange = parser->data;
    struct buffer *unsent = &exchange->server.unsent;
    bool as_chunk = exchange->head.is_chunked && size;
    if (as_chunk)
        buffer_printf(unsent, "%zx\r\n", size);
    buffer_append(unsent, data, size);
    if (as_chunk)
        buffer_append_string(unsent, "\r\n");
    return 0;
}

static int on_request_end(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    if (exchange->head.is_chunked)
        buffer_append_string(&exchange->server.unsent, "0\r\n\r\n");
    exchange->stage = REQUEST_SENT;
    return HPE_PAUSED;
}

static int on_reply_head(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    int status = parser->status_code;
    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS && !(exchange->head.wants_websocket && parser->upgrade))
        return STOP;
    parser->upgrade = false;
    bool has_no_body = status < HTTP_STATUS_OK || status == HTTP_STATUS_NO_CONTENT ||
                       status == HTTP_STATUS_NOT_MODIFIED || exchange->request_parser.method == HTTP_HEAD;
    return has_no_body;
}

static int on_reply_end(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    exchange->is_tunnel = parser->status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;
    if (parser->status_code >= HTTP_STATUS_OK) {
        /* A server that answers before it has the whole body may take the rest for another request. */
        bool is_early = exchange->stage != REQUEST_SENT || exchange->server.unsent.size;
        exchange->is_last |= is_early || !llhttp_should_keep_alive(parser);
        exchange->awaits_reply = false;
    }
    return HPE_PAUSED;
}

static const llhttp_settings_t request_callbacks = {
    .on_url = on_head_text,
    .on_url_complete = on_head_text_end,
    .on_header_field = on_head_text,
    .on_header_field_complete = on_head_text_end,
    .on_header_value = on_head_text,
    .on_header_value_complete = on_value_end,
    .on_headers_complete = on_request_head,
    .on_body = on_request_body,
    .on_message_complete = on_request_end,
};

static const llhttp_settings_t reply_callbacks = {
    .on_headers_complete = on_reply_head,
    .on_message_complete = on_reply_end,
};

void exchange_init(struct exchange *exchange, const struct proxy_destination *destination)
{
    *exchange = (struct exchange){.destination = *destination};
    llhttp_init(&exchange->request_parser, HTTP_REQUEST, &request_callbacks);
    llhttp_init(&exchange->reply_parser, HTTP_RESPONSE, &reply_callbacks);
    exchange->request_parser.data = exchange->reply_parser.data = exchange;
    /* A reply is read only to find its end, so it may be as careless as the guest's own client allows. */
    llhttp_set_lenient_headers(&exchange->reply_parser, true);
    llhttp_set_lenient_optional_cr_before_lf(&exchange->reply_parser, true);
}

void exchange_free(struct exchange *exchange)
{
    buffer_free(&exchange->guest.received);
    buffer_free(&exchange->guest.unsent);
    buffer_free(&exchange->server.received);
    buffer_free(&exchange->server.unsent);
    buffer_free(&exchange->head.strings);
}

/* Ends the connection, with a reply of the proxy's own unless the guest has begun to get the server's. */
static void refuse(struct exchange *exchange, struct refusal refusal)
{
    exchange->is_over = true;
    if (exchange->reply_has_begun)
        return;
    struct buffer *text = &exchange->guest.unsent;
    buffer_printf(text, "HTTP/1.1 %d mayfly: %s\r\n", refusal.status, refusal.cause);
    buffer_printf(text, "Content-Type: text/plain\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n",
                  strlen("mayfly: \n") + strlen(refusal.cause));
    if (exchange->request_parser.method != HTTP_HEAD)
        buffer_printf(text, "mayfly: %s\n", refusal.cause);
}

/* Gives the parser what has been received, and sets `size` to how much it took. */
static llhttp_errno_t parse(llhttp_t *parser, const struct buffer *received, size_t *size)
{
    llhttp_errno_t result = llhttp_execute(parser, received->data, received->size);
    *size = result == HPE_PAUSED ? (size_t)(llhttp_get_error_pos(parser) - received->data) : received->size;
    return result;
}

static bool can_move(const struct traffic *from, const struct traffic *to)
{
    return from->received.size && to->unsent.size < EXCHANGE_BUFFER_BYTES;
}

static void move(struct traffic *from, struct traffic *to, size_t size)
{
    buffer_append(&to->unsent, from->received.data, size);
    buffer_consume(&from->received, size);
}

static void read_request(struct exchange *exchange)
{
    size_t size;
    llhttp_errno_t result = parse(&exchange->request_parser, &exchange->guest.received, &size);
    buffer_consume(&exchange->guest.received, size);
    if (result != HPE_OK && result != HPE_PAUSED)
        refuse(exchange, exchange->refusal.status ? exchange->refusal
                                                  : (struct refusal){400, "the request is not valid HTTP/1"});
}

static void read_reply(struct exchange *exchange)
{
    size_t size;
    llhttp_errno_t result = parse(&exchange->reply_parser, &exchange->server.received, &size);
    if (result != HPE_OK && result != HPE_PAUSED) {
        refuse(exchange, (struct refusal){502, "the server's reply is not valid HTTP/1"});
        return;
    }
    move(&exchange->server, &exchange->guest, size);
    exchange->reply_has_begun =
        result == HPE_OK || !exchange->awaits_reply; /* an interim one does not count */
    if (result == HPE_PAUSED)
        llhttp_reset(&exchange->reply_parser);
}

static void begin_next_request(struct exchange *exchange)
{
    exchange->is_over = exchange->is_last;
    exchange->stage = REQUEST_HEAD;
    exchange->reply_has_begun = false;
    buffer_clear(&exchange->head.strings);
    llhttp_reset(&exchange->request_parser);
}

static bool is_spent(const struct traffic *traffic)
{
    return traffic->has_ended && !traffic->received.size;
}

/* What a server says unasked, such as a 408 before it closes, must not pass for the next request's reply. */
static bool must_end(const struct exchange *exchange)
{
    bool is_unasked = exchange->server.received.size && !exchange->awaits_reply;
    return is_unasked || is_spent(&exchange->guest) || is_spent(&exchange->server);
}

bool exchange_advance(struct exchange *exchange)
{
    struct traffic *guest = &exchange->guest, *server = &exchange->server;
    if (exchange->is_over)
        return false;
    if (must_end(exchange))
        exchange->is_over = true;
    else if (exchange->is_tunnel && can_move(guest, server))
        move(guest, server, guest->received.size);
    else if (exchange->is_tunnel && can_move(server, guest))
        move(server, guest, server->received.size);
    else if (exchange->stage != REQUEST_SENT && can_move(guest, server))
        read_request(exchange);
    else if (can_move(server, guest))
        read_reply(exchange);
    else if (exchange->stage == REQUEST_SENT && !exchange->awaits_reply)
        begin_next_request(exchange);
    else
        return false;
    return true;
}
