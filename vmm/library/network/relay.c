/*
 * Moving bytes over an open connection. The server is read only while the guest has credit, and the guest
 * gets credit only as the server takes its bytes. The guest is sent CLOSE only for a failure, which it sees
 * as a reset, or when the application has closed an inbound connection, whose "server" it is here.
 */
#include "connection.h"

#include <errno.h>
#include <netinet/tcp.h>

#define TLS_HANDSHAKE 0x16
#define LINGER_MS 60000 /* for a server to take the last bytes of a connection that the guest has closed */

void relay_abort(struct connection *connection)
{
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    if (!connection->forgotten)
        broker_send(connection->broker, PROTOCOL_CLOSE, connection->id, NULL, 0);
    connection->state = CONNECTION_FINISHED;
}

static void count_bytes(const struct connection *connection, size_t sent, size_t received)
{
    if (!connection_is_inbound(connection))
        policy_count_bytes(connection->broker->network, sent, received);
}

static void send_to_server(struct connection *connection)
{
    struct buffer *unsent = &connection->unsent;
    while (connection->may_write && !connection->write_failed && unsent->size) {
        ssize_t sent = send(connection->fd, buffer_data(unsent), unsent->size, MSG_NOSIGNAL);
        if (sent >= 0) {
            count_bytes(connection, sent, 0);
            broker_consume(connection, sent);
        } else if (errno == EAGAIN) {
            connection->may_write = false;
        } else {
            connection->write_failed = connection->may_read = true;
        }
    }
    if (unsent->size)
        return;
    buffer_trim(unsent);
    if (connection->guest_ended && !connection->end_passed_on) {
        shutdown(connection->fd, SHUT_WR);
        connection->end_passed_on = true;
    }
}

/* False if the connection has failed. What the server sent before that is passed on first. */
static bool receive_from_server(struct connection *connection)
{
    uint8_t block[PROTOCOL_PAYLOAD_MAX];
    size_t room;
    while (connection->may_read && !connection->server_ended && (room = broker_room(connection))) {
        ssize_t got = recv(connection->fd, block, room, 0);
        if (got > 0) {
            connection->traffic = connection->traffic ?: TRAFFIC_OTHER;
            count_bytes(connection, 0, got);
            broker_send_data(connection, block, got);
        } else if (got < 0 && errno == EAGAIN) {
            connection->may_read = false;
        } else if (got < 0 || connection->write_failed) {
            return false;
        } else {
            connection->server_ended = true;
            broker_send(connection->broker, PROTOCOL_END, connection->id, NULL, 0);
        }
    }
    return !(connection->write_failed && connection->server_ended);
}

/* Once the application has closed its end, a guest that never closes, or never reads, keeps no slot. */
static bool is_abandoned(const struct connection *connection)
{
    bool is_stuck = !connection_window(connection) && !connection->end_passed_on;
    return connection_is_inbound(connection) && connection->hung_up && (connection->server_ended || is_stuck);
}

/* Looks at the first byte, if that is the guest's. False if the connection cannot go on. */
static bool sort_traffic(struct connection *connection)
{
    if (connection->traffic != TRAFFIC_NONE_YET || !connection->unsent.size)
        return true;
    connection->traffic = connection->unsent.data[0] == TLS_HANDSHAKE ? TRAFFIC_TLS : TRAFFIC_OTHER;
    return connection->traffic != TRAFFIC_TLS || dial_divert(connection);
}

void relay_pump(struct connection *connection)
{
    if (!sort_traffic(connection)) {
        relay_abort(connection);
        return;
    }
    send_to_server(connection);
    if (!connection->forgotten) {
        if (!receive_from_server(connection) || is_abandoned(connection))
            relay_abort(connection);
    } else if (connection->write_failed || !connection->unsent.size) {
        connection->state = CONNECTION_FINISHED;
    } else {
        setsockopt(connection->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){LINGER_MS}, sizeof(int));
    }
}
