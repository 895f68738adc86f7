/*
 * Answers the guest's DNS queries from the allowlist alone: an allowed name gets a stand-in address, and any
 * other does not exist. No query leaves the host, so none can carry data out.
 */
#include "connection.h"
#include "dns.h"

#include <string.h>

#define LENGTH_SIZE 2

/* Whether the name is _SERVICE._PROTOCOL.HOST, for a host that is allowed. */
static bool names_allowed_host(const struct connection *connection, const struct destination *asked)
{
    const char *name = asked->name;
    while (*name == '_' && strchr(name, '.'))
        name = strchr(name, '.') + 1;
    struct destination host = {0};
    memcpy(host.name, name, strlen(name));
    return *name && !policy_decide(connection->broker->network, &host);
}

/*
 * Not every refused query is worth reporting: a resolver repeats it for each type of address, and libraries
 * look up their own address, or as apt does a service's record, without being asked to.
 */
static void record_denial(struct connection *connection, const struct destination *asked, uint16_t type,
                          const char *denial)
{
    if (type == DNS_TYPE_POINTER || (type == DNS_TYPE_SERVICE && names_allowed_host(connection, asked)) ||
        (asked->name[0] && strcmp(asked->name, connection->destination.name) == 0))
        return;
    connection->destination = *asked;
    policy_record(connection->broker->network, asked, denial);
}

static void answer(struct connection *connection, const uint8_t *message, size_t size)
{
    struct broker *broker = connection->broker;
    struct dns_query query;
    if (!dns_parse(message, size, &query))
        return;
    struct destination asked = {0};
    memcpy(asked.name, query.name, strlen(query.name));
    const char *denial = asked.name[0] ? policy_decide(broker->network, &asked) : "not a host name";
    if (denial)
        record_denial(connection, &asked, query.type, denial);

    struct ip ip;
    bool has_ip =
        !denial && query.type == DNS_TYPE_ADDRESS && stand_in_assign(&broker->stand_ins, asked.name, &ip);
    uint8_t framed[LENGTH_SIZE + DNS_SIZE_MAX];
    size = dns_answer(message, &query, denial ? DNS_NO_SUCH_NAME : DNS_FOUND, has_ip ? &ip : NULL,
                      framed + LENGTH_SIZE);
    framed[0] = size >> 8;
    framed[1] = size;
    broker_send_data(connection, framed, LENGTH_SIZE + size);
}

void name_server_pump(struct connection *connection)
{
    while (broker_room(connection) >= LENGTH_SIZE + DNS_SIZE_MAX) {
        struct mayfly_bytes rest = buffer_bytes(&connection->unsent), message;
        uint8_t length[LENGTH_SIZE];
        if (!bytes_take(&rest, length, sizeof length) ||
            !bytes_split(&rest, &message, length[0] << 8 | length[1]))
            return;
        answer(connection, message.data, message.size);
        broker_consume(connection, LENGTH_SIZE + message.size);
    }
}
