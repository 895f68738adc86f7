/* Small pieces of output are joined, so that one call sends them. A large one is sent from where it is. */
#include "frontends/http/wire.h"

#include "common/report.h"
#include "frontends/http/budget.h"
#include "service/runtime/fiber.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TURN_BYTES = 256 * 1024, /* the most that is read, written or copied at a time */
};

struct piece {
    struct buffer bytes;
    size_t sent_bytes;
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
};

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    static char block[TURN_BYTES];
    struct wire *wire = argument;
    ssize_t size = recv(fd, block, sizeof block, 0);
    if (size == 0)
        wire_set_reading(wire, false);
    if (size >= 0)
        wire->handlers->on_input(wire->owner, (struct mayfly_bytes){block, size});
    else if (errno != EAGAIN && errno != EINTR)
        wire->handlers->on_broken(wire->owner);
}

static void drop_first_piece(struct wire *wire)
{
    struct piece *piece = STAILQ_FIRST(&wire->queue);
    STAILQ_REMOVE_HEAD(&wire->queue, link);
    budget_release(BUDGET_REPLIES, piece->bytes.size);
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

static void on_writable(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    struct wire *wire = argument;
    if (wire->broken || !(what & EV_WRITE) || !send_some(wire))
        wire->handlers->on_broken(wire->owner);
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
    close(wire->fd);
    free(wire);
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
}

static struct piece *add_piece(struct wire *wire)
{
    struct piece *piece = allocated(calloc(1, sizeof *piece));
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
    budget_charge(BUDGET_REPLIES, size);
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
    return wire->unsent_bytes;
}

void wire_end_output(struct wire *wire)
{
    shutdown(wire->fd, SHUT_WR);
}

void wire_break(struct wire *wire)
{
    setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    wire->broken = true;
    event_active(wire->writable, EV_WRITE, 0);
}
