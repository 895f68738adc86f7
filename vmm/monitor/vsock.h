/*
 * The socket device (VIRTIO 1.2, section 5.10). It accepts one stream, to the control port, and resets any
 * other. Functions that return a string give NULL, or the rule that the guest broke.
 */
#ifndef MONITOR_VSOCK_H
#define MONITOR_VSOCK_H

#include "virtio.h"

#define VSOCK_WINDOW (256 * 1024) /* the credit that the guest is given */
#define VSOCK_REFUSALS_MAX 16

/* Stored in snapshots. Counts of bytes run freely and wrap, as they do on the wire. */
struct vsock {
    struct virtio transport;
    uint32_t connected;
    uint32_t guest_port;
    uint32_t owes_response, owes_credit;
    /* Bytes sent to the guest, how many of them it has consumed, and how many it can hold. */
    uint32_t sent, guest_forwarded, guest_window;
    /*
     * Bytes received from the guest, how many have gone on to the library, and how many of those the guest
     * has been told of.
     */
    uint32_t received, forwarded, announced;
    uint32_t padding;

    /* Packets that are still to be answered with a reset. */
    uint32_t refusal_count;
    struct vsock_refusal {
        uint64_t cid;
        uint32_t port, guest_port;
        uint32_t type, padding;
    } refusals[VSOCK_REFUSALS_MAX];
};

/* Stream bytes on their way: those from `start` to `end` are waiting. */
struct vsock_bytes {
    uint8_t *data;
    size_t start, end;
};

static inline bool vsock_bytes_are_empty(const struct vsock_bytes *bytes)
{
    return bytes->start == bytes->end;
}

/*
 * Takes the packets that the guest has published, and appends their stream bytes to `output`. That buffer
 * holds VSOCK_WINDOW bytes, and the caller may empty it only together with a call of vsock_forwarded. Sets
 * *used if it took any packet. It stops early if too many refusals are waiting, unless `last` says that the
 * job is ending.
 */
const char *vsock_take(struct vsock *vsock, struct ram *ram, struct vsock_bytes *output, bool last,
                       bool *used);

/* Tells the device that all the output it took has been passed on, so the guest may have that credit back. */
void vsock_forwarded(struct vsock *vsock);

/* Sends the replies that are owed, and as much of `input` as fits. Sets *used if it filled a buffer. */
const char *vsock_give(struct vsock *vsock, struct ram *ram, struct vsock_bytes *input, bool *used);

const char *vsock_write_register(struct vsock *vsock, const struct ram *ram, uint64_t offset, uint32_t value);

/* Whether stored state is safe to resume, with an empty `output`, on RAM of this size. */
bool vsock_is_sound(const struct vsock *vsock, const struct ram *ram);

#endif
