/*
 * What the server and a sandbox's proxy say to each other. The proxy, mayfly-proxy, is run in three ways:
 *
 *   mayfly-proxy authority     prints a new certificate authority: a line with OpenSSL's hash of its name,
 *                              then its certificate and its key in PEM
 *   mayfly-proxy trusted       prints the authorities that the host trusts
 *   mayfly-proxy serve [--namespaces]
 *
 * To serve, it inherits two SOCK_SEQPACKET sockets. It exits when it has been idle for a while.
 */
#ifndef COMMON_PROXY_MESSAGES_H
#define COMMON_PROXY_MESSAGES_H

#include <stdint.h>

#define PROXY_PROGRAM "libexec/mayfly/mayfly-proxy" /* under the prefix */

enum {
    /* Each message is a proxy_destination, with two descriptors: the guest's side, and the server's. */
    PROXY_FD_CONNECTIONS = 3,

    /*
     * First the server sends the authority. The proxy sends one NUL once it is jailed, or else says why it
     * cannot start. Then, for each HTTP request, it sends a proxy_destination and gets the headers to set.
     */
    PROXY_FD_QUESTIONS = 4,
};

#define PROXY_NAME_SIZE 254
#define PROXY_MESSAGE_BYTES_MAX (128 * 1024)

struct proxy_destination {
    char name[PROXY_NAME_SIZE]; /* in lower case, with no final dot */
    uint16_t port;
};

/* An answer has these strings for each header, each ended by a NUL. One more NUL ends the answer. */
enum {
    PROXY_HEADER_NAME,
    PROXY_HEADER_CONDITION, /* unless empty, it is set only in a request that has this value for it */
    PROXY_HEADER_VALUE,
    PROXY_HEADER_PROBLEM, /* unless empty, why there is no value; the request is then refused */
    PROXY_HEADER_PARTS,
};

/* The headers that the proxy writes afresh or drops, and that no rule may set. */
#define PROXY_OWN_HEADERS                                                                                    \
    "host", "connection", "content-length", "transfer-encoding", "upgrade", "te", "trailer", "keep-alive",   \
        "proxy-connection", "http2-settings"

#endif
