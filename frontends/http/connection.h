/* A client's connection: reads its requests one after another, and holds it to the limits on time. */
#ifndef HTTP_CONNECTION_H
#define HTTP_CONNECTION_H

#include "frontends/http/request.h"

struct connection_handlers {
    /* Is asked about a request whose body is large, before most of that has been read. */
    bool (*admit)(struct request *request);
    /* Is given each whole request, and must see to request_finish. */
    void (*start)(struct request *request);
};

void connection_open(int fd, const struct connection_handlers *handlers);

/* For the request that is being answered: where its reply goes, and that all of the reply has been queued. */
struct wire *connection_wire(struct connection *connection);
void connection_end_reply(struct connection *connection);

/* Whether some reply has yet to be written out. */
bool connection_any_busy(void);
unsigned connection_count(void);

#endif
