/*
 * The device's side of a split virtqueue (VIRTIO 1.2, section 2.7), without indirect descriptors or event
 * indices. Functions that return a string give NULL, or the rule that the guest broke.
 */
#ifndef MONITOR_VIRTQUEUE_H
#define MONITOR_VIRTQUEUE_H

#include "ram.h"

#define VIRTQUEUE_SIZE_MAX 1024

/* Stored in snapshots. */
struct virtqueue {
    guest_address descriptors, available, used;
    uint32_t size;
    uint16_t ready;
    uint16_t next; /* one index for both rings, since buffers are used at once and in order */
};

/* A checked copy of a descriptor chain, with a position in its bytes. */
struct virtqueue_chain {
    uint64_t bytes_left;
    uint32_t bytes_written;
    uint16_t head;
    uint16_t part;
    struct virtqueue_part {
        guest_address address;
        uint32_t size;
    } parts[VIRTQUEUE_SIZE_MAX];
};

/* Checks a queue's size and addresses. The functions below may be called only on a queue that passes. */
const char *virtqueue_check(const struct virtqueue *queue, const struct ram *ram);

/* How many chains the driver has published that are not yet used. */
const char *virtqueue_count(const struct virtqueue *queue, const struct ram *ram, unsigned *count);

/* Copies the next chain. Its buffers must all be writable by the device if `writable`, and otherwise none. */
const char *virtqueue_peek(const struct virtqueue *queue, const struct ram *ram, bool writable,
                           struct virtqueue_chain *chain);

/* These move bytes out of or into a chain's buffers. `size` must not exceed chain->bytes_left. */
void virtqueue_read(struct virtqueue_chain *chain, const struct ram *ram, void *bytes, size_t size);
void virtqueue_write(struct virtqueue_chain *chain, struct ram *ram, const void *bytes, size_t size);

/* Hands the chain back to the driver and moves on. */
void virtqueue_use(struct virtqueue *queue, struct ram *ram, const struct virtqueue_chain *chain);

#endif
