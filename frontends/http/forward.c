/* The headers that concern one connection alone are those of RFC 9110, section 7.6.1. */
#include "frontends/http/forward.h"

#include <event2/http.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/queue.h>

#define SWITCH_HEADERS "Connection: Upgrade\r\nUpgrade: websocket\r\n"

enum {
    OPTIONS_BYTES_MAX = 256 /* of a Connection header, which every other header is looked for in */
};

void forward_remove_header(struct evkeyvalq *headers, const char *name)
{
    struct evkeyvalq removed = TAILQ_HEAD_INITIALIZER(removed);
    for (struct evkeyval *header = TAILQ_FIRST(headers), *next; header; header = next) {
        next = TAILQ_NEXT(header, next);
        if (strcasecmp(header->key, name) != 0)
            continue;
        TAILQ_REMOVE(headers, header, next);
        TAILQ_INSERT_TAIL(&removed, header, next);
    }
    evhttp_clear_headers(&removed);
}

static bool list_has(const char *list, const char *name)
{
    for (const char *at = list; *(at += strspn(at, ", \t"));) {
        size_t size = strcspn(at, ", \t");
        if (strncasecmp(at, name, size) == 0 && !name[size])
            return true;
        at += size;
    }
    return false;
}

bool forward_is_websocket(const struct incoming *message)
{
    const char *protocol = evhttp_find_header(&message->headers, "Upgrade");
    return message->asks_upgrade && protocol && strcasecmp(protocol, "websocket") == 0 &&
           !message->is_chunked && !message->announced_bytes && !message->is_http_1_0;
}

static void write_lasting_headers(struct buffer *head, const struct incoming *message)
{
    static const char own[] = "Connection, Content-Length, Expect, HTTP2-Settings, Keep-Alive, "
                              "Proxy-Authenticate, Proxy-Authorization, Proxy-Connection, TE, Trailer, "
                              "Transfer-Encoding, Upgrade";
    const char *options = evhttp_find_header(&message->headers, "Connection");
    if (!options || strlen(options) > OPTIONS_BYTES_MAX)
        options = "";
    const struct evkeyval *header;
    TAILQ_FOREACH (header, &message->headers, next)
        if (!list_has(own, header->key) && !list_has(options, header->key))
            buffer_printf(head, "%s: %s\r\n", header->key, header->value);
}

static void write_framing(struct buffer *head, const struct incoming *message, bool in_chunks)
{
    if (in_chunks)
        buffer_append_string(head, "Transfer-Encoding: chunked\r\n");
    else if (message->has_length)
        buffer_printf(head, "Content-Length: %" PRIu64 "\r\n", message->announced_bytes);
}

void forward_write_request(struct buffer *head, const struct incoming *request)
{
    buffer_printf(head, "%s %s HTTP/1.1\r\n", request->method, buffer_data(&request->target));
    write_lasting_headers(head, request);
    write_framing(head, request, request->is_chunked);
    buffer_append_string(head, forward_is_websocket(request) ? SWITCH_HEADERS : "Connection: close\r\n");
    buffer_append_string(head, "\r\n");
}

bool forward_write_reply(struct buffer *head, const struct incoming *reply, struct incoming *request)
{
    buffer_printf(head, "HTTP/1.%d %d ", !request->is_http_1_0, reply->status);
    for (const char *at = buffer_data(&reply->target); *at; at++)
        buffer_append(head, *at >= ' ' && *at <= '~' ? at : "?", 1);
    buffer_append_string(head, "\r\n");
    write_lasting_headers(head, reply);
    if (reply->status == HTTP_STATUS_SWITCHING_PROTOCOLS) {
        request->keeps_alive = false;
        buffer_append_string(head, SWITCH_HEADERS "\r\n");
        return false;
    }

    bool is_open_ended = !reply->has_length && !reply->lacks_body;
    bool in_chunks = is_open_ended && !request->is_http_1_0;
    if (!request->is_whole || (is_open_ended && !in_chunks))
        request->keeps_alive = false;
    if (reply->status != HTTP_NOCONTENT)
        write_framing(head, reply, in_chunks);
    if (!request->keeps_alive || request->is_http_1_0)
        buffer_printf(head, "Connection: %s\r\n", request->keeps_alive ? "keep-alive" : "close");
    buffer_append_string(head, "\r\n");
    return in_chunks;
}
