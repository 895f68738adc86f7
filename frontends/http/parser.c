/* llhttp does the parsing. This gathers what it finds, and holds a request to the limits on its size. */
#include "frontends/http/parser.h"

#include "service/runtime/errors.h"

#include <event2/http.h>
#include <stdio.h>
#include <strings.h>

enum {
    FRAMING_BYTES_MAX = 4 << 20, /* on top of the body, for the head, the sizes of chunks, and trailers */
    SKIP_BODY = 1,               /* llhttp's word for it */
};

void incoming_init(struct incoming *incoming)
{
    *incoming = (struct incoming){.method = "", .headers.tqh_last = &incoming->headers.tqh_first};
}

void incoming_free(struct incoming *incoming)
{
    evhttp_clear_headers(&incoming->headers);
    buffer_free(&incoming->target);
    buffer_free(&incoming->body);
}

static struct parser *parser_of(llhttp_t *state)
{
    return state->data;
}

static int on_target(llhttp_t *state, const char *text, size_t size)
{
    buffer_append(&parser_of(state)->incoming->target, text, size);
    return HPE_OK;
}

static int on_target_end(llhttp_t *state)
{
    parser_of(state)->past_target = true;
    return HPE_OK;
}

static int on_name(llhttp_t *state, const char *text, size_t size)
{
    if (!parser_of(state)->incoming->has_head)
        buffer_append(&parser_of(state)->name, text, size);
    return HPE_OK;
}

static int on_value(llhttp_t *state, const char *text, size_t size)
{
    if (!parser_of(state)->incoming->has_head)
        buffer_append(&parser_of(state)->value, text, size);
    return HPE_OK;
}

/* The trailers of a chunked body come here too. They are dropped, since the head has been judged by then. */
static int on_header_end(llhttp_t *state)
{
    struct parser *parser = parser_of(state);
    struct buffer *value = &parser->value;
    while (value->size && strchr(" \t", value->data[value->size - 1]))
        buffer_truncate(value, value->size - 1);
    int status =
        parser->incoming->has_head
            ? 0
            : evhttp_add_header(&parser->incoming->headers, buffer_data(&parser->name), buffer_data(value));
    buffer_truncate(&parser->name, 0);
    buffer_truncate(value, 0);
    return status;
}

static int on_head_end(llhttp_t *state)
{
    struct incoming *incoming = parser_of(state)->incoming;
    incoming->has_head = true;
    incoming->method = llhttp_method_name(state->method);
    incoming->is_http_1_0 = state->http_minor == 0;
    /* HTTP/1.0 has no chunks, so a proxy may have put the end of such a body elsewhere (RFC 9112, 6.1). */
    bool is_doubtful = incoming->is_http_1_0 && state->flags & F_TRANSFER_ENCODING;
    incoming->keeps_alive = llhttp_should_keep_alive(state) && state->method != HTTP_CONNECT && !is_doubtful;
    incoming->announced_bytes = state->content_length;
    incoming->has_length = state->flags & F_CONTENT_LENGTH;
    incoming->is_chunked = state->flags & F_CHUNKED;
    incoming->asks_upgrade = state->flags & F_UPGRADE && state->flags & F_CONNECTION_UPGRADE;
    state->upgrade = false; /* a client that offers another protocol, as Java's does, goes on in this one */
    int status = incoming->status = state->status_code;
    if (state->type == HTTP_RESPONSE)
        incoming->lacks_body |= status < HTTP_OK || status == HTTP_NOCONTENT || status == HTTP_NOTMODIFIED;
    if (state->http_major != 1 || (state->type == HTTP_RESPONSE && status < HTTP_STATUS_CONTINUE))
        return -1;
    return incoming->lacks_body ? SKIP_BODY : HPE_OK;
}

static int on_body(llhttp_t *state, const char *bytes, size_t size)
{
    buffer_append(&parser_of(state)->incoming->body, bytes, size);
    return HPE_OK;
}

static int on_end(llhttp_t *state)
{
    struct parser *parser = parser_of(state);
    parser->incoming->is_whole = true;
    parser->past_target = false;
    parser_free(parser);
    return HPE_PAUSED;
}

static void init(struct parser *parser, llhttp_type_t type)
{
    static const llhttp_settings_t callbacks = {.on_url = on_target,
                                                .on_url_complete = on_target_end,
                                                .on_status = on_target,
                                                .on_header_field = on_name,
                                                .on_header_value = on_value,
                                                .on_header_value_complete = on_header_end,
                                                .on_headers_complete = on_head_end,
                                                .on_body = on_body,
                                                .on_message_complete = on_end};
    *parser = (struct parser){0};
    llhttp_init(&parser->state, type, &callbacks);
    parser->state.data = parser;
}

void parser_init(struct parser *parser)
{
    init(parser, HTTP_REQUEST);
}

void parser_init_for_reply(struct parser *parser, struct incoming *reply, const struct incoming *request)
{
    init(parser, HTTP_RESPONSE);
    parser->incoming = reply;
    parser->past_target = true;
    reply->is_streamed = true;
    reply->lacks_body = strcmp(request->method, "HEAD") == 0;
}

void parser_free(struct parser *parser)
{
    buffer_free(&parser->name);
    buffer_free(&parser->value);
}

/* Returns how many of the bytes llhttp took: 0 if they are malformed. */
static size_t feed(struct parser *parser, const char *bytes, size_t size)
{
    llhttp_errno_t status = llhttp_execute(&parser->state, bytes, size);
    if (status != HPE_PAUSED)
        return status == HPE_OK ? size : 0;
    size = llhttp_get_error_pos(&parser->state) - bytes;
    llhttp_resume(&parser->state);
    return size;
}

/*
 * The same for at most one line of the head, in which two habits that llhttp refuses are put right. curl
 * sends a query's UTF-8 as it was typed, and people who type a whole request end its lines with LF alone.
 */
static size_t feed_head(struct parser *parser, const char *bytes, size_t size)
{
    size_t plain = 0;
    while (plain < size && bytes[plain] != '\n' && (parser->past_target || !(bytes[plain] & 0x80)))
        parser->after_return = bytes[plain++] == '\r';
    if (plain)
        return feed(parser, bytes, plain);

    char escape[4];
    const char *spelling = parser->after_return ? "\n" : "\r\n";
    if (bytes[0] != '\n') {
        snprintf(escape, sizeof escape, "%%%02X", (unsigned char)bytes[0]);
        spelling = escape;
    }
    parser->after_return = false;
    return feed(parser, spelling, strlen(spelling)) ? 1 : 0;
}

static bool fail_as_malformed(const struct parser *parser, struct mayfly_error *error)
{
    if (parser->state.type == HTTP_RESPONSE)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the reply is not valid HTTP/1: %s",
                           llhttp_get_error_reason(&parser->state));
    if (llhttp_get_errno(&parser->state) == HPE_INVALID_METHOD)
        return mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                           "the request does not start with a method of HTTP");
    if (parser->incoming->has_head && parser->state.http_major != 1)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the server speaks only HTTP/1.1 and HTTP/1.0");
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the request is not valid HTTP: %s",
                       llhttp_get_error_reason(&parser->state));
}

static bool check_body(const struct incoming *incoming, struct mayfly_error *error)
{
    if (!incoming->is_streamed &&
        (incoming->announced_bytes > REQUEST_BODY_BYTES_MAX || incoming->body.size > REQUEST_BODY_BYTES_MAX ||
         incoming->sent_bytes > REQUEST_BODY_BYTES_MAX + FRAMING_BYTES_MAX))
        return mayfly_fail(error, SERVE_ERROR_TOO_LARGE, "a body may be at most %d MiB",
                           REQUEST_BODY_BYTES_MAX >> 20);
    const char *coding = evhttp_find_header(&incoming->headers, "Transfer-Encoding");
    return !coding || (strcasecmp(coding, "chunked") == 0 && incoming->is_chunked) ||
           mayfly_fail(error, SERVE_ERROR_UNSUPPORTED, "the only Transfer-Encoding is chunked");
}

static bool count_fed(struct parser *parser, struct mayfly_bytes *input, size_t size,
                      struct mayfly_error *error)
{
    bytes_split(input, &(struct mayfly_bytes){0}, size);
    parser->incoming->sent_bytes += size;
    return size || fail_as_malformed(parser, error);
}

bool parser_read_head(struct parser *parser, struct incoming *incoming, struct mayfly_bytes *input,
                      struct mayfly_error *error)
{
    parser->incoming = incoming;
    while (input->size && !incoming->has_head) {
        size_t room = REQUEST_HEAD_BYTES_MAX - incoming->sent_bytes;
        if (!room)
            return mayfly_fail(error, SERVE_ERROR_HEAD_TOO_LARGE, "the %s may be at most %d KiB",
                               parser->state.type == HTTP_REQUEST ? "URL and headers" : "reply's headers",
                               REQUEST_HEAD_BYTES_MAX >> 10);
        if (!count_fed(parser, input, feed_head(parser, input->data, input->size < room ? input->size : room),
                       error))
            return false;
    }
    return true;
}

bool parser_read(struct parser *parser, struct incoming *incoming, struct mayfly_bytes *input,
                 struct mayfly_error *error)
{
    if (!parser_read_head(parser, incoming, input, error))
        return false;
    if (!incoming->has_head)
        return true;
    return check_body(incoming, error) &&
           (!input->size || incoming->is_whole ||
            (count_fed(parser, input, feed(parser, input->data, input->size), error) &&
             check_body(incoming, error)));
}

void parser_read_end(struct parser *parser)
{
    if (parser->incoming->has_head)
        llhttp_finish(&parser->state);
}
