/*
 * The vsock stream (VIRTIO 1.2, section 5.10). Sending only publishes a packet: the host drains the queue at
 * every exit and tick, and after a kill. Both directions start again from the front of their memory whenever
 * they are empty, so a small job touches one page of each.
 */
#include "host/vsock.h"

#include "abi/machine.h"
#include "host/agent.h"
#include "host/virtio.h"

#include <linux/virtio_ids.h>
#include <linux/virtio_vsock.h>

#define HOST_CID 2
#define PACKET_MAX 65536UL
#define RECEIVE_BUFFER_COUNT 4
#define INBOX_SIZE (256UL << 10) /* the credit that the host is given */
#define OUTBOX_SIZE (256UL << 10)
#define HEADER_SIZE sizeof(struct virtio_vsock_hdr)
#define LARGE __attribute__((section(".bss.vsock"), aligned(PAGE_SIZE)))

enum {
    RECEIVE,
    TRANSMIT,
    EVENT
};

static struct virtqueue queues[] = {
    [RECEIVE].size = RECEIVE_BUFFER_COUNT, [TRANSMIT].size = 1024, [EVENT].size = 1};

static LARGE char receive_buffers[RECEIVE_BUFFER_COUNT][PAGE_SIZE + PACKET_MAX];
static LARGE char inbox[INBOX_SIZE], outbox[OUTBOX_SIZE];
static struct virtio_vsock_event event;
static struct virtio_vsock_hdr *last_packet; /* in the outbox, unless that is empty */
static size_t inbox_start, inbox_end, outbox_used, descriptors_used;

static bool connected;
static uint32_t taken_count, taken_count_told;
static uint32_t sent_count, host_taken_count, host_capacity;
static struct wait_queue room_queue;

static bool has_room(size_t size)
{
    struct virtqueue *queue = &queues[TRANSMIT];
    while (virtqueue_collect(queue) >= 0)
        ;
    if (queue->collected == queue->offered)
        outbox_used = descriptors_used = 0;
    return descriptors_used + 2 <= queue->size && outbox_used + 2 * HEADER_SIZE + size <= OUTBOX_SIZE &&
           sent_count - host_taken_count + size <= host_capacity;
}

static void wait_for_room(size_t size)
{
    while (!has_room(size)) {
        virtqueue_notify(&queues[TRANSMIT]);
        vsock_poll();
        if (has_room(size))
            return;

        /* Credit comes with an interrupt, however long the reader takes. Returned buffers bring none. */
        bool lent = queues[TRANSMIT].collected != queues[TRANSMIT].offered;
        wait_uninterrupted(&room_queue, lent ? clock_monotonic_ns() + MACHINE_TICK_US * 1000UL : NO_DEADLINE);
    }
}

bool vsock_awaits_room(void)
{
    return !list_empty(&room_queue.waiters);
}

/* Publishes the packet whose payload is already in place. */
static void publish(uint16_t operation, size_t size)
{
    struct virtio_vsock_hdr *header = last_packet = (void *)(outbox + outbox_used);
    *header = (struct virtio_vsock_hdr){
        .src_cid = MACHINE_GUEST_CID,
        .dst_cid = HOST_CID,
        .src_port = MACHINE_CONTROL_PORT,
        .dst_port = MACHINE_CONTROL_PORT,
        .len = size,
        .type = VIRTIO_VSOCK_TYPE_STREAM,
        .op = operation,
        .buf_alloc = INBOX_SIZE,
        .fwd_cnt = taken_count,
    };
    virtqueue_offer(&queues[TRANSMIT], descriptors_used++, header, HEADER_SIZE + size, false);
    outbox_used += HEADER_SIZE + size;
    taken_count_told = taken_count;
    sent_count += size;
}

/*
 * Adds to the last packet if the host has yet to take it, so that many short writes cost the host one packet.
 * The host may take it between any two instructions. It then says how long the packet was at that moment.
 */
static bool extend_last_packet(const void *head, size_t head_size, const void *body, size_t body_size)
{
    struct virtqueue *queue = &queues[TRANSMIT];
    size_t size = head_size + body_size;
    if (!descriptors_used || last_packet->op != VIRTIO_VSOCK_OP_RW || last_packet->len + size > PACKET_MAX)
        return false;
    memcpy(outbox + outbox_used, head, head_size);
    if (user_copy(outbox + outbox_used + head_size, body, body_size))
        return false;

    queue->descriptors[descriptors_used - 1].len += size;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    ((volatile struct virtio_vsock_hdr *)last_packet)->len = last_packet->len + size;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__atomic_load_n(&queue->used->idx, __ATOMIC_ACQUIRE) == queue->offered &&
        queue->used->ring[(queue->offered - 1) & (queue->size - 1)].len != last_packet->len)
        return false;
    outbox_used += size;
    sent_count += size;
    return true;
}

int vsock_send(const void *head, size_t head_size, const void *body, size_t body_size)
{
    wait_for_room(head_size + body_size);
    if (extend_last_packet(head, head_size, body, body_size))
        return 0;

    /* The longest frames take two packets. Both are filled before either is published. */
    size_t first = MIN(body_size, PACKET_MAX - head_size), rest = body_size - first;
    char *payload = outbox + outbox_used + HEADER_SIZE;
    memcpy(payload, head, head_size);
    if (user_copy(payload + head_size, body, first) ||
        (rest && user_copy(payload + PACKET_MAX + HEADER_SIZE, (const char *)body + first, rest)))
        return -EFAULT;
    publish(VIRTIO_VSOCK_OP_RW, head_size + first);
    if (rest)
        publish(VIRTIO_VSOCK_OP_RW, rest);
    return 0;
}

void vsock_flush(void)
{
    if (queues[TRANSMIT].used->idx != queues[TRANSMIT].offered)
        virtqueue_notify(&queues[TRANSMIT]);
}

static void receive_data(const void *bytes, size_t size)
{
    if (size > PACKET_MAX || size > INBOX_SIZE - vsock_available())
        panic("the host overran its vsock credit");
    if (size > INBOX_SIZE - inbox_end) {
        memmove(inbox, inbox + inbox_start, vsock_available());
        inbox_end -= inbox_start;
        inbox_start = 0;
    }
    memcpy(inbox + inbox_end, bytes, size);
    inbox_end += size;
    wait_wake(&agent_queue);
}

static void offer_receive_buffer(int index)
{
    virtqueue_offer(&queues[RECEIVE], index, receive_buffers[index], HEADER_SIZE + PACKET_MAX, true);
}

void vsock_poll(void)
{
    for (int index; (index = virtqueue_collect(&queues[RECEIVE])) >= 0; offer_receive_buffer(index)) {
        const struct virtio_vsock_hdr *header = (void *)receive_buffers[index];
        host_capacity = header->buf_alloc;
        host_taken_count = header->fwd_cnt;
        if (header->op == VIRTIO_VSOCK_OP_RW)
            receive_data(header + 1, header->len);
        else if (header->op == VIRTIO_VSOCK_OP_RESPONSE)
            connected = true;
        else if (header->op == VIRTIO_VSOCK_OP_CREDIT_REQUEST && has_room(0))
            publish(VIRTIO_VSOCK_OP_CREDIT_UPDATE, 0);
        else if (header->op == VIRTIO_VSOCK_OP_RST || header->op == VIRTIO_VSOCK_OP_SHUTDOWN)
            panic("the host closed the vsock connection");
    }
    wait_wake(&room_queue);
}

size_t vsock_available(void)
{
    return inbox_end - inbox_start;
}

void vsock_peek(void *buffer, size_t size)
{
    memcpy(buffer, inbox + inbox_start, size);
}

void vsock_take(void *buffer, size_t size)
{
    vsock_peek(buffer, size);
    inbox_start += size;
    if (inbox_start == inbox_end)
        inbox_start = inbox_end = 0;
    taken_count += size;
    if (taken_count - taken_count_told >= INBOX_SIZE / 4) {
        wait_for_room(0);
        publish(VIRTIO_VSOCK_OP_CREDIT_UPDATE, 0);
    }
}

void vsock_start(void)
{
    virtio_start(VIRTIO_ID_VSOCK, queues, ARRAY_SIZE(queues));
    for (int index = 0; index < RECEIVE_BUFFER_COUNT; index++)
        offer_receive_buffer(index);
    virtqueue_offer(&queues[EVENT], 0, &event, sizeof event, true);

    publish(VIRTIO_VSOCK_OP_REQUEST, 0);
    virtqueue_notify(&queues[TRANSMIT]);
    for (vsock_poll(); !connected; vsock_poll())
        wait_uninterrupted(&room_queue, NO_DEADLINE);
    if (host_capacity < VSOCK_SEND_MAX)
        panic("the host's vsock buffer cannot hold a frame");
}
