/*
 * The socket device. Each side of a vsock stream gives the other credit: the number of bytes that it may
 * still send. Credit is what bounds the monitor's memory. The guest gets it back only when its bytes have
 * left for the library, so whatever the guest may publish always fits, and can be drained when the guest is
 * killed.
 */
#include "vsock.h"

#include <linux/virtio_mmio.h>
#include <linux/virtio_vsock.h>
#include <string.h>

#define HOST_CID 2

static const char closed[] = "the guest closed its connection to the host";

static bool is_for_control_port(const struct virtio_vsock_hdr *header)
{
    return header->type == VIRTIO_VSOCK_TYPE_STREAM && header->dst_cid == HOST_CID &&
           header->dst_port == MACHINE_CONTROL_PORT;
}

static void refuse(struct vsock *vsock, const struct virtio_vsock_hdr *header)
{
    if (header->op == VIRTIO_VSOCK_OP_RST || vsock->refusal_count == VSOCK_REFUSALS_MAX)
        return;
    vsock->refusals[vsock->refusal_count++] = (struct vsock_refusal){
        .cid = header->dst_cid,
        .port = header->dst_port,
        .guest_port = header->src_port,
        .type = header->type,
    };
}

static const char *take_packet(struct vsock *vsock, const struct ram *ram, struct virtqueue_chain *chain,
                               struct vsock_bytes *output)
{
    struct virtio_vsock_hdr header;
    if (chain->bytes_left < sizeof(header))
        return "a vsock packet is shorter than its header";
    virtqueue_read(chain, ram, &header, sizeof(header));
    if (header.len > chain->bytes_left)
        return "a vsock packet is longer than its buffers";
    if (header.src_cid != MACHINE_GUEST_CID)
        return "a vsock packet has a forged source";

    if (!vsock->connected && is_for_control_port(&header) && header.op == VIRTIO_VSOCK_OP_REQUEST) {
        vsock->connected = vsock->owes_response = true;
        vsock->guest_port = header.src_port;
        vsock->guest_window = header.buf_alloc;
        return NULL;
    }
    if (!vsock->connected || !is_for_control_port(&header) || header.src_port != vsock->guest_port) {
        refuse(vsock, &header);
        return NULL;
    }

    if ((int32_t)(vsock->sent - header.fwd_cnt) < 0)
        return "the guest returned vsock credit for bytes that it was never sent";
    vsock->guest_forwarded = header.fwd_cnt;
    vsock->guest_window = header.buf_alloc;

    switch (header.op) {
    case VIRTIO_VSOCK_OP_RW:
        if (header.len > VSOCK_WINDOW - (vsock->received - vsock->forwarded))
            return "the guest sent more than its vsock credit";
        virtqueue_read(chain, ram, output->data + output->end, header.len);
        output->end += header.len;
        vsock->received += header.len;
        chain->bytes_written = header.len; /* see MACHINE_CONTROL_PORT */
        return NULL;
    case VIRTIO_VSOCK_OP_CREDIT_REQUEST:
        vsock->owes_credit = true;
        return NULL;
    case VIRTIO_VSOCK_OP_CREDIT_UPDATE:
        return NULL;
    case VIRTIO_VSOCK_OP_SHUTDOWN:
    case VIRTIO_VSOCK_OP_RST:
        return closed;
    default:
        return "a vsock packet has an operation that makes no sense on an open connection";
    }
}

const char *vsock_take(struct vsock *vsock, struct ram *ram, struct vsock_bytes *output, bool last,
                       bool *used)
{
    struct virtqueue *queue = virtio_live_queue(&vsock->transport, VIRTIO_TRANSMIT);
    unsigned count = 0;
    const char *problem = queue ? virtqueue_count(queue, ram, &count) : NULL;
    if (problem)
        return problem;

    for (; count && (last || vsock->refusal_count < VSOCK_REFUSALS_MAX); count--) {
        struct virtqueue_chain chain;
        problem = virtqueue_peek(queue, ram, false, &chain);
        if (!problem)
            problem = take_packet(vsock, ram, &chain, output);
        if (problem)
            return problem;
        virtqueue_use(queue, ram, &chain);
        vsock->transport.interrupt_status |= VIRTIO_MMIO_INT_VRING;
        *used = true;
    }
    return NULL;
}

void vsock_forwarded(struct vsock *vsock)
{
    vsock->forwarded = vsock->received;
    if (vsock->forwarded - vsock->announced >= VSOCK_WINDOW / 4)
        vsock->owes_credit = true;
}

static size_t sendable_bytes(const struct vsock *vsock, const struct vsock_bytes *input)
{
    uint32_t in_flight = vsock->sent - vsock->guest_forwarded;
    size_t credit = vsock->connected && in_flight < vsock->guest_window ? vsock->guest_window - in_flight : 0;
    size_t waiting = input->end - input->start;
    return waiting < credit ? waiting : credit;
}

static bool has_packet(const struct vsock *vsock, const struct vsock_bytes *input)
{
    return vsock->refusal_count || vsock->owes_response || vsock->owes_credit || sendable_bytes(vsock, input);
}

static struct virtio_vsock_hdr next_refusal(struct vsock *vsock)
{
    struct vsock_refusal refusal = vsock->refusals[0];
    memmove(vsock->refusals, vsock->refusals + 1, --vsock->refusal_count * sizeof(refusal));
    return (struct virtio_vsock_hdr){
        .src_cid = refusal.cid,
        .dst_cid = MACHINE_GUEST_CID,
        .src_port = refusal.port,
        .dst_port = refusal.guest_port,
        .type = refusal.type,
        .op = VIRTIO_VSOCK_OP_RST,
    };
}

/*
 * Every packet of the connection states the guest's credit, so a packet that only updates the credit is sent
 * only if there is nothing else to send.
 */
static struct virtio_vsock_hdr next_on_connection(struct vsock *vsock, size_t sendable, uint64_t room)
{
    struct virtio_vsock_hdr header = {
        .src_cid = HOST_CID,
        .dst_cid = MACHINE_GUEST_CID,
        .src_port = MACHINE_CONTROL_PORT,
        .dst_port = vsock->guest_port,
        .type = VIRTIO_VSOCK_TYPE_STREAM,
        .op = VIRTIO_VSOCK_OP_RESPONSE,
        .buf_alloc = VSOCK_WINDOW,
        .fwd_cnt = vsock->forwarded,
    };
    if (!vsock->owes_response) {
        header.len = sendable < room ? sendable : room;
        header.op = header.len ? VIRTIO_VSOCK_OP_RW : VIRTIO_VSOCK_OP_CREDIT_UPDATE;
    }
    vsock->owes_response = vsock->owes_credit = false;
    vsock->announced = vsock->forwarded;
    vsock->sent += header.len;
    return header;
}

const char *vsock_give(struct vsock *vsock, struct ram *ram, struct vsock_bytes *input, bool *used)
{
    struct virtqueue *queue = virtio_live_queue(&vsock->transport, VIRTIO_RECEIVE);
    unsigned count = 0;
    const char *problem = queue && has_packet(vsock, input) ? virtqueue_count(queue, ram, &count) : NULL;
    if (problem)
        return problem;

    for (; count && has_packet(vsock, input); count--) {
        struct virtqueue_chain chain;
        struct virtio_vsock_hdr header;
        problem = virtqueue_peek(queue, ram, true, &chain);
        if (problem)
            return problem;
        if (chain.bytes_left < sizeof(header))
            return "a vsock receive buffer is shorter than a header";

        uint64_t room = chain.bytes_left - sizeof(header);
        header = vsock->refusal_count ? next_refusal(vsock)
                                      : next_on_connection(vsock, sendable_bytes(vsock, input), room);
        virtqueue_write(&chain, ram, &header, sizeof(header));
        virtqueue_write(&chain, ram, input->data + input->start, header.len);
        input->start += header.len;
        virtqueue_use(queue, ram, &chain);
        vsock->transport.interrupt_status |= VIRTIO_MMIO_INT_VRING;
        *used = true;
    }
    return NULL;
}

const char *vsock_write_register(struct vsock *vsock, const struct ram *ram, uint64_t offset, uint32_t value)
{
    if (offset == VIRTIO_MMIO_STATUS && !value) {
        if (vsock->connected)
            return closed;
        vsock->refusal_count = 0;
    }
    return virtio_write(&vsock->transport, ram, offset, value);
}

bool vsock_is_sound(const struct vsock *vsock, const struct ram *ram)
{
    for (int i = 0; i < VIRTIO_QUEUES; i++) {
        const struct virtqueue *queue = &vsock->transport.queues[i];
        if (queue->ready && virtqueue_check(queue, ram))
            return false;
    }
    return vsock->refusal_count <= VSOCK_REFUSALS_MAX && vsock->received == vsock->forwarded;
}
