/* Calls that this node makes to another, and the bodies of those that it takes. Only fibers may use these. */
#ifndef NODES_CALL_H
#define NODES_CALL_H

#include "frontends/nodes/peers.h"

struct peer_call {
    struct peer *peer;
    const char *method;           /* NULL is GET */
    const char *target;           /* a path and a query, already encoded */
    const struct request *client; /* whose headers, and so whose key, go with it; or NULL */
    struct mayfly_bytes body;
    int to_fd;        /* unless 0, a file to which a reply of status 200 is written in place of `reply` */
    double timeout_s; /* 0 is for as long as the node is up */

    int status; /* 0 if no whole reply came */
    struct buffer reply;
    yyjson_doc *document;
    struct mayfly_error error; /* why not, for one of peers_call_all */
};

/* ---- call.c ---- */

/* True for any whole reply but a 503. If the node cannot be reached, the error is SERVE_ERROR_NODE_DOWN. */
bool peer_call(struct peer_call *call, struct mayfly_error *error);
void peer_call_free(struct peer_call *call);

/* The reply, which lasts as long as the call; NULL if it is not JSON. It may sleep. */
yyjson_val *peer_call_json(struct peer_call *call);

/* Turns a reply that is an error, in any dialect, into one of this node's. Returns false. */
bool peer_call_fail(const struct peer_call *call, struct mayfly_error *error);

/* Appends text that is to be one segment of a path, or one value of a query. */
void peer_append_encoded(struct buffer *target, const char *text);

/* ---- fan_out.c ---- */

struct peer_calls {
    struct peer_call *calls;
    size_t count;
};

/*
 * Makes the same call to every peer at once, and waits for all, or until one has answered with the status
 * `enough`, unless that is 0. The call to a peer that is down has the status 0.
 */
void peers_call_all(struct peer_calls *all, const struct peer_call *model, int enough);
void peer_calls_free(struct peer_calls *all);

/* ---- bodies.c: for a request that is handled while its body arrives, as all under PEER_PATHS are ---- */

/* Sleeps until the body is whole, within the usual limits. It does nothing for any other request. */
bool request_gather_body(struct request *request);

/* Replies with status 200 and a file of any size, a little at a time. */
bool peer_reply_file(struct request *request, int fd);

/* For call.c: writes a part of such a file, on a thread, and empties the buffer. */
bool peer_write_piece(int fd, struct buffer *piece, struct mayfly_error *error);

#endif
