/* TCP connections that the host makes to a program in the guest. To the program they come from loopback. */
#include "net/inbound.h"

#include "host/agent.h"
#include "host/channel.h"
#include "net/socket.h"

/* Linux would make a caller wait for room in the backlog. The host's callers wait in the list instead. */
#define WAITING_MAX 512

static struct socket *find_listener(struct address *destination, bool skips_loopback)
{
    const struct socket caller = {.domain = AF_INET6, .type = SOCK_STREAM, .protocol = IPPROTO_TCP};
    const struct ip choices[] = {IPV4(127, 0, 0, 1), {{[15] = 1}}};
    for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
        struct socket *listener;
        destination->ip = choices[i];
        if (!binding_find(&caller, destination, &listener) &&
            (!skips_loopback || ip_is_any(listener->local.ip)))
            return listener;
    }
    return NULL;
}

/* Gives 0 or an errno. */
static int32_t offer(uint32_t id, uint16_t port, bool skips_loopback)
{
    struct address destination = {.port = port};
    struct socket *listener = find_listener(&destination, skips_loopback);
    if (!listener)
        return ECONNREFUSED;
    if (listener->accepted_count >= WAITING_MAX)
        return ENOBUFS;
    struct socket *accepted = socket_create(listener->domain, listener->type, listener->protocol);
    if (!accepted)
        return ENOMEM;
    accepted->channel = channel_create(id);
    if (!accepted->channel) {
        file_release(accepted->file);
        return ENOMEM;
    }
    accepted->channel->connected = true;
    accepted->channel->changed = &accepted->changed;
    accepted->state = SOCKET_CONNECTED;
    accepted->local = destination;
    accepted->remote = (struct address){.ip = destination.ip, .port = binding_pick_port(IPPROTO_TCP)};
    connection_enqueue(listener, accepted);
    return 0;
}

void inbound_serve(const struct protocol_frame *frame, const void *payload)
{
    int32_t error = offer(frame->id, *(const uint16_t *)payload, frame->flags & PROTOCOL_OFFER_NO_LOOPBACK);
    agent_send(PROTOCOL_CONNECTED, 0, frame->id, &error, sizeof error);
}
