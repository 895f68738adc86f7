/* The device runs only while the vCPU does not, so ordering needs no more than a compiler barrier. */
#include "host/virtio.h"

#include "memory/page.h"

#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>

#define MMIO_MAGIC 0x74726976
#define MMIO_VERSION 2

/* The registers are reached by plain `mov` instructions, which every KVM can emulate. */
static uint32_t register_read(size_t offset)
{
    uint32_t value;
    __asm__ volatile("movl (%1), %0"
                     : "=r"(value)
                     : "r"(physical_pointer(MACHINE_VSOCK + offset))
                     : "memory");
    return value;
}

static void register_write(size_t offset, uint32_t value)
{
    __asm__ volatile("movl %0, (%1)"
                     :
                     : "r"(value), "r"(physical_pointer(MACHINE_VSOCK + offset))
                     : "memory");
}

static void register_write_address(size_t low_offset, const void *pointer)
{
    register_write(low_offset, physical_address(pointer));
    register_write(low_offset + 4, physical_address(pointer) >> 32);
}

static void queue_start(struct virtqueue *queue)
{
    size_t available_offset = queue->size * sizeof(struct vring_desc);
    size_t used_offset = ROUND_UP(available_offset + (3 + queue->size) * sizeof(uint16_t), 4);
    char *memory =
        heap_allocate(used_offset + 3 * sizeof(uint16_t) + queue->size * sizeof(struct vring_used_elem));

    register_write(VIRTIO_MMIO_QUEUE_SEL, queue->number);
    if (!memory || register_read(VIRTIO_MMIO_QUEUE_NUM_MAX) < queue->size)
        panic("virtqueue %u cannot be set up", queue->number);
    queue->descriptors = (void *)memory;
    queue->available = (void *)(memory + available_offset);
    queue->used = (void *)(memory + used_offset);
    register_write(VIRTIO_MMIO_QUEUE_NUM, queue->size);
    register_write_address(VIRTIO_MMIO_QUEUE_DESC_LOW, queue->descriptors);
    register_write_address(VIRTIO_MMIO_QUEUE_AVAIL_LOW, queue->available);
    register_write_address(VIRTIO_MMIO_QUEUE_USED_LOW, queue->used);
    register_write(VIRTIO_MMIO_QUEUE_READY, 1);
}

void virtio_start(uint32_t device_id, struct virtqueue *queues, size_t count)
{
    if (register_read(VIRTIO_MMIO_MAGIC_VALUE) != MMIO_MAGIC ||
        register_read(VIRTIO_MMIO_VERSION) != MMIO_VERSION ||
        register_read(VIRTIO_MMIO_DEVICE_ID) != device_id)
        panic("there is no virtio device %u", device_id);

    uint32_t status = 0, version_1 = 1U << (VIRTIO_F_VERSION_1 - 32);
    register_write(VIRTIO_MMIO_STATUS, status);
    register_write(VIRTIO_MMIO_STATUS, status |= VIRTIO_CONFIG_S_ACKNOWLEDGE);
    register_write(VIRTIO_MMIO_STATUS, status |= VIRTIO_CONFIG_S_DRIVER);
    register_write(VIRTIO_MMIO_DEVICE_FEATURES_SEL, 1);
    register_write(VIRTIO_MMIO_DRIVER_FEATURES_SEL, 1);
    register_write(VIRTIO_MMIO_DRIVER_FEATURES, register_read(VIRTIO_MMIO_DEVICE_FEATURES) & version_1);
    register_write(VIRTIO_MMIO_STATUS, status |= VIRTIO_CONFIG_S_FEATURES_OK);
    if (register_read(VIRTIO_MMIO_STATUS) != status)
        panic("the virtio device refused its features");

    for (size_t number = 0; number < count; number++) {
        queues[number].number = number;
        queue_start(&queues[number]);
    }
    register_write(VIRTIO_MMIO_STATUS, status | VIRTIO_CONFIG_S_DRIVER_OK);
}

void virtqueue_offer(struct virtqueue *queue, uint16_t descriptor, void *buffer, size_t size,
                     bool device_writes)
{
    queue->descriptors[descriptor] =
        (struct vring_desc){physical_address(buffer), size, device_writes ? VRING_DESC_F_WRITE : 0, 0};
    queue->available->ring[queue->offered++ & (queue->size - 1)] = descriptor;
    __atomic_store_n(&queue->available->idx, queue->offered, __ATOMIC_RELEASE);
}

int virtqueue_collect(struct virtqueue *queue)
{
    if (__atomic_load_n(&queue->used->idx, __ATOMIC_ACQUIRE) == queue->collected)
        return -1;
    return queue->used->ring[queue->collected++ & (queue->size - 1)].id;
}

void virtqueue_notify(const struct virtqueue *queue)
{
    register_write(VIRTIO_MMIO_QUEUE_NOTIFY, queue->number);
}
