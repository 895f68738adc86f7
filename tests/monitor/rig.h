/* The socket device on a little RAM, with no VM: what the unit tests and the fuzzer drive. */
#ifndef TESTS_MONITOR_RIG_H
#define TESTS_MONITOR_RIG_H

#include <linux/virtio_ring.h>
#include <linux/virtio_vsock.h>

#include "monitor/vsock.h"

#define RIG_RAM_SIZE (64 * MACHINE_PAGE_SIZE)
#define RIG_QUEUE_SIZE 32
#define RIG_BUFFERS 0x2000 /* below this are the two queues, a page each */
#define RIG_PORT 5000

struct rig_queue {
    struct vring_desc descriptors[RIG_QUEUE_SIZE];
    uint16_t available_flags, available_index, available[RIG_QUEUE_SIZE];
    uint16_t used_flags, used_index;
    struct vring_used_elem used[RIG_QUEUE_SIZE];
};

struct rig {
    struct ram ram;
    uint64_t by_device;
    struct vsock vsock;
    struct vsock_bytes output;
    struct rig_queue *receive, *transmit;
};

/* The device is started and both queues are live, but nothing is connected. */
struct rig *rig_create(void);
void rig_destroy(struct rig *rig);

void rig_offer(struct rig_queue *queue, uint16_t head);

/* A header for the control connection. */
struct virtio_vsock_hdr rig_header(uint16_t operation, uint32_t size);

/* Publishes a packet in one descriptor; its payload is whatever lies after RIG_BUFFERS + the header. */
void rig_publish(struct rig *rig, struct virtio_vsock_hdr header);

const char *rig_take(struct rig *rig);

#endif
