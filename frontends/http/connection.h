/* Holds each connection to the limits on size and time, and notices when its client has left. */
#ifndef HTTP_CONNECTION_H
#define HTTP_CONNECTION_H

#include "frontends/http/request.h"

/* `admit` is asked about a request whose body is large, before most of it has been read. */
void connection_supervise(struct evhttp *http, bool (*admit)(struct request *request));

/* Whoever is answering a connection's request. The fiber is cancelled if the client leaves. */
struct connection_user {
    struct connection *connection; /* NULL once the connection, or the reply, has ended */
    struct fiber *fiber;
};

void connection_claim(struct evhttp_request *request, struct connection_user *user);
void connection_release(struct connection_user *user);

/* Whether some reply has yet to be written out. */
bool connection_any_busy(void);
unsigned connection_count(void);

#endif
