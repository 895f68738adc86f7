/*
 * A socket on the event loop: the bytes that come, and a queue of those to go. It knows nothing of
 * HTTP, and nothing else touches the socket. Each turn of the loop moves a bounded number of bytes.
 */
#ifndef HTTP_WIRE_H
#define HTTP_WIRE_H

#include "common/buffer.h"

#define WIRE_STALL_S 30 /* with no progress, in either direction */
#define WIRE_HANDSHAKE_S 10

struct owner;
struct tls;
struct wire;

/* They are called only from the loop, never from within a function below, and may close the wire. */
struct wire_handlers {
    void (*on_input)(void *owner, struct mayfly_bytes bytes); /* empty once the client has sent its last */
    void (*on_sent)(void *owner);                             /* the queue is empty */
    void (*on_broken)(void *owner); /* nothing more can be sent: the owner must close the wire */
};

/* Takes a socket that does not block, and starts to read it. */
struct wire *wire_open(int fd, const struct wire_handlers *handlers, void *owner);
void wire_close(struct wire *wire);

/*
 * Takes a session from tls.h, straight after wire_open. Bytes may be queued at once, and reading must stay on
 * until some have come. Input that stops without TLS's own mark of its end may have been cut short by a third
 * party, so that is told to on_broken, as a failed handshake is.
 */
void wire_secure(struct wire *wire, struct tls *tls);

/* Why TLS has failed, as a constant; NULL if it has not. */
const char *wire_failure(const struct wire *wire);

/* Whether a client has spoken plain HTTP where TLS was due. The wire then goes on in plain, to say so. */
bool wire_lacks_tls(const struct wire *wire);

/* For a socket to a server: writing never times out, and what cannot be written is dropped while reading goes
 * on. */
void wire_make_patient(struct wire *wire);

/* Reading also stops by itself at the end of the input. */
void wire_set_reading(struct wire *wire, bool reading);

/* Whose budget for replies is charged for what is queued from now on. */
void wire_set_payer(struct wire *wire, struct owner *payer);

/* Both queue bytes, to be written once the caller has returned to the loop. The second empties the buffer. */
void wire_copy(struct wire *wire, struct mayfly_bytes bytes);
void wire_take(struct wire *wire, struct buffer *bytes);
size_t wire_unsent_bytes(const struct wire *wire);

/* Has on_sent called once the queue is empty, even if it is so already. */
void wire_flush(struct wire *wire);

/* Tells the client that nothing more will be sent. Its input still comes. Under TLS, only this
 * makes a clean end. */
void wire_end_output(struct wire *wire);

/* Has on_broken called, without sending what is queued. Closing then resets the connection. */
void wire_break(struct wire *wire);

#endif
