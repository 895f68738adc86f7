/*
 * The broker, with the test in the guest's place. Every connection goes to the test's own loopback listener.
 */
#include "vmm/library/network/connection.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#define ID PROTOCOL_CONNECTION
#define PATIENCE_MS 60000
#define PAGE 4096

static struct mayfly_error error;
static struct mayfly_network *server_list, *list;
static struct broker *broker;
static struct buffer frames;
static int listener;
static uint16_t port;
static char last_attempt[128];
static uint8_t block[PROTOCOL_PAYLOAD_MAX];

static void note_attempt(void *context, const struct mayfly_network_attempt *attempt)
{
    (void)context;
    snprintf(last_attempt, sizeof last_attempt, "%s %s %s", attempt->name, attempt->address,
             attempt->denial ? "denied" : "allowed");
}

static int set_up(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, BROKER_SLOTS) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        return -1;
    port = ntohs(address.sin_port);
    char entry[32];
    snprintf(entry, sizeof entry, "127.0.0.1:%u", port);
    server_list = mayfly_network_create((const char *[]){entry, NULL}, NULL, &error);
    struct mayfly_network_request request = {.allow_others = true, .on_attempt = note_attempt};
    list = mayfly_network_narrow(server_list, &request, &error);
    broker = broker_create(list, &error);
    return broker ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    broker_destroy(broker);
    mayfly_network_free(list);
    mayfly_network_free(server_list);
    buffer_free(&frames);
    return close(listener);
}

static const char *give(enum protocol_type type, uint32_t id, const void *payload, size_t size)
{
    return broker_take_frame(broker, (struct protocol_frame){size, type, 0, id},
                             (struct mayfly_bytes){payload, size});
}

static const char *ask_to_connect(uint32_t id, enum protocol_connect_kind kind)
{
    struct protocol_connect request = {.kind = kind, .port = port};
    memcpy(request.address, ip_from_version_4(INADDR_LOOPBACK).bytes, sizeof request.address);
    return give(PROTOCOL_CONNECT, id, &request, sizeof request);
}

static void serve(int timeout_ms)
{
    int ready = poll(&(struct pollfd){.fd = broker_fd(broker), .events = POLLIN}, 1, timeout_ms);
    assert_true(ready > 0 || !timeout_ms);
    broker_serve(broker);
}

/* Waits for the next frame, which must be of this type. Its payload is left in `block`. */
static size_t expect(enum protocol_type type)
{
    while (!frames.size) {
        if (!broker_output(broker).size)
            serve(PATIENCE_MS);
        buffer_append(&frames, broker_output(broker).data, broker_output(broker).size);
        broker_output_taken(broker);
    }
    struct protocol_frame frame = {0};
    struct mayfly_bytes rest = buffer_bytes(&frames);
    assert_true(bytes_take(&rest, &frame, sizeof frame) && bytes_take(&rest, block, frame.size));
    buffer_consume(&frames, sizeof frame + frame.size);
    assert_int_equal(frame.type, type);
    return frame.size;
}

static int32_t outcome_of_connecting(uint32_t id, enum protocol_connect_kind kind)
{
    int32_t outcome;
    assert_null(ask_to_connect(id, kind));
    assert_int_equal(expect(PROTOCOL_CONNECTED), sizeof outcome);
    memcpy(&outcome, block, sizeof outcome);
    return outcome;
}

static int open_connection(void)
{
    assert_int_equal(outcome_of_connecting(ID, PROTOCOL_CONNECT_TCP), 0);
    return accept(listener, NULL, NULL);
}

static void each_direction_ends_by_itself_and_is_counted(void **state)
{
    (void)state;
    int server = open_connection();
    assert_string_equal(last_attempt, "localhost 127.0.0.1 allowed");
    assert_null(give(PROTOCOL_DATA, ID, "ask", 3));
    assert_null(give(PROTOCOL_END, ID, NULL, 0));
    assert_int_equal(recv(server, block, sizeof block, MSG_WAITALL), 3);
    assert_int_equal(send(server, "reply", 5, 0), 5);
    close(server);
    assert_int_equal(expect(PROTOCOL_DATA), 5);
    expect(PROTOCOL_END);

    struct mayfly_network_stats stats;
    mayfly_network_stats(server_list, &stats);
    assert_memory_equal(&stats, (&(struct mayfly_network_stats){1, 0, 3, 5}), sizeof stats);
}

static void a_new_list_cuts_what_it_denies(void **state)
{
    (void)state;
    int server = open_connection();
    broker_set_network(broker, server_list);
    assert_int_equal(broker_output(broker).size, 0);

    struct mayfly_network *nothing = mayfly_network_narrow(list, &(struct mayfly_network_request){0}, &error);
    broker_set_network(broker, nothing);
    mayfly_network_free(nothing);
    expect(PROTOCOL_CLOSE);
    assert_true(recv(server, block, 1, 0) < 0 && errno == ECONNRESET);
    close(server);

    assert_int_equal(outcome_of_connecting(ID + 1, PROTOCOL_CONNECT_TCP), ECONNREFUSED);
    assert_string_equal(last_attempt, "localhost 127.0.0.1 denied");
    assert_int_equal(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0), 0);
}

static void the_server_is_read_only_on_credit(void **state)
{
    (void)state;
    int server = open_connection();
    size_t received = 0;
    for (size_t sent = 0; sent < PROTOCOL_WINDOW + PAGE; sent += PAGE) {
        assert_int_equal(send(server, block, PAGE, 0), PAGE);
        while (received <= sent && received < PROTOCOL_WINDOW)
            received += expect(PROTOCOL_DATA);
    }
    serve(PATIENCE_MS);
    assert_int_equal(received + frames.size + broker_output(broker).size, PROTOCOL_WINDOW);
    assert_null(give(PROTOCOL_CREDIT, ID, &(uint32_t){10}, sizeof(uint32_t)));
    assert_int_equal(expect(PROTOCOL_DATA), 10);
    assert_non_null(give(PROTOCOL_CREDIT, ID, &(uint32_t){PROTOCOL_WINDOW + 1}, sizeof(uint32_t)));
    close(server);
}

static void data_beyond_the_window_is_refused(void **state)
{
    (void)state;
    int server = open_connection(), frame_count = 0;
    while (frame_count < 10000 && !give(PROTOCOL_DATA, ID, block, sizeof block))
        frame_count++;
    assert_in_range(frame_count, PROTOCOL_WINDOW / sizeof block, 9999);

    /* What was taken still reaches the server, though the guest has closed. */
    assert_null(give(PROTOCOL_CLOSE, ID, NULL, 0));
    size_t received = 0;
    for (ssize_t got; serve(0), (got = recv(server, block, sizeof block, 0)) > 0;)
        received += got;
    assert_int_equal(received, frame_count * sizeof block);
    close(server);
}

static void connections_are_limited(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < BROKER_CONNECTIONS_MAX; i++)
        assert_int_equal(outcome_of_connecting(ID + i, PROTOCOL_CONNECT_RESOLVER), 0);
    assert_int_equal(outcome_of_connecting(ID + 999, PROTOCOL_CONNECT_RESOLVER), ENOBUFS);
    assert_null(give(PROTOCOL_CLOSE, ID, NULL, 0));
    assert_int_equal(outcome_of_connecting(ID + 999, PROTOCOL_CONNECT_RESOLVER), 0);

    for (uint32_t i = 0; i < BROKER_CONNECTIONS_MAX; i++)
        assert_int_equal(outcome_of_connecting(ID + 1000 + i, PROTOCOL_CONNECT_TCP), 0);
    assert_int_equal(outcome_of_connecting(ID, PROTOCOL_CONNECT_TCP), ENOBUFS);
}

static void the_application_keeps_some_descriptors(void **state)
{
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, usual.rlim_max}), 0);
    for (uint32_t id = ID; !outcome_of_connecting(id, PROTOCOL_CONNECT_TCP); id++)
        continue;
    int lowest_free = dup(listener);
    close(lowest_free);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(lowest_free, 75);
}

static void malformed_frames_and_unread_answers_are_refused(void **state)
{
    (void)state;
    assert_non_null(ask_to_connect(1, PROTOCOL_CONNECT_RESOLVER));
    assert_non_null(ask_to_connect(ID, 0));
    assert_non_null(give(PROTOCOL_CONNECT, ID, "x", 1));
    assert_null(ask_to_connect(ID, PROTOCOL_CONNECT_RESOLVER));
    assert_non_null(ask_to_connect(ID, PROTOCOL_CONNECT_RESOLVER));
    assert_non_null(give(PROTOCOL_CREDIT, ID, "x", 1));

    uint32_t count = 1;
    while (count < 1000000 && !ask_to_connect(ID + count, PROTOCOL_CONNECT_RESOLVER))
        count++;
    assert_in_range(count, 1000, 999999);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(each_direction_ends_by_itself_and_is_counted),
        TEST(a_new_list_cuts_what_it_denies),
        TEST(the_server_is_read_only_on_credit),
        TEST(data_beyond_the_window_is_refused),
        TEST(connections_are_limited),
        TEST(the_application_keeps_some_descriptors),
        TEST(malformed_frames_and_unread_answers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
