/* One of the guest's connections: its two sides, and the exchange between them. */
#ifndef PROXY_CONNECTION_H
#define PROXY_CONNECTION_H

#include "proxy/side.h"

#include <poll.h>

struct connection {
    struct exchange exchange;
    struct side guest, server;
    bool is_busy;       /* it has more to do without waiting */
    bool guest_is_gone; /* the broker has closed its end */
    double deadline_s;  /* once nobody waits for it any more; else infinite */
};

/* Takes the descriptors over. NULL if there is no memory. */
struct connection *connection_open(const struct proxy_destination *destination, int guest_fd, int server_fd);
void connection_close(struct connection *connection);

/* Fills in the two entries for poll. */
void connection_watch(const struct connection *connection, struct pollfd entries[2]);

/* Does a bounded share of the work that those entries allow. False once the connection should be closed. */
bool connection_serve(struct connection *connection, const struct pollfd entries[2]);

#endif
