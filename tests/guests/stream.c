/* The least vsock driver that will do: one buffer each way, and one connection. */
#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>
#include <linux/virtio_ring.h>
#include <linux/virtio_vsock.h>

#include "puppet.h"

#define PAYLOAD_MAX 0x8000

struct queue {
    struct vring_desc descriptors[PUPPET_QUEUE_SIZE];
    uint16_t available_flags, available_index, available[PUPPET_QUEUE_SIZE];
    uint16_t used_flags, used_index;
    struct vring_used_elem used[PUPPET_QUEUE_SIZE];
};

struct packet {
    struct virtio_vsock_hdr header;
    uint8_t payload[PAYLOAD_MAX];
};

#define RECEIVE ((volatile struct queue *)direct(PUPPET_RECEIVE_QUEUE))
#define TRANSMIT ((volatile struct queue *)direct(PUPPET_TRANSMIT_QUEUE))

static struct packet incoming, outgoing;
static uint32_t unread, sent, host_forwarded, host_window;
static uint32_t consumed;

static void set_register(unsigned offset, uint32_t value)
{
    *(volatile uint32_t *)direct(MACHINE_VSOCK + offset) = value;
}

static void offer(volatile struct queue *queue, uint16_t descriptor, uint16_t count)
{
    __asm__ volatile("" ::: "memory");
    queue->available[queue->available_index % PUPPET_QUEUE_SIZE] = descriptor;
    queue->available_index += count;
}

static void await(volatile struct queue *queue)
{
    volatile struct machine_page *page = direct(MACHINE_SHARED_PAGE);
    for (page->interrupt_pending = 0; queue->used_index != queue->available_index;
         page->interrupt_pending = 0)
        port_write(MACHINE_CALL_IDLE, queue == TRANSMIT ? MACHINE_FOREVER - 1 : MACHINE_FOREVER);
    __asm__ volatile("" ::: "memory");
}

static void transmit(uint16_t operation, const uint8_t *payload, uint32_t size)
{
    await(TRANSMIT);
    outgoing.header = (struct virtio_vsock_hdr){
        .src_cid = MACHINE_GUEST_CID,
        .dst_cid = 2,
        .src_port = PUPPET_PORT,
        .dst_port = MACHINE_CONTROL_PORT,
        .len = size,
        .type = VIRTIO_VSOCK_TYPE_STREAM,
        .op = operation,
        .buf_alloc = 1u << 30, /* the one buffer is what holds the host back */
        .fwd_cnt = consumed,
    };
    for (uint32_t i = 0; i < size; i++)
        outgoing.payload[i] = payload[i];
    sent += size;
    offer(TRANSMIT, 0, 1);
}

static void receive(void)
{
    offer(RECEIVE, 0, 1);
    await(RECEIVE);
    if (incoming.header.op == VIRTIO_VSOCK_OP_RST) {
        ++*(uint64_t *)direct(PUPPET_RESETS);
        return;
    }
    host_forwarded = incoming.header.fwd_cnt;
    host_window = incoming.header.buf_alloc;
    unread = incoming.header.len;
}

static void set_up_queue(unsigned number, uint32_t address, struct packet *packet, uint16_t flags)
{
    *(struct vring_desc *)direct(address) =
        (struct vring_desc){(uintptr_t)packet - MACHINE_DIRECT_MAP, sizeof(*packet), flags, 0};
    set_register(VIRTIO_MMIO_QUEUE_SEL, number);
    set_register(VIRTIO_MMIO_QUEUE_NUM, PUPPET_QUEUE_SIZE);
    set_register(VIRTIO_MMIO_QUEUE_DESC_LOW, address);
    set_register(VIRTIO_MMIO_QUEUE_AVAIL_LOW, address + offsetof(struct queue, available_flags));
    set_register(VIRTIO_MMIO_QUEUE_USED_LOW, address + offsetof(struct queue, used_flags));
    set_register(VIRTIO_MMIO_QUEUE_READY, 1);
}

void stream_connect(void)
{
    uint32_t status = VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER | VIRTIO_CONFIG_S_FEATURES_OK;
    set_register(VIRTIO_MMIO_DRIVER_FEATURES_SEL, 1);
    set_register(VIRTIO_MMIO_DRIVER_FEATURES, 1);
    set_register(VIRTIO_MMIO_STATUS, status);
    set_up_queue(0, PUPPET_RECEIVE_QUEUE, &incoming, VRING_DESC_F_WRITE);
    set_up_queue(1, PUPPET_TRANSMIT_QUEUE, &outgoing, 0);
    set_register(VIRTIO_MMIO_STATUS, status | VIRTIO_CONFIG_S_DRIVER_OK);
    transmit(VIRTIO_VSOCK_OP_REQUEST, NULL, 0);
    receive();
}

void stream_read(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, consumed++) {
        while (!unread)
            receive();
        ((uint8_t *)bytes)[i] = incoming.payload[incoming.header.len - unread--];
    }
}

/* Waiting for credit takes the one receive buffer, so no order may follow one that sends a great deal. */
void stream_write(const void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = size - done < PAYLOAD_MAX ? size - done : PAYLOAD_MAX;
        while (host_window - (sent - host_forwarded) < piece)
            receive();
        transmit(VIRTIO_VSOCK_OP_RW, (const uint8_t *)bytes + done, piece);
    }
}

void stream_publish(uint16_t descriptor, uint16_t count)
{
    await(TRANSMIT);
    offer(TRANSMIT, descriptor, count);
    set_register(VIRTIO_MMIO_QUEUE_NOTIFY, 1);
}

/* Asks for a credit update, to have a packet for the device to write. */
void stream_redirect(uint64_t physical)
{
    RECEIVE->descriptors[1].addr = physical;
    RECEIVE->descriptors[1].len = sizeof(struct virtio_vsock_hdr);
    RECEIVE->descriptors[1].flags = VRING_DESC_F_WRITE;
    transmit(VIRTIO_VSOCK_OP_CREDIT_REQUEST, NULL, 0);
    offer(RECEIVE, 1, 1);
    await(RECEIVE);
}
