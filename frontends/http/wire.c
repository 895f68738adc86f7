/* Small pieces of output are joined, so that one call sends them. A large one is sent from where it is. */
#include "frontends/http/wire.h"

#include "common/report.h"
#include "frontends/http/budget.h"
#include "frontends/http/tls.h"
#include "service/runtime/fiber.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TURN_BYTES = 256 * 1024,  /* the most that is read, written or copied at a time */
    SEALED_BYTES = 64 * 1024, /* the most that is encrypted before the socket has taken it */
};

struct piece {
    struct buffer bytes;
    size_t sent_bytes;
    struct owner *payer;
    STAILQ_ENTRY(piece) link;
};

struct wire {
    int fd;
    const struct wire_handlers *handlers;
    void *owner;
    struct event *readable, *writable;
    bool flushing, broken; /* the first: `writable` is due, or waits for room */
    bool is_patient;
    STAILQ_HEAD(, piece) queue;
    struct piece *open_piece; /* the last, if more may be added to it */
    size_t unsent_bytes;
    struct owner *payer;

    struct tls *tls; /* or NULL, and then the rest is unused */
    struct event *handshake_timer;
    const char *failure;
    bool lacks_tls;
    enum {
        OUTPUT_OPEN,
        OUTPUT_ENDING,
        OUTPUT_SEALED,
        OUTPUT_ENDED
    } output; /* sealed: its end is encrypted */
};

const char *wire_failure(const struct wire *wire)
{
    return wire->failure ?: wire->tls ? tls_failure(wire->tls) : NULL;
}

static bool has_input_ended(const struct wire *wire)
{
    return wire->tls && (wire_failure(wire) || tls_state(wire->tls) == TLS_ENDED);
}

/* False if the other side has gone. */
static bool send_sealed(struct wire *wire)
{
    struct buffer *sealed = tls_output(wire->tls);
    ssize_t size = sealed->size ? send(wire->fd, sealed->data, sealed->size, MSG_NOSIGNAL) : 0;
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return true;
    buffer_consume(sealed, size < 0 ? sealed->size : (size_t)size);
    if (!sealed->size)
        buffer_free(sealed);
    return size >= 0;
}

static void tell_of_end(struct wire *wire)
{
    wire_set_reading(wire, false);
    if (!wire_failure(wire)) {
        wire->handlers->on_input(wire->owner, bytes_of_string(""));
        return;
    }
    send_sealed(wire); /* the alert that says why */
    wire->handlers->on_broken(wire->owner);
}

static void receive_sealed(struct wire *wire, struct mayfly_bytes received)
{
    SCOPED(buffer_free) struct buffer plain = {0};
    bool was_shaking_hands = tls_state(wire->tls) == TLS_SHAKING_HANDS;
    tls_read(wire->tls, received, &plain);
    bool has_shaken_hands = was_shaking_hands && tls_state(wire->tls) != TLS_SHAKING_HANDS;
    if (has_shaken_hands)
        event_del(wire->handshake_timer);
    if (tls_state(wire->tls) == TLS_PLAIN_HTTP) {
        tls_free(wire->tls);
        wire->tls = NULL;
        wire->lacks_tls = true;
        wire->handlers->on_input(wire->owner, received);
        return;
    }

    if (!received.size)
        wire->failure = was_shaking_hands ? "the connection ended during the handshake"
                                          : "the connection ended without TLS's closing message";
    else if (tls_output(wire->tls)->size > TURN_BYTES)
        wire->failure = "the other side does not read the answers to its TLS messages";
    if (!wire_failure(wire) && (has_shaken_hands || tls_output(wire->tls)->size))
        wire_flush(wire);
    /* The owner may close the wire or stop reading, so an end that follows the bytes waits for another call.
     */
    if (has_input_ended(wire))
        event_active(wire->readable, EV_READ, 0);
    if (plain.size)
        wire->handlers->on_input(wire->owner, buffer_bytes(&plain));
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    static char block[TURN_BYTES];
    struct wire *wire = argument;
    if (has_input_ended(wire)) {
        tell_of_end(wire);
        return;
    }
    ssize_t size = recv(fd, block, sizeof block, 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (wire->tls) {
        receive_sealed(wire, (struct mayfly_bytes){block, size < 0 ? 0 : size});
        return;
    }
    if (size == 0)
        wire_set_reading(wire, false);
    if (size >= 0)
        wire->handlers->on_input(wire->owner, (struct mayfly_bytes){block, size});
    else
        wire->handlers->on_broken(wire->owner);
}

static void drop_first_piece(struct wire *wire)
{
    struct piece *piece = STAILQ_FIRST(&wire->queue);
    STAILQ_REMOVE_HEAD(&wire->queue, link);
    budget_release(BUDGET_REPLIES, piece->payer, piece->bytes.size);
    buffer_free(&piece->bytes);
    free(piece);
}

/* False if the client has gone. */
static bool send_some(struct wire *wire)
{
    size_t room = TURN_BYTES;
    for (struct piece *piece; room && (piece = STAILQ_FIRST(&wire->queue));) {
        if (piece == wire->open_piece)
            wire->open_piece = NULL;
        size_t left = piece->bytes.size - piece->sent_bytes;
        ssize_t size =
            send(wire->fd, piece->bytes.data + piece->sent_bytes, left < room ? left : room, MSG_NOSIGNAL);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return true;
        if (size < 0 && !wire->is_patient)
            return false;
        if (size < 0)
            size = (ssize_t)(left < room ? left : room);
        piece->sent_bytes += size;
        wire->unsent_bytes -= size;
        room -= size;
        if ((size_t)size < left)
            break;
        drop_first_piece(wire);
    }
    return true;
}

/* Moves some of the queue, or else the mark of its end, to TLS's output. Returns the size taken. */
static size_t seal_some(struct wire *wire)
{
    struct piece *piece = STAILQ_FIRST(&wire->queue);
    if (!piece) {
        if (wire->output == OUTPUT_ENDING) {
            tls_end_output(wire->tls);
            wire->output = OUTPUT_SEALED;
        }
        return 0;
    }
    if (piece == wire->open_piece)
        wire->open_piece = NULL;
    size_t left = piece->bytes.size - piece->sent_bytes, size = left < SEALED_BYTES ? left : SEALED_BYTES;
    if (wire->output < OUTPUT_SEALED)
        tls_write(wire->tls, (struct mayfly_bytes){buffer_data(&piece->bytes) + piece->sent_bytes, size});
    piece->sent_bytes += size;
    wire->unsent_bytes -= size;
    if (size == left)
        drop_first_piece(wire);
    return size;
}

static bool may_seal(const struct wire *wire)
{
    return !wire_failure(wire) && tls_state(wire->tls) != TLS_SHAKING_HANDS &&
           (!STAILQ_EMPTY(&wire->queue) || wire->output == OUTPUT_ENDING);
}

static bool send_some_sealed(struct wire *wire)
{
    const struct buffer *sealed = tls_output(wire->tls);
    size_t moved = 0;
    do {
        if (!sealed->size && may_seal(wire))
            moved += seal_some(wire);
        if (!send_sealed(wire) && !wire->is_patient)
            return false;
    } while (!sealed->size && may_seal(wire) && moved < TURN_BYTES);
    if (wire->output == OUTPUT_SEALED && !sealed->size) {
        shutdown(wire->fd, SHUT_WR);
        wire->output = OUTPUT_ENDED;
    }
    return true;
}

/* The handshake's end flushes what has had to wait for it. */
static void write_sealed(struct wire *wire)
{
    if (wire_failure(wire)) {
        wire->flushing = false;
        tell_of_end(wire);
    } else if (!send_some_sealed(wire) || wire_failure(wire)) {
        wire->handlers->on_broken(wire->owner);
    } else if ((wire->flushing = tls_output(wire->tls)->size || may_seal(wire))) {
        fiber_set_timer(wire->writable, wire->is_patient ? FIBER_NEVER : WIRE_STALL_S);
    } else if (!wire->unsent_bytes) {
        wire->handlers->on_sent(wire->owner);
    }
}

static void on_writable(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    struct wire *wire = argument;
    if (wire->broken || !(what & EV_WRITE) || (!wire->tls && !send_some(wire)))
        wire->handlers->on_broken(wire->owner);
    else if (wire->tls)
        write_sealed(wire);
    else if ((wire->flushing = wire->unsent_bytes))
        fiber_set_timer(wire->writable, wire->is_patient ? FIBER_NEVER : WIRE_STALL_S);
    else
        wire->handlers->on_sent(wire->owner);
}

struct wire *wire_open(int fd, const struct wire_handlers *handlers, void *owner)
{
    struct wire *wire = allocated(malloc(sizeof *wire));
    *wire = (struct wire){.fd = fd, .handlers = handlers, .owner = owner};
    STAILQ_INIT(&wire->queue);
    wire->readable = allocated(event_new(fiber_loop(), fd, EV_READ | EV_PERSIST, on_readable, wire));
    wire->writable = allocated(event_new(fiber_loop(), fd, EV_WRITE, on_writable, wire));
    wire_set_reading(wire, true);
    return wire;
}

void wire_close(struct wire *wire)
{
    while (!STAILQ_EMPTY(&wire->queue))
        drop_first_piece(wire);
    event_free(wire->readable);
    event_free(wire->writable);
    if (wire->handshake_timer)
        event_free(wire->handshake_timer);
    tls_free(wire->tls);
    close(wire->fd);
    free(wire);
}

static void on_handshake_late(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct wire *wire = argument;
    wire->failure = "the handshake took too long";
    tell_of_end(wire);
}

void wire_secure(struct wire *wire, struct tls *tls)
{
    wire->tls = tls;
    wire->handshake_timer = allocated(evtimer_new(fiber_loop(), on_handshake_late, wire));
    fiber_set_timer(wire->handshake_timer, WIRE_HANDSHAKE_S);
    if (tls_output(tls)->size || tls_failure(tls))
        wire_flush(wire);
}

bool wire_lacks_tls(const struct wire *wire)
{
    return wire->lacks_tls;
}

void wire_make_patient(struct wire *wire)
{
    wire->is_patient = true;
}

void wire_set_reading(struct wire *wire, bool reading)
{
    if (reading)
        event_add(wire->readable, NULL);
    else
        event_del(wire->readable);
    if (reading && has_input_ended(wire))
        event_active(wire->readable, EV_READ, 0);
}

void wire_set_payer(struct wire *wire, struct owner *payer)
{
    wire->payer = payer;
    wire->open_piece = NULL;
}

static struct piece *add_piece(struct wire *wire)
{
    struct piece *piece = allocated(calloc(1, sizeof *piece));
    piece->payer = wire->payer;
    STAILQ_INSERT_TAIL(&wire->queue, piece, link);
    return piece;
}

void wire_flush(struct wire *wire)
{
    if (!wire->flushing)
        event_active(wire->writable, EV_WRITE, 0);
    wire->flushing = true;
}

static void count_queued(struct wire *wire, size_t size)
{
    wire->unsent_bytes += size;
    budget_charge(BUDGET_REPLIES, wire->payer, size);
    wire_flush(wire);
}

void wire_copy(struct wire *wire, struct mayfly_bytes bytes)
{
    if (!wire->open_piece)
        wire->open_piece = add_piece(wire);
    buffer_append(&wire->open_piece->bytes, bytes.data, bytes.size);
    count_queued(wire, bytes.size);
}

void wire_take(struct wire *wire, struct buffer *bytes)
{
    if (bytes->size <= TURN_BYTES) {
        wire_copy(wire, buffer_bytes(bytes));
        buffer_free(bytes);
        return;
    }
    add_piece(wire)->bytes = *bytes;
    wire->open_piece = NULL;
    count_queued(wire, bytes->size);
    *bytes = (struct buffer){0};
}

size_t wire_unsent_bytes(const struct wire *wire)
{
    return wire->unsent_bytes + (wire->tls ? tls_output(wire->tls)->size : 0);
}

void wire_end_output(struct wire *wire)
{
    if (!wire->tls) {
        shutdown(wire->fd, SHUT_WR);
    } else if (wire->output == OUTPUT_OPEN) {
        wire->output = OUTPUT_ENDING;
        send_some_sealed(wire); /* at once, since the owner may be about to close */
        wire_flush(wire);
    }
}

void wire_break(struct wire *wire)
{
    setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    wire->broken = true;
    event_active(wire->writable, EV_WRITE, 0);
}
