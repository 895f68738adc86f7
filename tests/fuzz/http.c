/*
 * Fuzzes the reader of requests. The input's first byte is a size, and the rest is what a client sends. It is
 * read once whole and once in pieces of that size, and both must find the same requests.
 */
#include "frontends/http/parser.h"

#include <assert.h>
#include <sys/queue.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void describe(struct buffer *account, const struct incoming *incoming)
{
    buffer_printf(account, "%s %s %d\n", incoming->method, buffer_data(&incoming->target),
                  incoming->keeps_alive);
    assert(strlen(buffer_data(&incoming->target)) == incoming->target.size);
    assert(!incoming->announced_bytes || incoming->announced_bytes == incoming->body.size);
    const struct evkeyval *header;
    TAILQ_FOREACH (header, &incoming->headers, next) {
        assert(!strpbrk(header->key, "\r\n") && !strpbrk(header->value, "\r\n"));
        buffer_printf(account, "%s: %s\n", header->key, header->value);
    }
    buffer_append(account, incoming->body.data, incoming->body.size);
}

static struct buffer read_in_pieces(struct mayfly_bytes rest, size_t piece_size)
{
    struct buffer account = {0};
    struct parser parser;
    struct incoming incoming;
    struct mayfly_bytes piece = {0};
    struct mayfly_error error;
    parser_init(&parser);
    incoming_init(&incoming);
    for (bool is_open = true; is_open && (piece.size || rest.size);) {
        if (!piece.size)
            bytes_split(&rest, &piece, piece_size < rest.size ? piece_size : rest.size);
        is_open = parser_read(&parser, &incoming, &piece, &error);
        if (is_open && incoming.is_whole) {
            describe(&account, &incoming);
            is_open = incoming.keeps_alive;
            incoming_free(&incoming);
            incoming_init(&incoming);
        }
    }
    incoming_free(&incoming);
    parser_free(&parser);
    return account;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct mayfly_bytes sent = {data + 1, size - 1};
    struct buffer whole = read_in_pieces(sent, SIZE_MAX), split = read_in_pieces(sent, 1 + data[0] % 32);
    assert(whole.size == split.size && memcmp(buffer_data(&whole), buffer_data(&split), whole.size) == 0);
    buffer_free(&whole);
    buffer_free(&split);
    return 0;
}
