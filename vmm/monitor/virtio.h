/*
 * The virtio-mmio transport of the socket device (VIRTIO 1.2, section 4.2), register layout version 2.
 * Functions that return a string give NULL, or the rule that the guest broke.
 */
#ifndef MONITOR_VIRTIO_H
#define MONITOR_VIRTIO_H

#include "virtqueue.h"

#define VIRTIO_REGISTERS_SIZE 0x200

enum virtio_queue_number {
    VIRTIO_RECEIVE, /* named from the driver's side */
    VIRTIO_TRANSMIT,
    VIRTIO_EVENT,
    VIRTIO_QUEUES
};

/* Stored in snapshots. All zeros is a device that was just reset. */
struct virtio {
    struct virtqueue queues[VIRTIO_QUEUES];
    uint64_t driver_features;
    uint32_t device_features_word, driver_features_word;
    uint32_t selected_queue;
    uint32_t status;
    uint32_t interrupt_status;
    uint32_t padding;
};

const char *virtio_read(const struct virtio *device, uint64_t offset, uint32_t *value);
const char *virtio_write(struct virtio *device, const struct ram *ram, uint64_t offset, uint32_t value);

/* NULL until the driver has made both the device and the queue ready. */
struct virtqueue *virtio_live_queue(struct virtio *device, enum virtio_queue_number number);

#endif
