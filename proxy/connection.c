/* No request is read until the server has proved its name, or has failed to. */
#include "proxy/connection.h"

#include "common/clock.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUNDS_MAX 32 /* before the other connections have their turn */
#define LINGER_S 60

struct connection *connection_open(const struct proxy_destination *destination, int guest_fd, int server_fd)
{
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) {
        close(guest_fd);
        close(server_fd);
        return NULL;
    }
    *connection = (struct connection){.is_busy = true, .deadline_s = INFINITY};
    exchange_init(&connection->exchange, destination);
    bool is_accepted = side_accept(&connection->guest, guest_fd, &connection->exchange);
    if (side_connect(&connection->server, server_fd, &connection->exchange) && is_accepted)
        return connection;
    connection_close(connection);
    return NULL;
}

void connection_close(struct connection *connection)
{
    side_close(&connection->guest);
    side_close(&connection->server);
    exchange_free(&connection->exchange);
    free(connection);
}

/* poll always reports a hang-up, so a descriptor that awaits nothing is left out once that has been seen. */
void connection_watch(const struct connection *connection, struct pollfd entries[2])
{
    const struct side *guest = &connection->guest, *server = &connection->server;
    entries[0] =
        (struct pollfd){guest->awaited || !connection->guest_is_gone ? guest->fd : -1, guest->awaited, 0};
    entries[1] = (struct pollfd){server->awaited ? server->fd : -1, server->awaited, 0};
}

static void linger(struct connection *connection)
{
    if (isinf(connection->deadline_s))
        connection->deadline_s = clock_now_s() + LINGER_S;
}

static bool step(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    bool has_changed = side_step(&connection->guest);
    has_changed |= side_step(&connection->server);
    exchange->is_over |=
        connection->guest.is_deaf; /* one that the broker has cut off starts no more requests */
    if (connection->server.state == SIDE_REFUSED)
        exchange->server_problem = connection->server.problem;
    if (connection->server.state != SIDE_HANDSHAKING)
        has_changed |= exchange_advance(exchange);

    /* A guest that is still sending would get a reset in place of its last reply, so its bytes are dropped.
     */
    if (exchange->is_over) {
        buffer_clear(&exchange->guest.received);
        buffer_clear(&exchange->server.received);
    }
    return has_changed;
}

/* Ends each side whose last bytes have gone. True once there is nothing to wait for. */
static bool wind_down(struct connection *connection)
{
    const struct exchange *exchange = &connection->exchange;
    if (!exchange->guest.unsent.size) {
        side_end(&connection->guest, !connection->server.is_cut);
        linger(connection);
    }
    if (!exchange->server.unsent.size)
        side_end(&connection->server, true);
    return connection->guest.is_deaf && connection->server.is_deaf && exchange->guest.has_ended;
}

bool connection_serve(struct connection *connection, const struct pollfd entries[2])
{
    if (entries[0].revents & (POLLHUP | POLLERR)) {
        connection->guest_is_gone = true;
        linger(connection);
    }
    if (clock_now_s() > connection->deadline_s)
        return false;
    if (!connection->is_busy && !entries[0].revents && !entries[1].revents)
        return true;
    int rounds = 0;
    while (rounds < ROUNDS_MAX && step(connection))
        rounds++;
    connection->is_busy = rounds == ROUNDS_MAX;

    if (connection->guest.state == SIDE_REFUSED ||
        (connection->guest_is_gone && connection->server.state != SIDE_OPEN))
        return false;
    return !connection->exchange.is_over || !wind_down(connection);
}
