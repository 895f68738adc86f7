/*
 * Split virtqueues. The vCPU is stopped while this code runs, so it needs no barriers; but the device's own
 * writes can land on the rings, so each value is copied out of the guest once and checked in the copy.
 */
#include "virtqueue.h"

#include <linux/virtio_ring.h>
#include <string.h>

static uint64_t available_entry(uint32_t index)
{
    return offsetof(struct vring_avail, ring) + index * sizeof(uint16_t);
}

static uint64_t used_entry(uint32_t index)
{
    return offsetof(struct vring_used, ring) + index * sizeof(struct vring_used_elem);
}

static uint16_t read_available(const struct virtqueue *queue, const struct ram *ram, uint64_t offset)
{
    uint16_t value;
    memcpy(&value, ram_for_reading(ram, queue->available + offset, sizeof(value)), sizeof(value));
    return value;
}

const char *virtqueue_check(const struct virtqueue *queue, const struct ram *ram)
{
    if (!queue->size || queue->size > VIRTQUEUE_SIZE_MAX || queue->size & (queue->size - 1))
        return "a virtqueue's size is not a power of two within the maximum";
    if (queue->descriptors % VRING_DESC_ALIGN_SIZE || queue->available % VRING_AVAIL_ALIGN_SIZE ||
        queue->used % VRING_USED_ALIGN_SIZE)
        return "a virtqueue is misaligned";
    if (!ram_for_reading(ram, queue->descriptors, queue->size * sizeof(struct vring_desc)) ||
        !ram_for_reading(ram, queue->available, available_entry(queue->size)) ||
        !ram_for_reading(ram, queue->used, used_entry(queue->size)))
        return "a virtqueue lies outside RAM";
    return NULL;
}

const char *virtqueue_count(const struct virtqueue *queue, const struct ram *ram, unsigned *count)
{
    *count = (uint16_t)(read_available(queue, ram, offsetof(struct vring_avail, idx)) - queue->next);
    return *count > queue->size ? "a virtqueue offers more buffers than it holds" : NULL;
}

const char *virtqueue_peek(const struct virtqueue *queue, const struct ram *ram, bool writable,
                           struct virtqueue_chain *chain)
{
    uint16_t index = read_available(queue, ram, available_entry(queue->next % queue->size));
    chain->head = index;
    chain->part = 0;
    chain->bytes_left = 0;
    chain->bytes_written = 0;

    for (unsigned length = 0; length < queue->size; length++) {
        struct vring_desc descriptor;
        if (index >= queue->size)
            return "a descriptor's index is out of range";
        guest_address address = queue->descriptors + index * sizeof(descriptor);
        memcpy(&descriptor, ram_for_reading(ram, address, sizeof(descriptor)), sizeof(descriptor));

        if (descriptor.flags & VRING_DESC_F_INDIRECT)
            return "a descriptor is indirect, which the device does not offer";
        if (!!(descriptor.flags & VRING_DESC_F_WRITE) != writable)
            return "a descriptor points the wrong way for its queue";
        if (!ram_for_reading(ram, descriptor.addr, descriptor.len))
            return "a descriptor's buffer lies outside RAM";
        chain->parts[length] = (struct virtqueue_part){descriptor.addr, descriptor.len};
        chain->bytes_left += descriptor.len;
        if (!(descriptor.flags & VRING_DESC_F_NEXT))
            return NULL;
        index = descriptor.next;
    }
    return "a descriptor chain loops";
}

/* Moves past the next stretch of contiguous bytes, up to `size` of them, and returns it. */
static struct virtqueue_part advance(struct virtqueue_chain *chain, size_t size)
{
    while (!chain->parts[chain->part].size)
        chain->part++;
    struct virtqueue_part *part = &chain->parts[chain->part];
    struct virtqueue_part stretch = {part->address, size < part->size ? size : part->size};
    part->address += stretch.size;
    part->size -= stretch.size;
    chain->bytes_left -= stretch.size;
    return stretch;
}

void virtqueue_read(struct virtqueue_chain *chain, const struct ram *ram, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct virtqueue_part stretch = advance(chain, size - done);
        memcpy((uint8_t *)bytes + done, ram_for_reading(ram, stretch.address, stretch.size), stretch.size);
        done += stretch.size;
    }
}

void virtqueue_write(struct virtqueue_chain *chain, struct ram *ram, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct virtqueue_part stretch = advance(chain, size - done);
        memcpy(ram_for_writing(ram, stretch.address, stretch.size), (const uint8_t *)bytes + done,
               stretch.size);
        done += stretch.size;
    }
    chain->bytes_written += size;
}

void virtqueue_use(struct virtqueue *queue, struct ram *ram, const struct virtqueue_chain *chain)
{
    struct vring_used_elem entry = {.id = chain->head, .len = chain->bytes_written};
    guest_address slot = queue->used + used_entry(queue->next % queue->size);
    guest_address index = queue->used + offsetof(struct vring_used, idx);

    queue->next++;
    memcpy(ram_for_writing(ram, slot, sizeof(entry)), &entry, sizeof(entry));
    memcpy(ram_for_writing(ram, index, sizeof(queue->next)), &queue->next, sizeof(queue->next));
}
