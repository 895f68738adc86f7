/* RAM and the output buffer are allocated at their exact sizes, so that ASan sees any overrun. */
#include "rig.h"

#include <assert.h>
#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>
#include <stdlib.h>
#include <string.h>

static void set_register(struct rig *rig, uint64_t offset, uint32_t value)
{
    const char *problem = vsock_write_register(&rig->vsock, &rig->ram, offset, value);
    assert(!problem);
}

static struct rig_queue *set_up_queue(struct rig *rig, uint32_t number)
{
    uint32_t address = number * MACHINE_PAGE_SIZE;
    set_register(rig, VIRTIO_MMIO_QUEUE_SEL, number);
    set_register(rig, VIRTIO_MMIO_QUEUE_NUM, RIG_QUEUE_SIZE);
    set_register(rig, VIRTIO_MMIO_QUEUE_DESC_LOW, address);
    set_register(rig, VIRTIO_MMIO_QUEUE_AVAIL_LOW, address + offsetof(struct rig_queue, available_flags));
    set_register(rig, VIRTIO_MMIO_QUEUE_USED_LOW, address + offsetof(struct rig_queue, used_flags));
    set_register(rig, VIRTIO_MMIO_QUEUE_READY, 1);
    return (struct rig_queue *)(rig->ram.host + address);
}

struct rig *rig_create(void)
{
    struct rig *rig = calloc(1, sizeof(*rig));
    rig->ram = (struct ram){calloc(1, RIG_RAM_SIZE), RIG_RAM_SIZE, RIG_RAM_SIZE, &rig->by_device};
    rig->output.data = malloc(VSOCK_WINDOW);

    uint32_t status = VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER | VIRTIO_CONFIG_S_FEATURES_OK;
    set_register(rig, VIRTIO_MMIO_DRIVER_FEATURES_SEL, 1);
    set_register(rig, VIRTIO_MMIO_DRIVER_FEATURES, 1);
    set_register(rig, VIRTIO_MMIO_STATUS, status);
    rig->receive = set_up_queue(rig, VIRTIO_RECEIVE);
    rig->transmit = set_up_queue(rig, VIRTIO_TRANSMIT);
    set_register(rig, VIRTIO_MMIO_STATUS, status | VIRTIO_CONFIG_S_DRIVER_OK);
    return rig;
}

void rig_destroy(struct rig *rig)
{
    free(rig->ram.host);
    free(rig->output.data);
    free(rig);
}

void rig_offer(struct rig_queue *queue, uint16_t head)
{
    queue->available[queue->available_index++ % RIG_QUEUE_SIZE] = head;
}

struct virtio_vsock_hdr rig_header(uint16_t operation, uint32_t size)
{
    return (struct virtio_vsock_hdr){
        .src_cid = MACHINE_GUEST_CID,
        .dst_cid = 2,
        .src_port = RIG_PORT,
        .dst_port = MACHINE_CONTROL_PORT,
        .len = size,
        .type = VIRTIO_VSOCK_TYPE_STREAM,
        .op = operation,
        .buf_alloc = 1000,
    };
}

void rig_publish(struct rig *rig, struct virtio_vsock_hdr header)
{
    memcpy(rig->ram.host + RIG_BUFFERS, &header, sizeof(header));
    rig->transmit->descriptors[0] = (struct vring_desc){RIG_BUFFERS, RIG_RAM_SIZE - RIG_BUFFERS, 0, 0};
    rig_offer(rig->transmit, 0);
}

const char *rig_take(struct rig *rig)
{
    bool used = false;
    return vsock_take(&rig->vsock, &rig->ram, &rig->output, false, &used);
}
