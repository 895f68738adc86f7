/* The virtqueue, the transport and the socket device, against VIRTIO 1.2. */
#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "rig.h"

#define HEADER_SIZE sizeof(struct virtio_vsock_hdr)
#define INBOX 0x30000 /* where receive buffers go */

static struct rig *rig;
static struct vsock_bytes input;

#define assert_problem(problem, words)                                                                       \
    do {                                                                                                     \
        const char *text = (problem);                                                                        \
        assert_true(text &&strstr(text, words));                                                             \
    } while (0)

static const char *give(void)
{
    bool used = false;
    return vsock_give(&rig->vsock, &rig->ram, &input, &used);
}

/* Offers a buffer and returns the header that the device put there; `op` is 0 if it had nothing to send. */
static struct virtio_vsock_hdr receive(uint32_t room)
{
    struct virtio_vsock_hdr header;
    memset(rig->ram.host + INBOX, 0, HEADER_SIZE);
    rig->receive->descriptors[0] = (struct vring_desc){INBOX, HEADER_SIZE + room, VRING_DESC_F_WRITE, 0};
    if (rig->receive->available_index == rig->receive->used_index)
        rig_offer(rig->receive, 0);
    assert_null(give());
    memcpy(&header, rig->ram.host + INBOX, HEADER_SIZE);
    return header;
}

static const char *transmit(struct virtio_vsock_hdr header)
{
    rig_publish(rig, header);
    return rig_take(rig);
}

static uint32_t read_register(uint64_t offset)
{
    uint32_t value = 0;
    assert_null(virtio_read(&rig->vsock.transport, offset, &value));
    return value;
}

static const char *write_register(uint64_t offset, uint32_t value)
{
    return vsock_write_register(&rig->vsock, &rig->ram, offset, value);
}

static int start(void **state)
{
    static uint8_t bytes[3000];
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = i % 251;
    input = (struct vsock_bytes){.data = bytes};
    *state = rig = rig_create();
    return 0;
}

static int start_connected(void **state)
{
    start(state);
    assert_null(transmit(rig_header(VIRTIO_VSOCK_OP_REQUEST, 0)));
    return receive(0).op != VIRTIO_VSOCK_OP_RESPONSE;
}

static int stop(void **state)
{
    rig_destroy(*state);
    return 0;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(registers_identify_a_version_2_socket_device)
{
    assert_int_equal(read_register(VIRTIO_MMIO_MAGIC_VALUE), 0x74726976);
    assert_int_equal(read_register(VIRTIO_MMIO_VERSION), 2);
    assert_int_equal(read_register(VIRTIO_MMIO_DEVICE_ID), 19);
    assert_int_equal(read_register(VIRTIO_MMIO_CONFIG), MACHINE_GUEST_CID);
    assert_int_equal(read_register(VIRTIO_MMIO_DEVICE_FEATURES), 0);
    assert_null(write_register(VIRTIO_MMIO_DEVICE_FEATURES_SEL, 1));
    assert_int_equal(read_register(VIRTIO_MMIO_DEVICE_FEATURES), 1);
    for (uint32_t queue = 0; queue < 5; queue++) {
        assert_null(write_register(VIRTIO_MMIO_QUEUE_SEL, queue));
        assert_int_equal(read_register(VIRTIO_MMIO_QUEUE_NUM_MAX), queue < 3 ? 1024 : 0);
        assert_int_equal(read_register(VIRTIO_MMIO_QUEUE_READY), queue < 2);
    }
}

TEST(a_legacy_driver_is_refused)
{
    assert_null(write_register(VIRTIO_MMIO_STATUS, 0));
    assert_int_equal(read_register(VIRTIO_MMIO_QUEUE_READY), 0);
    assert_null(write_register(VIRTIO_MMIO_STATUS, VIRTIO_CONFIG_S_FEATURES_OK));
    assert_int_equal(read_register(VIRTIO_MMIO_STATUS), 0);
    assert_problem(write_register(VIRTIO_MMIO_STATUS, VIRTIO_CONFIG_S_DRIVER_OK), "without agreeing");
}

TEST(a_queue_is_checked_when_made_ready)
{
    const struct {
        uint32_t offset, bad, good;
        const char *words;
    } cases[] = {
        {VIRTIO_MMIO_QUEUE_NUM, 0, 8, "size"},
        {VIRTIO_MMIO_QUEUE_NUM, 24, 8, "size"},
        {VIRTIO_MMIO_QUEUE_NUM, 2048, 8, "size"},
        {VIRTIO_MMIO_QUEUE_DESC_LOW, 8, 0, "misaligned"},
        {VIRTIO_MMIO_QUEUE_DESC_LOW, RIG_RAM_SIZE - 112, RIG_RAM_SIZE - 128, "outside"},
        {VIRTIO_MMIO_QUEUE_AVAIL_HIGH, UINT32_MAX, 0, "outside"},
        {VIRTIO_MMIO_QUEUE_USED_LOW, RIG_RAM_SIZE - 64, 0, "outside"},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        assert_problem(write_register(cases[i].offset, cases[i].bad), "in use");
        assert_null(write_register(VIRTIO_MMIO_QUEUE_READY, 0));
        assert_null(write_register(cases[i].offset, cases[i].bad));
        assert_problem(write_register(VIRTIO_MMIO_QUEUE_READY, 1), cases[i].words);
        assert_null(write_register(cases[i].offset, cases[i].good));
        assert_null(write_register(VIRTIO_MMIO_QUEUE_READY, 1));
    }
}

TEST(the_response_names_both_ends_and_interrupts)
{
    assert_null(transmit(rig_header(VIRTIO_VSOCK_OP_REQUEST, 0)));
    struct virtio_vsock_hdr expected = {
        2, 3, MACHINE_CONTROL_PORT, RIG_PORT, 0, 1, VIRTIO_VSOCK_OP_RESPONSE, 0, VSOCK_WINDOW, 0,
    };
    struct virtio_vsock_hdr header = receive(100);
    assert_memory_equal(&header, &expected, HEADER_SIZE);
    assert_int_equal(read_register(VIRTIO_MMIO_INTERRUPT_STATUS), VIRTIO_MMIO_INT_VRING);
    assert_null(write_register(VIRTIO_MMIO_INTERRUPT_ACK, VIRTIO_MMIO_INT_VRING));
    assert_int_equal(read_register(VIRTIO_MMIO_INTERRUPT_STATUS), 0);
}

TEST(other_connections_are_reset_but_a_reset_is_not_answered)
{
    struct virtio_vsock_hdr others[4];
    for (int i = 0; i < 4; i++)
        others[i] = rig_header(VIRTIO_VSOCK_OP_REQUEST, 0);
    others[0].dst_port++;
    others[1].src_port++;
    others[2].dst_cid = 7;
    others[3].type = VIRTIO_VSOCK_TYPE_SEQPACKET;
    for (int i = 0; i < 4; i++) {
        assert_null(transmit(others[i]));
        struct virtio_vsock_hdr reply = receive(0);
        assert_int_equal(reply.op, VIRTIO_VSOCK_OP_RST);
        assert_int_equal(reply.src_port, others[i].dst_port);
        assert_int_equal(reply.dst_port, others[i].src_port);
    }
    others[0].op = VIRTIO_VSOCK_OP_RST;
    assert_null(transmit(others[0]));
    assert_int_equal(receive(0).op, 0);
}

TEST(too_many_refusals_hold_the_queue_and_none_is_lost)
{
    for (int i = 0; i < RIG_QUEUE_SIZE; i++)
        rig_publish(rig, rig_header(VIRTIO_VSOCK_OP_RW, 0));
    assert_null(rig_take(rig));
    assert_int_equal(rig->transmit->used_index, VSOCK_REFUSALS_MAX);
    for (int i = 0; i < RIG_QUEUE_SIZE; i++) {
        assert_int_equal(receive(0).op, VIRTIO_VSOCK_OP_RST);
        assert_null(rig_take(rig));
    }
    assert_int_equal(receive(0).op, 0);
}

TEST(a_packet_may_be_cut_anywhere_along_a_chain)
{
    for (uint32_t cut = 0; cut <= HEADER_SIZE + 5; cut++) {
        rig_publish(rig, rig_header(VIRTIO_VSOCK_OP_RW, 5));
        memcpy(rig->ram.host + RIG_BUFFERS + HEADER_SIZE, "hello", 5);
        memmove(rig->ram.host + INBOX, rig->ram.host + RIG_BUFFERS + cut, HEADER_SIZE + 5 - cut);
        memset(rig->ram.host + RIG_BUFFERS + cut, 0xee, 64);
        rig->transmit->descriptors[0] = (struct vring_desc){RIG_BUFFERS, cut, VRING_DESC_F_NEXT, 9};
        rig->transmit->descriptors[9] = (struct vring_desc){RIG_RAM_SIZE, 0, VRING_DESC_F_NEXT, 4};
        rig->transmit->descriptors[4] = (struct vring_desc){INBOX, HEADER_SIZE + 5 - cut, 0, 0};
        assert_null(rig_take(rig));
        assert_int_equal(rig->output.end, 5 * (cut + 1));
        assert_memory_equal(rig->output.data + 5 * cut, "hello", 5);
    }
}

TEST(a_receive_chain_is_filled_and_only_the_pages_written_are_recorded)
{
    rig->by_device = 0;
    input.end = 100;
    rig->receive->descriptors[3] = (struct vring_desc){0x4ff0, 50, VRING_DESC_F_WRITE | VRING_DESC_F_NEXT, 1};
    rig->receive->descriptors[1] = (struct vring_desc){0x8000, 0x8000, VRING_DESC_F_WRITE, 0};
    rig_offer(rig->receive, 3);
    assert_null(give());
    assert_int_equal(rig->receive->used[1].id, 3);
    assert_int_equal(rig->receive->used[1].len, HEADER_SIZE + 100);
    assert_memory_equal(rig->ram.host + 0x8000, input.data + 6, 94);
    assert_int_equal(rig->by_device, 1 << 0 | 1 << 4 | 1 << 5 | 1 << 8);
}

TEST(the_guest_is_sent_no_more_than_its_credit)
{
    input.end = 3000;
    assert_int_equal(receive(600).len, 600);
    assert_int_equal(receive(600).len, 400);
    assert_int_equal(receive(600).op, 0);

    struct virtio_vsock_hdr update = rig_header(VIRTIO_VSOCK_OP_CREDIT_UPDATE, 0);
    update.fwd_cnt = 250;
    assert_null(transmit(update));
    assert_int_equal(receive(600).len, 250);
    assert_memory_equal(rig->ram.host + INBOX + HEADER_SIZE, input.data + 1000, 250);

    update.buf_alloc = 10; /* less than is in flight */
    assert_null(transmit(update));
    assert_int_equal(receive(600).op, 0);
    update.fwd_cnt = 1251;
    assert_problem(transmit(update), "never sent");
}

TEST(credit_comes_back_only_once_bytes_are_forwarded)
{
    for (int i = 0; i < 4; i++)
        assert_null(transmit(rig_header(VIRTIO_VSOCK_OP_RW, VSOCK_WINDOW / 4)));
    assert_int_equal(receive(0).op, 0);
    assert_null(transmit(rig_header(VIRTIO_VSOCK_OP_CREDIT_REQUEST, 0)));
    struct virtio_vsock_hdr header = receive(0);
    assert_int_equal(header.op, VIRTIO_VSOCK_OP_CREDIT_UPDATE);
    assert_int_equal(header.fwd_cnt, 0);
    assert_problem(transmit(rig_header(VIRTIO_VSOCK_OP_RW, 1)), "more than its vsock credit");

    vsock_forwarded(&rig->vsock);
    assert_int_equal(receive(0).fwd_cnt, VSOCK_WINDOW);
}

TEST(indices_and_byte_counts_wrap)
{
    struct vsock *vsock = &rig->vsock;
    vsock->sent = vsock->guest_forwarded = vsock->received = vsock->forwarded = UINT32_MAX - 1000;
    for (uint32_t i = 0; i < 70000; i++) {
        struct virtio_vsock_hdr header = rig_header(VIRTIO_VSOCK_OP_RW, 1);
        header.fwd_cnt = vsock->sent;
        assert_null(transmit(header));
        input = (struct vsock_bytes){input.data, 0, 1};
        assert_int_equal(receive(1).len, 1);
    }
    assert_int_equal(rig->output.end, 70000);
}

int main(void)
{
#define FRESH(name) cmocka_unit_test_setup_teardown(name, start, stop)
#define CONNECTED(name) cmocka_unit_test_setup_teardown(name, start_connected, stop)
    const struct CMUnitTest tests[] = {
        FRESH(registers_identify_a_version_2_socket_device),
        FRESH(a_legacy_driver_is_refused),
        FRESH(a_queue_is_checked_when_made_ready),
        FRESH(the_response_names_both_ends_and_interrupts),
        FRESH(too_many_refusals_hold_the_queue_and_none_is_lost),
        CONNECTED(other_connections_are_reset_but_a_reset_is_not_answered),
        CONNECTED(a_packet_may_be_cut_anywhere_along_a_chain),
        CONNECTED(a_receive_chain_is_filled_and_only_the_pages_written_are_recorded),
        CONNECTED(the_guest_is_sent_no_more_than_its_credit),
        CONNECTED(credit_comes_back_only_once_bytes_are_forwarded),
        CONNECTED(indices_and_byte_counts_wrap),
    };
    return cmocka_run_group_tests_name("device", tests, NULL, NULL);
}
