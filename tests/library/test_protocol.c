/* What the library makes of a guest's frames and a monitor's messages, true and false. */
#include "mock_monitor.h"
#include "support.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define CHANNEL(stream) PROTOCOL_CHANNEL(MAYFLY_MAIN, PROTOCOL_##stream)

static struct mock_monitor mock;
static struct mayfly_event event;
static char filler[PROTOCOL_PAYLOAD_MAX];

static int start(void **state)
{
    (void)state;
    mock = mock_start((struct mayfly_limits){.max_output_bytes = 10}, MAYFLY_UNTIL_EXIT);
    return 0;
}

static int finish(void **state)
{
    (void)state;
    mock_finish(&mock);
    return 0;
}

static void restart(void)
{
    finish(NULL);
    start(NULL);
}

static void frame(uint16_t type, uint32_t id, const void *payload, uint32_t size)
{
    mock_frame(&mock, (struct protocol_frame){.size = size, .type = type, .id = id}, payload);
}

static void expect(enum mayfly_event_type type)
{
    assert_true(mayfly_vm_next_event(mock.vm, &event, 0));
    assert_int_equal(event.type, type);
}

static void expect_nothing(void)
{
    assert_false(mayfly_vm_next_event(mock.vm, &event, 0));
}

/* The library must have asked for the end by itself. */
static void expect_ended(enum mayfly_status status)
{
    expect_nothing();
    assert_true(mock.vm->session.ending);
    mock_stopped(&mock, LINK_ENDED);
    expect(MAYFLY_EVENT_STOPPED);
    assert_int_equal(event.status, status);
    expect_nothing();
}

/* Reads all that the library has sent, and returns the bytes of DATA that were for stdin. */
static size_t input_received(void)
{
    struct buffer link = {0}, stream = {0};
    ssize_t got;
    do {
        expect_nothing();
        got = recv(mock.socket, filler, sizeof filler, MSG_DONTWAIT);
    } while (got > 0 && buffer_append(&link, filler, got));

    struct mayfly_bytes rest = buffer_bytes(&link), payload = {0};
    for (struct link_header header; bytes_take(&rest, &header, sizeof header);) {
        assert_true(header.size <= LINK_PAYLOAD_MAX && bytes_split(&rest, &payload, header.size));
        if (header.type == LINK_DATA)
            buffer_append(&stream, payload.data, payload.size);
    }
    size_t total = 0;
    rest = buffer_bytes(&stream);
    for (struct protocol_frame head; bytes_take(&rest, &head, sizeof head);) {
        assert_true(head.size <= PROTOCOL_PAYLOAD_MAX && bytes_split(&rest, &payload, head.size));
        total += head.type == PROTOCOL_DATA && head.id == CHANNEL(STDIN) ? head.size : 0;
    }
    buffer_free(&link);
    buffer_free(&stream);
    return total;
}

static void a_frame_may_come_a_byte_at_a_time(void **state)
{
    (void)state;
    const struct {
        struct protocol_frame head;
        char text[4];
    } whole = {{.size = 4, .type = PROTOCOL_DATA, .id = CHANNEL(STDERR)}, "oops"};
    for (size_t i = 0; i < sizeof whole; i++) {
        expect_nothing();
        mock_message(&mock, LINK_DATA, (const char *)&whole + i, 1);
    }
    expect(MAYFLY_EVENT_OUTPUT);
    assert_int_equal(event.stream, MAYFLY_STDERR);
    assert_text(event.bytes, "oops");
}

static void output_is_kept_up_to_the_limit(void **state)
{
    (void)state;
    frame(PROTOCOL_DATA, CHANNEL(STDOUT), "0123456789", 10);
    expect(MAYFLY_EVENT_OUTPUT);
    expect_nothing();
    assert_false(mock.vm->session.ending);

    restart();
    frame(PROTOCOL_DATA, CHANNEL(STDOUT), "012345", 6);
    frame(PROTOCOL_DATA, CHANNEL(STDERR), "6789ab", 6);
    frame(PROTOCOL_DATA, CHANNEL(STDOUT), "c", 1);
    expect(MAYFLY_EVENT_OUTPUT);
    expect(MAYFLY_EVENT_OUTPUT);
    assert_text(event.bytes, "6789");
    expect_ended(MAYFLY_OUTPUT_LIMIT);
}

static void bad_frames_are_crashes(void **state)
{
    (void)state;
    static const struct {
        uint16_t type;
        uint32_t id, size, words[3];
    } cases[] = {
        {0, 0, 0, {0}},
        {PROTOCOL_SPAWN, 2, 0, {0}},
        {PROTOCOL_NEWS, 1, 0, {0}},
        {PROTOCOL_DATA, CHANNEL(STDIN), 1, {0}},
        {PROTOCOL_DATA, PROTOCOL_CHANNEL(0, PROTOCOL_STDOUT), 1, {0}},
        {PROTOCOL_DATA, PROTOCOL_CHANNEL(2, PROTOCOL_STDOUT), 1, {0}},
        {PROTOCOL_DATA, CHANNEL(MESSAGES), 4, {0}},
        {PROTOCOL_DATA, CHANNEL(MESSAGES), 4, {VM_MESSAGE_FIELDS_MAX + 1}},
        {PROTOCOL_CREDIT, CHANNEL(STDIN), 4, {1}},
        {PROTOCOL_CREDIT, CHANNEL(STDIN), 3, {0}},
        {PROTOCOL_CLOSE, CHANNEL(STDOUT), 0, {0}},
        {PROTOCOL_SPAWNED, MAYFLY_MAIN, 4, {7}},
        {PROTOCOL_EXITED, 2, 12, {0}},
        {PROTOCOL_EXITED, MAYFLY_MAIN, 8, {0}},
        {PROTOCOL_EXITED, MAYFLY_MAIN, 12, {256}},
        {PROTOCOL_EXITED, MAYFLY_MAIN, 12, {0, 1000}},
        {PROTOCOL_FILE_REPLY, 1, 4, {0}},
        {PROTOCOL_CONNECT, PROTOCOL_CONNECTION, 12, {0}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        frame(cases[i].type, cases[i].id, cases[i].words, cases[i].size);
        frame(PROTOCOL_DATA, CHANNEL(STDOUT), "unseen", 6);
        expect_ended(MAYFLY_CRASHED);
        assert_true(mock.vm->session.spoiled);
        restart();
    }
    frame(PROTOCOL_DATA, CHANNEL(STDOUT), NULL, PROTOCOL_PAYLOAD_MAX + 1);
    expect_ended(MAYFLY_CRASHED);
}

static void bad_link_messages_end_the_monitor(void **state)
{
    (void)state;
    static const struct link_header cases[] = {
        {LINK_BEGIN, 0},    {LINK_STOPPED, 4}, {LINK_USAGE, 1}, {LINK_DATA, LINK_PAYLOAD_MAX + 1},
        {LINK_SNAPSHOT, 8}, {LINK_SAVED, 8},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        mock_raw(&mock, &cases[i], sizeof *cases);
        mock_raw(&mock, "        ", 8);
        expect(MAYFLY_EVENT_STOPPED);
        assert_int_equal(event.status, MAYFLY_CRASHED);
        restart();
    }
}

/* A point that was taken after the input had been sent would carry that input to other jobs. */
static void a_starting_point_is_believed_only_while_one_is_asked_for(void **state)
{
    (void)state;
    for (int step = 0; step < 3; step++) {
        struct mayfly_bytes input = {"secret", 6};
        mock.vm->session.late_input = step ? &input : NULL;
        if (step == 1)
            mock_message(&mock, LINK_DECLINED, NULL, 0);
        mock_stopped(&mock, LINK_AT_POINT);
        expect(MAYFLY_EVENT_STOPPED);
        assert_int_equal(event.status, step == 2 ? MAYFLY_OK : MAYFLY_CRASHED);
        assert_int_equal(mock.vm->has_point, step == 2);
        restart();
    }
}

static void only_the_host_can_cause_an_internal_error(void **state)
{
    (void)state;
    mock_stopped(&mock, LINK_FINISHED);
    expect(MAYFLY_EVENT_STOPPED);
    assert_int_equal(event.status, MAYFLY_CRASHED);

    restart();
    mock_message(&mock, LINK_FAULT, "no\033[2J\nroom", 11);
    expect(MAYFLY_EVENT_STOPPED);
    assert_int_equal(event.status, MAYFLY_INTERNAL_ERROR);
    assert_string_equal(event.detail, "no?[2J room");

    restart();
    shutdown(mock.socket, SHUT_RDWR);
    expect(MAYFLY_EVENT_STOPPED);
    assert_int_equal(event.status, MAYFLY_INTERNAL_ERROR);
}

static void messages_are_joined_and_split(void **state)
{
    (void)state;
    const char two[] = "\2\0\0\0\2\0\0\0\0\0\0\0hi"
                       "\1\0\0\0\3\0\0\0bye";
    frame(PROTOCOL_DATA, CHANNEL(MESSAGES), two, 13);
    expect_nothing();
    frame(PROTOCOL_DATA, CHANNEL(MESSAGES), two + 13, sizeof two - 14);
    expect(MAYFLY_EVENT_MESSAGE);
    assert_true(mayfly_message_is(&event.message, "hi") && event.message.count == 2);
    expect(MAYFLY_EVENT_MESSAGE);
    assert_true(mayfly_message_is(&event.message, "bye"));
    assert_int_equal(mock.vm->session.message_bytes, 0);
}

static void an_endless_message_meets_a_limit(void **state)
{
    (void)state;
    frame(PROTOCOL_DATA, CHANNEL(MESSAGES), (uint32_t[]){1, UINT32_MAX}, 8);
    for (size_t sent = 0; sent < VM_MESSAGE_BYTES_MIN; sent += sizeof filler) {
        assert_false(mock.vm->session.ending);
        frame(PROTOCOL_DATA, CHANNEL(MESSAGES), filler, sizeof filler);
        expect_nothing();
    }
    expect_ended(MAYFLY_OUTPUT_LIMIT);
}

static void the_log_is_bounded_and_off_by_default(void **state)
{
    (void)state;
    frame(PROTOCOL_LOG, 0, "line", 4);
    expect_nothing();
    mock.vm->session.debug = true;
    size_t total = 0;
    for (size_t line = 0; line < 2 * VM_LOG_BYTES_MAX / VM_LOG_LINE_MAX; line++) {
        frame(PROTOCOL_LOG, 0, filler, 5000);
        total += mayfly_vm_next_event(mock.vm, &event, 0) ? event.bytes.size : 0;
    }
    assert_in_range(total, VM_LOG_BYTES_MAX - VM_LOG_LINE_MAX, VM_LOG_BYTES_MAX);
}

static void input_waits_for_credit(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * PROTOCOL_WINDOW / sizeof filler; i++)
        mayfly_vm_write_input(mock.vm, MAYFLY_MAIN, (struct mayfly_bytes){filler, sizeof filler});
    assert_int_equal(input_received(), PROTOCOL_WINDOW);
    assert_int_equal(mayfly_vm_queued_bytes(mock.vm), PROTOCOL_WINDOW);
    frame(PROTOCOL_CREDIT, CHANNEL(STDIN), &(uint32_t){1000}, 4);
    assert_int_equal(input_received(), 1000);
}

static uint32_t ask(enum mayfly_file_operation operation, const char *path)
{
    return mayfly_vm_file(
        mock.vm, &(struct mayfly_file_request){.operation = operation, .file.path = path, .max_bytes = 5});
}

static void file_replies_are_gathered_and_bounded(void **state)
{
    (void)state;
    uint32_t small = ask(MAYFLY_FILE_READ, "small"), nameless = ask(MAYFLY_FILE_READ, "");
    uint32_t large = ask(MAYFLY_FILE_READ, "large");
    mock_frame(&mock, (struct protocol_frame){7, PROTOCOL_FILE_REPLY, PROTOCOL_MORE, small}, "\0\0\0\0abc");
    frame(PROTOCOL_FILE_REPLY, small, "\0\0\0\0de", 6);
    frame(PROTOCOL_FILE_REPLY, large, "\0\0\0\0abcdef", 10);
    expect(MAYFLY_EVENT_FILE);
    assert_text(event.bytes, "abcde");
    expect(MAYFLY_EVENT_FILE);
    assert_true(event.request == nameless && event.error_number == ENOENT);
    expect(MAYFLY_EVENT_FILE);
    assert_true(event.request == large && event.error_number == EFBIG && !event.bytes.size);
}

static void list_one(struct mayfly_bytes name)
{
    struct buffer reply = {0};
    buffer_append(&reply, &(int32_t){0}, sizeof(int32_t));
    buffer_append(&reply, &(struct protocol_file_entry){.name_size = name.size},
                  sizeof(struct protocol_file_entry));
    buffer_append(&reply, name.data, name.size);
    frame(PROTOCOL_FILE_REPLY, ask(MAYFLY_FILE_LIST, "/"), buffer_data(&reply), reply.size);
    buffer_free(&reply);
}

static void a_listed_name_cannot_climb(void **state)
{
    (void)state;
    list_one(text("..."));
    expect(MAYFLY_EVENT_FILE);
    assert_string_equal(event.entries[0].name, "...");
    const struct mayfly_bytes names[] = {text(".."), text("."), text(""), text("a/b"), {"..\0a", 4}};
    for (size_t i = 0; i < COUNT(names); i++) {
        restart();
        list_one(names[i]);
        expect_ended(MAYFLY_CRASHED);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_frame_may_come_a_byte_at_a_time),
        TEST(output_is_kept_up_to_the_limit),
        TEST(bad_frames_are_crashes),
        TEST(bad_link_messages_end_the_monitor),
        TEST(a_starting_point_is_believed_only_while_one_is_asked_for),
        TEST(only_the_host_can_cause_an_internal_error),
        TEST(messages_are_joined_and_split),
        TEST(an_endless_message_meets_a_limit),
        TEST(the_log_is_bounded_and_off_by_default),
        TEST(input_waits_for_credit),
        TEST(file_replies_are_gathered_and_bounded),
        TEST(a_listed_name_cannot_climb),
    };
    return cmocka_run_group_tests_name("library protocol", tests, NULL, NULL);
}
