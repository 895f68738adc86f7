/* The registers through which a driver finds the socket device, agrees on features and sets up queues. */
#include "virtio.h"

#include <linux/virtio_config.h>
#include <linux/virtio_ids.h>
#include <linux/virtio_mmio.h>

#define MAGIC 0x74726976  /* "virt" */
#define VENDOR 0x594c464d /* "MFLY" */
#define FEATURES (1ull << VIRTIO_F_VERSION_1)

static void set_half(uint64_t *whole, bool high, uint32_t value)
{
    *whole = high ? (uint32_t)*whole | (uint64_t)value << 32 : (*whole & ~0xffffffffull) | value;
}

const char *virtio_read(const struct virtio *device, uint64_t offset, uint32_t *value)
{
    bool queue_exists = device->selected_queue < VIRTIO_QUEUES;
    const struct {
        uint32_t offset, value;
    } registers[] = {
        {VIRTIO_MMIO_MAGIC_VALUE, MAGIC},
        {VIRTIO_MMIO_VERSION, 2},
        {VIRTIO_MMIO_DEVICE_ID, VIRTIO_ID_VSOCK},
        {VIRTIO_MMIO_VENDOR_ID, VENDOR},
        {VIRTIO_MMIO_DEVICE_FEATURES, device->device_features_word == 1 ? FEATURES >> 32 : 0},
        {VIRTIO_MMIO_QUEUE_NUM_MAX, queue_exists ? VIRTQUEUE_SIZE_MAX : 0},
        {VIRTIO_MMIO_QUEUE_READY, queue_exists && device->queues[device->selected_queue].ready},
        {VIRTIO_MMIO_INTERRUPT_STATUS, device->interrupt_status},
        {VIRTIO_MMIO_STATUS, device->status},
        {VIRTIO_MMIO_SHM_LEN_LOW, UINT32_MAX}, /* all ones: there is no shared memory region */
        {VIRTIO_MMIO_SHM_LEN_HIGH, UINT32_MAX},
        {VIRTIO_MMIO_SHM_BASE_LOW, UINT32_MAX},
        {VIRTIO_MMIO_SHM_BASE_HIGH, UINT32_MAX},
        {VIRTIO_MMIO_CONFIG_GENERATION, 0},
        {VIRTIO_MMIO_CONFIG, MACHINE_GUEST_CID},
        {VIRTIO_MMIO_CONFIG + 4, 0},
    };
    for (size_t i = 0; i < sizeof(registers) / sizeof(*registers); i++) {
        if (registers[i].offset == offset) {
            *value = registers[i].value;
            return NULL;
        }
    }
    return "the guest read a virtio register that cannot be read";
}

static const char *write_status(struct virtio *device, uint32_t status)
{
    if (!status) {
        *device = (struct virtio){0};
        return NULL;
    }
    if (device->status & ~status)
        return "the driver cleared a virtio status bit";
    if (device->driver_features != FEATURES)
        status &= ~VIRTIO_CONFIG_S_FEATURES_OK;
    if (status & VIRTIO_CONFIG_S_DRIVER_OK && !(status & VIRTIO_CONFIG_S_FEATURES_OK))
        return "the driver started the device without agreeing on features";
    device->status = status;
    return NULL;
}

static const char *write_features(struct virtio *device, uint32_t value)
{
    if (device->status & VIRTIO_CONFIG_S_FEATURES_OK)
        return "the driver changed features after agreeing on them";
    if (device->driver_features_word < 2)
        set_half(&device->driver_features, device->driver_features_word, value);
    else if (value)
        return "the driver accepted a feature that was not offered";
    return NULL;
}

static const char *write_queue(struct virtio *device, const struct ram *ram, uint64_t offset, uint32_t value)
{
    if (device->selected_queue >= VIRTIO_QUEUES)
        return "the driver set up a virtqueue that does not exist";
    struct virtqueue *queue = &device->queues[device->selected_queue];

    if (offset == VIRTIO_MMIO_QUEUE_READY) {
        const char *problem = value ? virtqueue_check(queue, ram) : NULL;
        queue->ready = value && !problem;
        return problem;
    }
    if (queue->ready)
        return "the driver changed a virtqueue that is in use";

    bool high = offset & 4;
    if (offset == VIRTIO_MMIO_QUEUE_NUM)
        queue->size = value;
    else if (offset <= VIRTIO_MMIO_QUEUE_DESC_HIGH)
        set_half(&queue->descriptors, high, value);
    else if (offset <= VIRTIO_MMIO_QUEUE_AVAIL_HIGH)
        set_half(&queue->available, high, value);
    else
        set_half(&queue->used, high, value);
    return NULL;
}

const char *virtio_write(struct virtio *device, const struct ram *ram, uint64_t offset, uint32_t value)
{
    switch (offset) {
    case VIRTIO_MMIO_DEVICE_FEATURES_SEL:
        device->device_features_word = value;
        return NULL;
    case VIRTIO_MMIO_DRIVER_FEATURES_SEL:
        device->driver_features_word = value;
        return NULL;
    case VIRTIO_MMIO_DRIVER_FEATURES:
        return write_features(device, value);
    case VIRTIO_MMIO_QUEUE_SEL:
        device->selected_queue = value;
        return NULL;
    case VIRTIO_MMIO_QUEUE_NUM:
    case VIRTIO_MMIO_QUEUE_READY:
    case VIRTIO_MMIO_QUEUE_DESC_LOW:
    case VIRTIO_MMIO_QUEUE_DESC_HIGH:
    case VIRTIO_MMIO_QUEUE_AVAIL_LOW:
    case VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
    case VIRTIO_MMIO_QUEUE_USED_LOW:
    case VIRTIO_MMIO_QUEUE_USED_HIGH:
        return write_queue(device, ram, offset, value);
    case VIRTIO_MMIO_QUEUE_NOTIFY: /* the queues are served at every exit, this one included */
    case VIRTIO_MMIO_SHM_SEL:
        return NULL;
    case VIRTIO_MMIO_INTERRUPT_ACK:
        device->interrupt_status &= ~value;
        return NULL;
    case VIRTIO_MMIO_STATUS:
        return write_status(device, value);
    default:
        return "the guest wrote a virtio register that cannot be written";
    }
}

struct virtqueue *virtio_live_queue(struct virtio *device, enum virtio_queue_number number)
{
    struct virtqueue *queue = &device->queues[number];
    return device->status & VIRTIO_CONFIG_S_DRIVER_OK && queue->ready ? queue : NULL;
}
