/*
 * The HTTP on one connection, as plain bytes in four buffers. Requests are taken one at a time: the next is
 * not read until the reply to the last has ended. Each is written afresh, and replies pass unchanged.
 */
#ifndef PROXY_EXCHANGE_H
#define PROXY_EXCHANGE_H

#include "proxy/head.h"

/* Nothing is added to a buffer that holds this much. */
#define EXCHANGE_BUFFER_BYTES 65536

struct traffic {
    struct buffer received, unsent;
    bool has_ended; /* nothing will follow `received` */
};

enum request_stage {
    REQUEST_HEAD,
    REQUEST_BODY,
    REQUEST_SENT,
};

struct exchange {
    struct proxy_destination destination;
    struct traffic guest, server;
    const char *server_problem; /* if set, the first request is refused for this cause */
    bool is_over;               /* what is unsent is the last */

    llhttp_t request_parser, reply_parser;
    struct head head;
    struct refusal refusal;
    enum request_stage stage;
    bool awaits_reply, reply_has_begun;
    bool is_last;   /* the connection ends after this request and its reply */
    bool is_tunnel; /* both sides have agreed on WebSocket */
};

/* The program defines this. It returns an answer, as proxy_messages.h describes it, good until the next call.
 */
const char *exchange_ask_rule(const struct proxy_destination *destination);

/* The exchange may not move afterwards. */
void exchange_init(struct exchange *exchange, const struct proxy_destination *destination);
void exchange_free(struct exchange *exchange);

/* Moves what it can from `received` to the other side's `unsent`. False if nothing changed. */
bool exchange_advance(struct exchange *exchange);

#endif
