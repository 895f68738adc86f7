/* TLS on one of a connection's two descriptors. Nothing here blocks. */
#ifndef PROXY_SIDE_H
#define PROXY_SIDE_H

#include "proxy/exchange.h"

#include <openssl/ssl.h>

enum side_state {
    SIDE_HANDSHAKING,
    SIDE_OPEN,
    SIDE_REFUSED, /* the handshake failed */
};

struct side {
    int fd;
    SSL *tls;
    enum side_state state;
    struct traffic *traffic;
    short awaited;     /* the poll events that a step has asked for */
    bool is_cut;       /* its bytes ended without TLS's own notice */
    bool is_deaf;      /* nothing more can be sent */
    char problem[512]; /* why it is refused */
};

/* Before the jail is entered. */
bool sides_prepare(void);

/* Each takes the descriptor over, even if it fails. The exchange must outlast the side. */
bool side_accept(struct side *side, int fd, struct exchange *exchange);
bool side_connect(struct side *side, int fd, struct exchange *exchange);
void side_close(struct side *side);

/* Goes on with the handshake, or sends and receives what it can. False if nothing changed. */
bool side_step(struct side *side);

/* Ends the sending. Without TLS's notice, the peer can tell that something may be missing. */
void side_end(struct side *side, bool with_notice);

#endif
