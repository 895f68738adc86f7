/* Reads HTTP/1 requests, or a reply, from a connection's bytes as they come. It knows nothing of sockets or
 * of time. */
#ifndef HTTP_PARSER_H
#define HTTP_PARSER_H

#include "common/buffer.h"

#include <event2/keyvalq_struct.h>
#include <llhttp.h>

enum {
    REQUEST_HEAD_BYTES_MAX = 64 * 1024,
    REQUEST_BODY_BYTES_MAX = 256 << 20,
};

/* A request or a reply, as it was sent. It may not be moved, because its list of headers points into it. */
struct incoming {
    bool has_head, is_whole; /* how far it has been read */
    size_t sent_bytes;       /* so far: the head, the body, and the sizes of chunks */

    const char *method;
    struct buffer target; /* for a reply, the words after its status */
    int status;
    struct evkeyvalq headers;
    bool is_http_1_0, keeps_alive, asks_upgrade;
    bool has_length, is_chunked;
    bool lacks_body;          /* it is a reply that has none, whatever its headers say */
    uint64_t announced_bytes; /* its Content-Length, or 0 */
    struct buffer body;

    bool is_streamed;  /* its reader takes bytes out of `body` as they come, so it may have any size */
    bool is_malformed; /* in its body, which was streamed */
};

void incoming_init(struct incoming *incoming);
void incoming_free(struct incoming *incoming);

struct parser {
    llhttp_t state;
    struct incoming *incoming;
    struct buffer name, value; /* of the header that is being read */
    bool past_target;
    bool after_return; /* the last byte of the head was a CR */
};

void parser_init(struct parser *parser);
void parser_init_for_reply(struct parser *parser, struct incoming *reply, const struct incoming *request);
void parser_free(struct parser *parser);

/*
 * Takes bytes off the front of `input` and adds them to the request, until there are no more or it is whole.
 * After a failure the parser is of no further use.
 */
bool parser_read(struct parser *parser, struct incoming *incoming, struct mayfly_bytes *input,
                 struct mayfly_error *error);

/* The same, but it stops at the end of the head. */
bool parser_read_head(struct parser *parser, struct incoming *incoming, struct mayfly_bytes *input,
                      struct mayfly_error *error);

/* There will be no more bytes, which makes a reply whole if nothing else marks its end. */
void parser_read_end(struct parser *parser);

#endif
