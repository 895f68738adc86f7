/*
 * Writes the head of a request or a reply that is being passed on. No byte of a sender's framing goes
 * through: what says where a body ends is written afresh, from what the parser found.
 */
#ifndef HTTP_FORWARD_H
#define HTTP_FORWARD_H

#include "frontends/http/parser.h"

void forward_remove_header(struct evkeyvalq *headers, const char *name); /* each one of that name */

/* WebSocket is the only protocol to which a connection may switch. */
bool forward_is_websocket(const struct incoming *message);

/* The far end is asked to close after its reply, so one connection never carries two clients' requests. */
void forward_write_request(struct buffer *head, const struct incoming *request);

/* Returns whether the body must be sent in chunks. It may clear the request's `keeps_alive`. */
bool forward_write_reply(struct buffer *head, const struct incoming *reply, struct incoming *request);

#endif
