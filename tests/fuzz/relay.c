/*
 * Fuzzes what is passed to a sandbox's port and back. The input is taken as a request, and as the reply to
 * one. Whatever is written for the other side must read as one message, with the same body and nothing after
 * it.
 */
#include "frontends/e2b/ports.h"
#include "frontends/http/forward.h"
#include "service/runtime/keys.h"

#include <assert.h>
#include <strings.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct owner owner;
struct sandbox_list sandboxes = TAILQ_HEAD_INITIALIZER(sandboxes);

struct owner *keys_find(const char *given)
{
    return strcmp(given, "secret") == 0 ? &owner : NULL;
}

const char *request_header(const struct request *request, const char *name)
{
    return evhttp_find_header(&request->incoming.headers, name);
}

/* Reads a reply to `request`, or a request if that is NULL. Leaves in `bytes` what follows it. */
static bool read_whole(struct incoming *message, const struct incoming *request, struct mayfly_bytes *bytes)
{
    struct parser parser;
    incoming_init(message);
    if (request)
        parser_init_for_reply(&parser, message, request);
    else
        parser_init(&parser);
    bool is_sound = parser_read(&parser, message, bytes, &(struct mayfly_error){0});
    if (is_sound && request && !message->is_whole)
        parser_read_end(&parser);
    parser_free(&parser);
    return is_sound && message->is_whole;
}

static void check_copy(struct buffer *written, const struct incoming *message, const struct incoming *request,
                       bool in_chunks)
{
    if (in_chunks && message->body.size)
        buffer_printf(written, "%zx\r\n", message->body.size);
    buffer_append(written, message->body.data, message->body.size);
    if (in_chunks)
        buffer_append_string(written, message->body.size ? "\r\n0\r\n\r\n" : "0\r\n\r\n");
    struct incoming copy;
    struct mayfly_bytes rest = buffer_bytes(written);
    assert(read_whole(&copy, request, &rest) && !rest.size);
    assert(copy.status == message->status && copy.body.size == message->body.size);
    assert(memcmp(buffer_data(&copy.body), buffer_data(&message->body), copy.body.size) == 0);
    const struct evkeyval *header;
    TAILQ_FOREACH (header, &copy.headers, next) {
        assert(request || strcmp(header->key, "Host") == 0 || !keys_find(header->value));
        assert(!request || strcasecmp(header->key, "Set-Cookie") != 0 ||
               !strcasestr(header->value, ";domain="));
    }
    incoming_free(&copy);
    buffer_free(written);
}

static void try_request(struct mayfly_bytes bytes)
{
    static struct sandbox sandbox = {.owner = &owner, .access_token = "access", .traffic_token = "traffic"};
    struct request request = {.sandbox = &sandbox};
    struct incoming *incoming = &request.incoming;
    if (read_whole(incoming, NULL, &bytes) && strcmp(incoming->method, "CONNECT") != 0) {
        struct e2b_address address = e2b_read_address(incoming);
        assert(strlen(address.id) < sizeof address.id);
        struct buffer written = {0};
        if (e2b_edit_port_request(&request, address.port)) {
            forward_write_request(&written, incoming);
            check_copy(&written, incoming, NULL, incoming->is_chunked);
        }
    }
    incoming_free(incoming);
}

static void try_reply(struct mayfly_bytes bytes, uint8_t choices)
{
    struct incoming reply, request = {.method = choices & 1 ? "HEAD" : "GET", .is_http_1_0 = choices & 2};
    if (read_whole(&reply, &request, &bytes)) {
        struct buffer written = {0};
        (choices & 4 ? e2b_edit_reply_by_host : e2b_edit_reply_by_headers)(&reply.headers);
        check_copy(&written, &reply, &request, forward_write_reply(&written, &reply, &request));
    }
    incoming_free(&reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size) {
        try_request((struct mayfly_bytes){data + 1, size - 1});
        try_reply((struct mayfly_bytes){data + 1, size - 1}, data[0]);
    }
    return 0;
}
