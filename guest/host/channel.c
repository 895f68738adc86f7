/* Channels: what arrives waits in a buffer, and what is written goes straight to the vsock stream. */
#include "host/channel.h"

#include "host/agent.h"

#include <poll.h>

/* Credit is returned in large steps, so that a small job never has to send a CREDIT frame. */
#define CREDIT_STEP (PROTOCOL_WINDOW / 4)

static struct list open_channels, closing_channels;

static bool is_connection(const struct channel *channel)
{
    return channel->id & PROTOCOL_CONNECTION;
}

struct channel *channel_create(uint32_t id)
{
    struct channel *channel = heap_allocate(sizeof *channel);
    if (!channel)
        return NULL;
    channel->id = id;
    channel->send_window = PROTOCOL_WINDOW;
    channel->changed = &channel->own_queue;
    list_append(&open_channels, &channel->link);
    return channel;
}

void channel_destroy(struct channel *channel)
{
    buffer_clear(&channel->input);
    list_remove(&channel->link);
    if (is_connection(channel) && !channel->closed) {
        list_append(&closing_channels, &channel->link);
        wait_wake(&agent_queue);
    } else {
        heap_free(channel);
    }
}

void channel_send_closes(void)
{
    for (struct channel *channel; (channel = list_first(&closing_channels, struct channel, link));) {
        list_remove(&channel->link);
        agent_send(PROTOCOL_CLOSE, 0, channel->id, NULL, 0);
        heap_free(channel);
    }
}

struct channel *channel_connect(const struct protocol_connect *request)
{
    static uint32_t count;
    struct channel *channel = channel_create(PROTOCOL_CONNECTION | (count++ % PROTOCOL_INBOUND));
    if (channel)
        agent_send(PROTOCOL_CONNECT, 0, channel->id, request, sizeof *request);
    return channel;
}

long channel_read(struct channel *channel, void *buffer, size_t size, bool nonblocking)
{
    while (size && !channel->input.size && !channel->input_ended) {
        int error = nonblocking ? -EAGAIN : wait_on(channel->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    long count = buffer_take(&channel->input, buffer, size);
    uint32_t step = PROTOCOL_IS_INBOUND(channel->id) ? PROTOCOL_INBOUND_WINDOW / 2 : CREDIT_STEP;
    if (count > 0 && (channel->consumed += count) >= step && !channel->input_ended) {
        uint32_t credit = channel->consumed;
        channel->consumed = 0;
        agent_send(PROTOCOL_CREDIT, 0, channel->id, &credit, sizeof credit);
    }
    return count;
}

static long write_frame(struct channel *channel, const void *buffer, size_t size, bool nonblocking)
{
    while (!channel->send_window && !channel->closed) {
        int error = nonblocking ? -EAGAIN : wait_on(channel->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    if (channel->closed)
        return -EPIPE;
    size = MIN(MIN(size, PROTOCOL_PAYLOAD_MAX), channel->send_window);
    size_t charged = is_connection(channel) ? size : 0;
    channel->send_window -= charged;
    if (!agent_send(PROTOCOL_DATA, 0, channel->id, buffer, size))
        return size;
    channel->send_window += charged;
    return -EFAULT;
}

long channel_write(struct channel *channel, const void *buffer, size_t size, bool nonblocking)
{
    size_t done = 0;
    while (done < size) {
        long count = write_frame(channel, (const char *)buffer + done, size - done, nonblocking);
        if (count < 0)
            return done ? (long)done : count;
        done += count;
    }
    return done;
}

void channel_end(struct channel *channel)
{
    if (!channel->closed)
        agent_send(PROTOCOL_END, 0, channel->id, NULL, 0);
}

unsigned channel_poll(const struct channel *channel)
{
    return (channel->input.size || channel->input_ended ? POLLIN | POLLRDNORM : 0) |
           (channel->send_window || channel->closed ? POLLOUT | POLLWRNORM : 0) |
           (channel->closed ? POLLHUP : 0);
}

bool channel_is_awaited(const struct channel *channel)
{
    return !channel->input.size && !channel->input_ended && !list_empty(&channel->changed->waiters);
}

static void channel_close(struct channel *channel)
{
    if (!channel->connected)
        channel->connect_error = ECONNRESET;
    channel->connected = channel->closed = channel->input_ended = true;
}

static struct channel *channel_find(uint32_t id)
{
    list_for_each (channel, &open_channels, struct channel, link)
        if (channel->id == id)
            return channel;
    return NULL;
}

/* A reader must never mistake a stream with a hole in it for the whole. */
static void lose_input(struct channel *channel)
{
    if (PROTOCOL_IS_INBOUND(channel->id)) {
        channel_close(channel);
        wait_wake(channel->changed);
        agent_send(PROTOCOL_CLOSE, 0, channel->id, NULL, 0);
        return;
    }
    channel->input_ended = true;
    wait_wake(channel->changed);
    agent_input_lost(channel->id);
}

void channel_receive(const struct protocol_frame *frame, const void *payload)
{
    struct channel *channel = channel_find(frame->id);
    if (!channel)
        return;
    switch (frame->type) {
    case PROTOCOL_DATA:
        if (!channel->input_ended && buffer_append(&channel->input, payload, frame->size) != frame->size) {
            lose_input(channel);
            return;
        }
        break;
    case PROTOCOL_END:
        channel->input_ended = true;
        break;
    case PROTOCOL_CREDIT:
        channel->send_window += *(const uint32_t *)payload;
        break;
    case PROTOCOL_CONNECTED:
        channel->connected = true;
        channel->connect_error = *(const int32_t *)payload;
        break;
    default:
        channel->left_in_order = PROTOCOL_IS_INBOUND(channel->id) && channel->input_ended && !channel->closed;
        if (PROTOCOL_IS_INBOUND(channel->id) && !channel->input_ended)
            buffer_clear(&channel->input); /* it may wait long for an accept, and is incomplete */
        channel_close(channel);
    }
    wait_wake(channel->changed);
}

void channel_close_connections(void)
{
    list_for_each_safe (channel, &open_channels, struct channel, link) {
        if (is_connection(channel)) {
            channel_close(channel);
            wait_wake(channel->changed);
        }
    }
}
