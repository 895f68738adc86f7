/* The HTTP server: listens, holds clients to the limits, and gives each request a fiber. */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include "frontends/http/request.h"

struct server_handlers {
    /* Whether the request is handled as soon as its head has come. See connection.h. */
    bool (*is_streamed)(const struct request *request);
    /* Judges the request's head, perhaps before its body has come, and sets `write_error`. Never sleeps. */
    bool (*admit)(struct request *request, bool is_large);
    /* Admits the request and answers it. */
    void (*handle)(struct request *request);
    /* Whether a request that comes during the shutdown is still handled, with `is_late` set. */
    bool (*takes_late)(const struct request *request);
};

/* `address` is HOST:PORT, where port 0 is any free one. Appends the URL that it is then reached at. */
bool server_listen(const char *address, bool loopback_only, const struct server_handlers *handlers,
                   struct buffer *url, struct mayfly_error *error);

/* Closes the listening socket, and refuses most further requests on the connections that are open. */
void server_stop_accepting(void);
bool server_is_stopping(void);

void server_cancel_requests(void); /* after which it refuses all */
bool server_has_requests(void);

#endif
