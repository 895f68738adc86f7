/*
 * The input is a script for a guest driver: register accesses, writes to rings and buffers, and exits.
 * Besides the sanitizers' checks, the device's state must stay loadable, and it must record every page that
 * it writes.
 */
#include <assert.h>
#include <string.h>

#include "monitor/rig.h"

struct step {
    uint8_t action, small;
    uint16_t medium;
    uint32_t large;
};

enum action {
    READ_REGISTER,
    WRITE_REGISTER,
    POKE,
    DESCRIBE,
    OFFER,
    PUBLISH,
    TAKE,
    GIVE,
    FORWARD,
    ACTIONS
};

static const char *serve(struct rig *rig, struct step step)
{
    static uint8_t before[RIG_RAM_SIZE], input_data[UINT16_MAX];
    struct vsock_bytes input = {input_data, 0, step.medium};
    bool used = false;

    memcpy(before, rig->ram.host, sizeof(before));
    rig->by_device = 0;
    const char *problem = step.action % ACTIONS == GIVE
                              ? vsock_give(&rig->vsock, &rig->ram, &input, &used)
                              : vsock_take(&rig->vsock, &rig->ram, &rig->output, step.small & 1, &used);
    assert(input.start <= input.end && rig->output.end <= VSOCK_WINDOW);
    for (size_t at = 0; at < sizeof(before); at += MACHINE_PAGE_SIZE) {
        assert(ram_bitmap_has(&rig->by_device, at / MACHINE_PAGE_SIZE) ||
               memcmp(before + at, rig->ram.host + at, MACHINE_PAGE_SIZE) == 0);
    }
    return problem;
}

static const char *perform(struct rig *rig, struct step step)
{
    struct rig_queue *queue = step.small & 0x80 ? rig->transmit : rig->receive;
    switch (step.action % ACTIONS) {
    case READ_REGISTER:
        return virtio_read(&rig->vsock.transport, step.small * 2, &step.large);
    case WRITE_REGISTER:
        return vsock_write_register(&rig->vsock, &rig->ram, step.small * 2, step.large);
    case POKE:
        memcpy(rig->ram.host + step.medium % 3 * MACHINE_PAGE_SIZE + step.small * 4, &step.large, 4);
        return NULL;
    case DESCRIBE:
        queue->descriptors[step.small % 4] =
            (struct vring_desc){(int32_t)step.large, step.medium, step.small >> 2 & 7, step.small >> 5 & 3};
        return NULL;
    case OFFER:
        for (unsigned i = 0; i <= step.medium % RIG_QUEUE_SIZE; i++)
            rig_offer(queue, step.small & 0x3f);
        return NULL;
    case PUBLISH:
        rig_publish(rig, rig_header(step.small % 8, step.large));
        return NULL;
    case FORWARD:
        rig->output.end = 0;
        vsock_forwarded(&rig->vsock);
        assert(vsock_is_sound(&rig->vsock, &rig->ram));
        return NULL;
    default:
        return serve(rig, step);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rig *rig = rig_create();
    struct step step;
    for (size_t at = 0; at + sizeof(step) <= size; at += sizeof(step)) {
        memcpy(&step, data + at, sizeof(step));
        if (perform(rig, step)) {
            perform(rig, (struct step){.action = TAKE, .small = 1}); /* a stopped guest is still drained */
            break;
        }
    }
    rig_destroy(rig);
    return 0;
}
