/*
 * The name server at 127.0.0.53. Queries go to the host over a channel of the asking socket's. Without a
 * network, every name is at once said not to exist, since a resolver that hears nothing waits for seconds.
 */
#include "host/agent.h"
#include "host/channel.h"
#include "net/socket.h"

#define RESOLVER_ADDRESS ((struct address){.port = 53, .ip = RESOLVER_IP})
#define DNS_HEADER_SIZE 12
#define DNS_SIZE_MAX 512
#define DNS_LENGTH_SIZE 2
#define DNS_RESPONSE 0x80            /* in the third byte */
#define DNS_RECURSION_AVAILABLE 0x80 /* in the fourth */
#define DNS_NO_SUCH_NAME 3

bool resolver_is_at(const struct address *address)
{
    return address->port == RESOLVER_ADDRESS.port && ip_equal(address->ip, RESOLVER_ADDRESS.ip);
}

static void deliver(struct socket *socket, struct message *answer)
{
    answer->sender = RESOLVER_ADDRESS;
    datagram_deliver(socket, answer);
}

/* Gives the socket's open channel, or NULL. The host answers without delay. */
static struct channel *open_channel(struct socket *socket)
{
    if (!socket->channel && agent_flags & PROTOCOL_NETWORK) {
        struct channel *channel =
            channel_connect(&(struct protocol_connect){.kind = PROTOCOL_CONNECT_RESOLVER});
        if (channel && socket->channel) {
            channel_destroy(channel); /* another thread was quicker */
        } else if (channel) {
            socket->channel = channel;
            channel->changed = &socket->changed;
        }
    }
    return socket->channel;
}

/* Sends a query to the host. Returns 0, 1 if the host takes no queries, or an error if a signal came. */
static int forward(struct socket *socket, const struct message *query)
{
    struct channel *channel = open_channel(socket);
    while (channel && !channel->connected && !channel->closed) {
        int error = wait_on(&socket->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    if (!channel || channel->closed || channel->connect_error)
        return 1;
    uint8_t framed[DNS_LENGTH_SIZE + DNS_SIZE_MAX] = {query->size >> 8, query->size};
    memcpy(framed + DNS_LENGTH_SIZE, query->data, query->size);
    if (channel->send_window >= DNS_LENGTH_SIZE + query->size)
        channel_write(channel, framed, DNS_LENGTH_SIZE + query->size, true);
    return 0;
}

int resolver_ask(struct socket *socket, struct message *query)
{
    int result = query->size >= DNS_HEADER_SIZE && query->size <= DNS_SIZE_MAX ? forward(socket, query) : 0;
    if (result <= 0) {
        message_destroy(query);
        return result;
    }
    query->data[2] |= DNS_RESPONSE;
    query->data[3] = (char)(DNS_RECURSION_AVAILABLE | DNS_NO_SUCH_NAME);
    deliver(socket, query);
    return 0;
}

/* The size of the first answer with its length, or 0 if it has not all come. */
static size_t framed_size(const struct socket *socket)
{
    uint8_t length[DNS_LENGTH_SIZE];
    if (!socket->channel || socket->channel->input.size < sizeof length)
        return 0;
    buffer_peek(&socket->channel->input, 0, length, sizeof length);
    size_t size = sizeof length + (length[0] << 8 | length[1]);
    return size <= socket->channel->input.size ? size : 0;
}

bool resolver_has_answer(const struct socket *socket)
{
    return framed_size(socket);
}

void resolver_collect(struct socket *socket)
{
    size_t size = framed_size(socket);
    struct message *answer = size ? heap_allocate(sizeof *answer + size) : NULL;
    if (!answer)
        return;
    channel_read(socket->channel, answer->data, size, true);
    answer->size = size - DNS_LENGTH_SIZE;
    memmove(answer->data, answer->data + DNS_LENGTH_SIZE, answer->size);
    deliver(socket, answer);
}
