/*
 * The broker's table of connections, and the checks on the guest's frames. What a guest can make the host
 * hold is bounded: a window of bytes for each connection, and OUTPUT_BYTES_MAX of replies that it leaves
 * unread.
 */
#include "common/error.h"
#include "connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define OUTPUT_PAUSE_BYTES (256 * 1024UL)
#define OUTPUT_BYTES_MAX (4 * 1024 * 1024UL)
#define CREDIT_BATCH_BYTES (PROTOCOL_WINDOW / 4)

struct broker *broker_create(const struct mayfly_network *network, struct mayfly_error *error)
{
    struct broker *broker = calloc(1, sizeof *broker);
    if (!broker) {
        error_out_of_memory(error);
        return NULL;
    }
    broker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (broker->epoll_fd < 0) {
        error_from_errno(error, "cannot start the network broker");
        free(broker);
        return NULL;
    }
    broker->network = policy_hold(network);
    return broker;
}

static void free_connection(struct connection *connection)
{
    dial_close(connection);
    buffer_free(&connection->unsent);
    free(connection);
}

void broker_destroy(struct broker *broker)
{
    if (!broker)
        return;
    for (size_t i = 0; i < broker->connection_count; i++)
        free_connection(broker->connections[i]);
    close(broker->epoll_fd);
    buffer_free(&broker->output);
    stand_ins_clear(&broker->stand_ins);
    mayfly_network_free(broker->network);
    free(broker);
}

int broker_fd(const struct broker *broker)
{
    return broker->epoll_fd;
}

void broker_send(struct broker *broker, enum protocol_type type, uint32_t id, const void *payload,
                 size_t size)
{
    struct protocol_frame frame = {.size = size, .type = type, .id = id};
    buffer_append(&broker->output, &frame, sizeof frame);
    buffer_append(&broker->output, payload, size);
}

size_t broker_room(const struct connection *connection)
{
    if (connection->broker->output.size >= OUTPUT_PAUSE_BYTES)
        return 0;
    size_t window = connection_window(connection);
    return window < PROTOCOL_PAYLOAD_MAX ? window : PROTOCOL_PAYLOAD_MAX;
}

void broker_send_data(struct connection *connection, const void *data, size_t size)
{
    connection->in_flight += size;
    broker_send(connection->broker, PROTOCOL_DATA, connection->id, data, size);
}

void broker_consume(struct connection *connection, size_t size)
{
    buffer_consume(&connection->unsent, size);
    connection->guest_owed += size;
    if (connection->guest_owed < CREDIT_BATCH_BYTES || connection->forgotten)
        return;
    broker_send(connection->broker, PROTOCOL_CREDIT, connection->id, &connection->guest_owed,
                sizeof(uint32_t));
    connection->guest_owed = 0;
}

static void pump(struct connection *connection)
{
    if (connection->state == CONNECTION_OPEN)
        relay_pump(connection);
    else if (connection->state == CONNECTION_NAME_SERVER)
        name_server_pump(connection);
}

/* Starts the lookups whose turn has come, and frees what is finished. */
static void tidy(struct broker *broker)
{
    size_t lookups = 0, kept = 0;
    for (size_t i = 0; i < broker->connection_count; i++)
        lookups += broker->connections[i]->state == CONNECTION_RESOLVING;
    for (size_t i = 0; i < broker->connection_count; i++) {
        struct connection *connection = broker->connections[i];
        if (connection->state == CONNECTION_QUEUED && lookups < BROKER_LOOKUPS_MAX) {
            dial_look_up(connection);
            lookups += connection->state == CONNECTION_RESOLVING;
        }
        if (connection->state == CONNECTION_FINISHED)
            free_connection(connection);
        else
            broker->connections[kept++] = connection;
    }
    broker->connection_count = kept;
}

void broker_serve(struct broker *broker)
{
    struct epoll_event events[BROKER_SLOTS + 1];
    int count = epoll_wait(broker->epoll_fd, events, sizeof events / sizeof *events, 0);
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        if (!connection)
            continue;
        connection->may_read = connection->may_write = true;
        connection->hung_up |= events[i].events & EPOLLHUP;
        dial_continue(connection);
        pump(connection);
    }
    tidy(broker);
}

struct mayfly_bytes broker_output(const struct broker *broker)
{
    return buffer_bytes(&broker->output);
}

void broker_output_taken(struct broker *broker)
{
    bool paused = broker->output.size >= OUTPUT_PAUSE_BYTES;
    buffer_consume(&broker->output, broker->output.size);
    for (size_t i = 0; paused && i < broker->connection_count; i++)
        pump(broker->connections[i]);
    buffer_trim(&broker->output);
    tidy(broker);
}

bool broker_out_of_memory(const struct broker *broker)
{
    return broker->output.failed;
}

/* Those that are still being made meet the new list at their next step. */
void broker_set_network(struct broker *broker, const struct mayfly_network *network)
{
    struct mayfly_network *previous = broker->network;
    broker->network = policy_hold(network);
    mayfly_network_free(previous);
    for (size_t i = 0; i < broker->connection_count; i++) {
        struct connection *connection = broker->connections[i];
        if (connection->state == CONNECTION_OPEN && !connection_is_inbound(connection) &&
            (policy_decide(network, &connection->destination) ||
             (connection->traffic == TRAFFIC_TLS && policy_diverter(network, &connection->destination))))
            relay_abort(connection);
    }
    tidy(broker);
}

static struct connection *find(const struct broker *broker, uint32_t id)
{
    for (size_t i = 0; i < broker->connection_count; i++)
        if (broker->connections[i]->id == id && !broker->connections[i]->forgotten)
            return broker->connections[i];
    return NULL;
}

static bool has_room(const struct broker *broker, enum protocol_connect_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < broker->connection_count; i++) {
        const struct connection *connection = broker->connections[i];
        bool is_name_server = connection->state == CONNECTION_NAME_SERVER;
        count += !connection_is_inbound(connection) && is_name_server == (kind == PROTOCOL_CONNECT_RESOLVER);
    }
    return count < BROKER_CONNECTIONS_MAX;
}

static const char *take_connect(struct broker *broker, uint32_t id, struct mayfly_bytes payload)
{
    struct protocol_connect request;
    if (!bytes_take(&payload, &request, sizeof request) || payload.size || !(id & PROTOCOL_CONNECTION) ||
        PROTOCOL_IS_INBOUND(id) || find(broker, id) ||
        (request.kind != PROTOCOL_CONNECT_TCP && request.kind != PROTOCOL_CONNECT_RESOLVER))
        return "a malformed request to connect";

    struct connection *connection = has_room(broker, request.kind) ? malloc(sizeof *connection) : NULL;
    if (!connection) {
        broker_send(broker, PROTOCOL_CONNECTED, id, &(int32_t){ENOBUFS}, sizeof(int32_t));
        return NULL;
    }
    *connection = (struct connection){.broker = broker, .id = id, .fd = -1, .state = CONNECTION_NAME_SERVER};
    broker->connections[broker->connection_count++] = connection;
    struct ip ip;
    memcpy(ip.bytes, request.address, sizeof ip.bytes);
    if (request.kind == PROTOCOL_CONNECT_TCP)
        dial_start(connection, ip, request.port);
    else
        broker_send(broker, PROTOCOL_CONNECTED, id, &(int32_t){0}, sizeof(int32_t));
    return NULL;
}

static const char *take_channel_frame(struct connection *connection, uint16_t type,
                                      struct mayfly_bytes payload)
{
    uint32_t credit;
    switch (type) {
    case PROTOCOL_DATA:
        if (connection->guest_ended)
            break; /* one thread may shut a socket down while another writes */
        if (connection->unsent.size + connection->guest_owed + payload.size > PROTOCOL_WINDOW)
            return "more data on a connection than it had credit for";
        connection->broker->output.failed |= !buffer_append(&connection->unsent, payload.data, payload.size);
        break;
    case PROTOCOL_CREDIT:
        if (!bytes_take(&payload, &credit, sizeof credit) || payload.size || credit > connection->in_flight)
            return "credit for bytes that it was not sent";
        connection->in_flight -= credit;
        break;
    case PROTOCOL_END:
        connection->guest_ended = true;
        break;
    case PROTOCOL_CLOSE:
        connection->forgotten = true;
        if (connection->state != CONNECTION_OPEN && connection->state != CONNECTION_RESOLVING)
            connection->state = CONNECTION_FINISHED;
        break;
    default:
        return "a frame of an unknown type";
    }
    pump(connection);
    return NULL;
}

const char *broker_take_frame(struct broker *broker, struct protocol_frame frame, struct mayfly_bytes payload)
{
    if (broker->output.size > OUTPUT_BYTES_MAX)
        return "it does not read the answers to its connections";
    struct connection *connection = find(broker, frame.id);
    const char *problem = NULL;
    if (frame.type == PROTOCOL_CONNECT)
        problem = take_connect(broker, frame.id, payload);
    else if (connection)
        problem = take_channel_frame(connection, frame.type, payload);
    tidy(broker);
    return problem;
}
