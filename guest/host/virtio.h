/*
 * The virtio-mmio transport and split virtqueues (VIRTIO 1.2, sections 4.2 and 2.7). Each buffer has one
 * descriptor.
 */
#ifndef GUEST_HOST_VIRTIO_H
#define GUEST_HOST_VIRTIO_H

#include "lib/kernel.h"

#include <linux/virtio_ring.h>

struct virtqueue {
    uint16_t number, size;
    uint16_t offered, collected; /* free-running counts */
    struct vring_desc *descriptors;
    struct vring_avail *available;
    struct vring_used *used;
};

/* Resets the device, agrees on features, sets up queues whose sizes are filled in, and starts it. */
void virtio_start(uint32_t device_id, struct virtqueue *queues, size_t count);

void virtqueue_offer(struct virtqueue *queue, uint16_t descriptor, void *buffer, size_t size,
                     bool device_writes);

/* The descriptor that the device finished with next, or -1. */
int virtqueue_collect(struct virtqueue *queue);

void virtqueue_notify(const struct virtqueue *queue);

#endif
