/* A client's connection: reads its requests one after another, and holds it to the limits on time. */
#ifndef HTTP_CONNECTION_H
#define HTTP_CONNECTION_H

#include "frontends/http/request.h"

struct connection_handlers {
    /* Says from its head alone whether a request is started at once, to read its body as it comes. */
    bool (*is_streamed)(const struct request *request);
    /* Is asked about a request whose body is large, before most of that has been read. */
    bool (*admit)(struct request *request);
    /* Is given each whole request, and must see to request_finish. */
    void (*start)(struct request *request);
};

void connection_open(int fd, const struct connection_handlers *handlers);

/* For the request that is being answered: where its reply goes, and that all of the reply has been queued. */
struct wire *connection_wire(struct connection *connection);
void connection_end_reply(struct connection *connection);

/*
 * For a request that is streamed, whose fiber is woken when more of it comes and when its reply's queue
 * empties. The first lets the client send the body. The second says that the handler has emptied `body`.
 * After the third, all that the client sends is added to `body`, and the request is whole when the client has
 * sent its last.
 */
bool connection_meet_expectation(struct connection *connection);
void connection_want_body(struct connection *connection);
void connection_switch_protocol(struct connection *connection);

/* Whether some reply has yet to be written out. */
bool connection_any_busy(void);
unsigned connection_count(void);

#endif
