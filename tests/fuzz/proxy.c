/*
 * Fuzzes the proxy's HTTP. The input is split at each 0xff into pieces, which the guest and the server send
 * by turns. All that goes to the server is then read again, by a strict reader that shares no code with
 * llhttp: each request must name the right host, and hold the rule's header once. No value may go to the
 * guest.
 */
#include "proxy/exchange.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define VALUE                                                                                                \
    "\xff"                                                                                                   \
    "value" /* no piece can hold this */

static const struct proxy_destination destination = {"api.test", 8443};
static size_t question_count;

const char *exchange_ask_rule(const struct proxy_destination *asked)
{
    assert(strcmp(asked->name, destination.name) == 0);
    question_count++;
    return "X-Key\0\0" VALUE "\0\0"
           "If\0asked\0\0it is gone\0";
}

/* Takes a line off `text`. NULL if the text ends first. */
static char *take_line(struct mayfly_bytes *text)
{
    char *line = (char *)text->data, *end = memmem(line, text->size, "\r\n", 2);
    if (!end)
        return NULL;
    bytes_split(text, &(struct mayfly_bytes){0}, end + 2 - line);
    *end = '\0';
    assert(strcspn(line, "\r\n") == (size_t)(end - line));
    return line;
}

static bool skip_body(struct mayfly_bytes *text, uint64_t size)
{
    assert(!memchr(text->data, 0xff, size < text->size ? size : text->size));
    return bytes_split(text, &(struct mayfly_bytes){0}, size);
}

static bool skip_chunks(struct mayfly_bytes *text)
{
    for (char *line, *end; (line = take_line(text));) {
        uint64_t size = strtoull(line, &end, 16);
        assert(end != line && !*end);
        bool is_whole = skip_body(text, size);
        line = take_line(text);
        assert(is_whole && line && !line[0]);
        if (!size)
            return true;
    }
    return false;
}

static bool is_right_host(const char *value)
{
    return strcasecmp(value, "api.test") == 0 || strcasecmp(value, "api.test.") == 0 ||
           strcasecmp(value, "api.test:8443") == 0 || strcasecmp(value, "api.test.:8443") == 0;
}

/* False if the text ends within the request's body. */
static bool check_request(struct mayfly_bytes *text)
{
    char *line = take_line(text);
    assert(line);
    const char *method = strsep(&line, " "), *target = strsep(&line, " ");
    assert(strcmp(method, "TRACE") != 0 && strcmp(method, "CONNECT") != 0);
    assert(target && (target[0] == '/' || strcmp(target, "*") == 0));
    assert(line && (strcmp(line, "HTTP/1.1") == 0 || strcmp(line, "HTTP/1.0") == 0));

    int hosts = 0, keys = 0, lengths = 0, codings = 0;
    uint64_t length = 0;
    while ((line = take_line(text)) && line[0]) {
        const char *name = strsep(&line, ":");
        assert(name[0] && !strpbrk(name, " \t") && line && line[0] == ' ' && strcasecmp(name, "if") != 0);
        const char *value = line + 1;
        bool is_key = strcasecmp(name, "x-key") == 0 || strcasecmp(name, "x_key") == 0;
        assert(is_key == (strcmp(value, VALUE) == 0));
        keys += is_key;
        if (strcasecmp(name, "host") == 0)
            hosts += is_right_host(value) ? 1 : 2;
        if (strcasecmp(name, "transfer-encoding") == 0)
            codings += strcmp(value, "chunked") == 0 ? 1 : 2;
        if (strcasecmp(name, "connection") == 0)
            assert(strcmp(value, "close") == 0 || strcmp(value, "Upgrade") == 0);
        if (strcasecmp(name, "content-length") == 0) {
            lengths += value[0] && !value[strspn(value, "0123456789")] ? 1 : 2;
            length = strtoull(value, NULL, 10);
        }
    }
    assert(line && hosts == 1 && keys == 1 && lengths + codings <= 1);
    return codings ? skip_chunks(text) : skip_body(text, length);
}

static void drain(struct buffer *to, struct buffer *from)
{
    buffer_append(to, buffer_data(from), from->size);
    buffer_clear(from);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct exchange exchange;
    struct buffer requests = {0}, replies = {0};
    exchange_init(&exchange, &destination);
    question_count = 0;
    bool is_guests_turn = true;
    for (size_t at = 0, length; at < size; at += length + 1, is_guests_turn = !is_guests_turn) {
        const uint8_t *end = memchr(data + at, 0xff, size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        buffer_append(is_guests_turn ? &exchange.guest.received : &exchange.server.received, data + at,
                      length);
        while (exchange_advance(&exchange)) {
            if (!exchange.is_tunnel)
                drain(&requests, &exchange.server.unsent);
            drain(&replies, &exchange.guest.unsent);
        }
    }
    assert(!memchr(buffer_data(&replies), 0xff, replies.size));
    assert(!exchange.is_tunnel ||
           (exchange.head.wants_websocket && memmem(buffer_data(&replies), replies.size, " 101", 4)));

    size_t count = 0;
    for (struct mayfly_bytes text = buffer_bytes(&requests); text.size;) {
        assert(++count <= question_count);
        if (!check_request(&text)) {
            assert(exchange.stage == REQUEST_BODY);
            break;
        }
    }
    exchange_free(&exchange);
    buffer_free(&requests);
    buffer_free(&replies);
    return 0;
}
