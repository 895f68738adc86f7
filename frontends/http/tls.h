/* One TLS session, as a filter of bytes. It knows no socket, and never waits. See wire_secure. */
#ifndef HTTP_TLS_H
#define HTTP_TLS_H

#include "common/buffer.h"

struct tls;

/* Whether this server's clients must speak TLS. */
bool tls_is_serving(void);

/* The second wants a certificate for `name`, which is a host's name or an address without brackets. */
struct tls *tls_accept(void);
struct tls *tls_connect(const char *name);
void tls_free(struct tls *tls);

enum tls_state {
    TLS_SHAKING_HANDS,
    TLS_OPEN,
    TLS_ENDED,      /* the other side has said that it sent its last. It can still be written to */
    TLS_FAILED,     /* see tls_failure */
    TLS_PLAIN_HTTP, /* the client began with that, and its bytes were left alone */
};

enum tls_state tls_state(const struct tls *tls);
const char *tls_failure(const struct tls *tls); /* a constant */

/* What is to be sent to the other side. Each function below may add to it, and the caller consumes it. */
struct buffer *tls_output(struct tls *tls);

/* Takes all of what the other side sent, and appends what that holds to `plain`. */
void tls_read(struct tls *tls, struct mayfly_bytes received, struct buffer *plain);

/* Both are for a session whose handshake is over. */
void tls_write(struct tls *tls, struct mayfly_bytes plain);
void tls_end_output(struct tls *tls);

#endif
