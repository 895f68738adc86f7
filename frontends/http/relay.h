/*
 * Passes one request to another HTTP server, and its reply back, each as it arrives. If both ends agree on
 * WebSocket, it goes on passing bytes until they close. It does not know what the far end is, or trust it.
 */
#ifndef HTTP_RELAY_H
#define HTTP_RELAY_H

#include "frontends/http/request.h"

#define RELAY_IDLE_S 600 /* with no byte in either direction */

struct far_end {
    int fd;             /* a stream socket that does not block, which the relay closes */
    const bool *is_cut; /* once this is set and the fiber woken, the end of its input is not the reply's */
    void (*edit_reply)(struct evkeyvalq *headers);           /* or NULL */
    uint64_t *sent_bytes, *received_bytes;                   /* are added to */
    void (*prepare)(struct wire *wire, const void *context); /* before anything is sent; or NULL */
    const void *context;
    bool is_patient; /* RELAY_IDLE_S does not apply */
};

/*
 * The request's headers are passed as they now are. A failure leaves the request to be answered with its
 * error, unless the reply has begun: the client's connection is then closed, short of the reply's end.
 */
bool relay_exchange(struct request *request, const struct far_end *far_end);

#endif
