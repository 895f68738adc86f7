/* The inside of the broker. */
#ifndef LIBRARY_NETWORK_CONNECTION_H
#define LIBRARY_NETWORK_CONNECTION_H

#include "broker.h"
#include "common/buffer.h"
#include "lookup.h"
#include "policy.h"
#include "stand_in.h"

#define BROKER_CONNECTIONS_MAX 128 /* of each kind, so that a busy guest can still look up names */
#define BROKER_SLOTS (2 * BROKER_CONNECTIONS_MAX + MAYFLY_INBOUND_MAX)
#define BROKER_LOOKUPS_MAX 8 /* at once; others wait their turn */

enum connection_state {
    CONNECTION_QUEUED, /* for a lookup */
    CONNECTION_RESOLVING,
    CONNECTION_CONNECTING,
    CONNECTION_OPEN,
    CONNECTION_NAME_SERVER,
    CONNECTION_FINISHED, /* to be freed */
};

/* What an open connection's first bytes have shown. */
enum connection_traffic {
    TRAFFIC_NONE_YET,
    TRAFFIC_OTHER,
    TRAFFIC_TLS,
    TRAFFIC_DIVERTED, /* TLS too, and the descriptor now leads to the application */
};

struct connection {
    struct broker *broker;
    uint32_t id;
    enum connection_state state;
    enum connection_traffic traffic;
    int fd; /* the socket, or the lookup's; -1 for none */
    struct destination destination;
    struct lookup_result candidates; /* allowed addresses */
    size_t next_candidate;

    struct buffer unsent;     /* from the guest */
    uint32_t guest_owed;      /* bytes sent on that CREDIT has not yet returned to the guest */
    uint32_t in_flight;       /* bytes that the guest's CREDIT has not returned */
    bool may_read, may_write; /* epoll said so, and EAGAIN has not come since */
    bool guest_ended, end_passed_on, server_ended, write_failed;
    bool hung_up;   /* the socket is shut both ways, or its other end is closed */
    bool forgotten; /* by the guest. It lasts until its bytes are sent or its lookup is over */
};

struct broker {
    struct mayfly_network *network;
    int epoll_fd;
    struct buffer output;
    struct stand_ins stand_ins;
    struct connection *connections[BROKER_SLOTS];
    size_t connection_count;
};

static inline bool connection_is_inbound(const struct connection *connection)
{
    return PROTOCOL_IS_INBOUND(connection->id);
}

/* How many more bytes the guest has given credit for. */
static inline size_t connection_window(const struct connection *connection)
{
    return (connection_is_inbound(connection) ? PROTOCOL_INBOUND_WINDOW : PROTOCOL_WINDOW) -
           connection->in_flight;
}

/* broker.c */
void broker_send(struct broker *broker, enum protocol_type type, uint32_t id, const void *payload,
                 size_t size);
size_t broker_room(const struct connection *connection); /* for DATA to the guest, now */
void broker_send_data(struct connection *connection, const void *data, size_t size);
void broker_consume(struct connection *connection, size_t size); /* of `unsent` */

/* dial.c: from CONNECT to CONNECTED */
void dial_start(struct connection *connection, struct ip ip, uint16_t port);
void dial_look_up(struct connection *connection);  /* one that is queued */
void dial_continue(struct connection *connection); /* when its descriptor is ready */
void dial_close(struct connection *connection);    /* its descriptor */

/* False if the diverter wants the connection and cannot have it. */
bool dial_divert(struct connection *connection);

/* relay.c */
void relay_pump(struct connection *connection);
void relay_abort(struct connection *connection); /* tells both ends */

/* name_server.c */
void name_server_pump(struct connection *connection);

#endif
