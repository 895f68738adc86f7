/* A VM's network through the public interface: in an event loop, across jobs, and across a save. */
#include <mayfly.h>

#include <ftw.h>
#include <netinet/in.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define PATIENCE_MS 120000
#define INPUT_BYTES (2 << 20)

static struct mayfly_error error;
static struct mayfly_pool *pool;
static struct mayfly_network *network;
static int listener;
static char port[8];

/* Each word on stdin makes it do something and print the outcome. */
static const char program[] = "import errno, socket, sys\n"
                              "for line in sys.stdin:\n"
                              "    try:\n"
                              "        if line.startswith('connect'):\n"
                              "            peer = socket.create_connection(('127.0.0.1', sys.argv[1]))\n"
                              "        else:\n"
                              "            peer.recv(1)\n"
                              "        sys.stdout.write('ok\\n')\n"
                              "    except OSError as error:\n"
                              "        sys.stdout.write(errno.errorcode[error.errno] + '\\n')\n"
                              "    sys.stdout.flush()\n";

static struct mayfly_bytes text(const char *string)
{
    return (struct mayfly_bytes){string, strlen(string)};
}

static int set_up(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 16) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        return -1;
    char entry[32];
    snprintf(port, sizeof port, "%u", ntohs(address.sin_port));
    snprintf(entry, sizeof entry, "127.0.0.1:%s", port);
    network = mayfly_network_create((const char *[]){entry, NULL}, NULL, &error);
    pool = mayfly_pool_open(&(struct mayfly_pool_options){0}, &error);
    if (!pool)
        print_error("%s\n", error.message);
    return pool && network ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    mayfly_pool_close(pool);
    mayfly_network_free(network);
    return close(listener);
}

/* Waits as an event loop does: only on the VM's descriptor. */
static struct mayfly_event await(struct mayfly_vm *vm, enum mayfly_event_type type)
{
    struct mayfly_event event;
    while (!mayfly_vm_next_event(vm, &event, 0)) {
        struct pollfd watched = {mayfly_vm_fd(vm), mayfly_vm_wants_write(vm) ? POLLIN | POLLOUT : POLLIN, 0};
        assert_int_equal(poll(&watched, 1, PATIENCE_MS), 1);
    }
    assert_int_equal(event.type, type);
    return event;
}

static void converse(struct mayfly_vm *vm, const char *word, const char *expected)
{
    mayfly_vm_write_input(vm, MAYFLY_MAIN, text(word));
    struct mayfly_bytes output = await(vm, MAYFLY_EVENT_OUTPUT).bytes;
    char line[256];
    snprintf(line, sizeof line, "%.*s", (int)output.size, (const char *)output.data);
    assert_string_equal(line, expected);
}

static struct mayfly_vm *start_sandbox(void)
{
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){.network = network}, MAYFLY_UNTIL_RELEASE, &error);
    assert_non_null(vm);
    struct mayfly_bytes fields[] = {text("run"), text(program), text(""), {port, strlen(port) + 1}, text("")};
    mayfly_vm_send(vm, MAYFLY_MAIN, (struct mayfly_message){fields, 5});
    converse(vm, "connect\n", "ok\n");
    return vm;
}

static void a_network_lasts_for_one_job(void **state)
{
    (void)state;
    for (int round = 0; round < 4; round++) {
        struct mayfly_job job = {.limits.network = round % 2 ? NULL : network,
                                 .code = text(program),
                                 .arguments = (const char *[]){port, NULL},
                                 .input = text("connect\n")};
        struct mayfly_result result;
        struct mayfly_bytes expected = text(round % 2 ? "ECONNREFUSED\n" : "ok\n");
        assert_true(mayfly_run(pool, &job, &result, &error));
        assert_int_equal(result.output.size, expected.size);
        assert_memory_equal(result.output.data, expected.data, expected.size);
        mayfly_result_free(&result);
        if (round % 2)
            continue;
        int server = accept(listener, NULL, NULL);
        assert_int_equal(recv(server, &(char){0}, 1, 0), 0);
        close(server);
    }
    struct mayfly_pool_stats stats;
    mayfly_pool_stats(pool, &stats);
    assert_true(stats.reused > 0);
}

static void a_live_sandbox_takes_new_rules(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    mayfly_vm_set_network(vm, NULL);
    converse(vm, "read\n", "ECONNRESET\n");
    converse(vm, "connect\n", "ECONNREFUSED\n");
    mayfly_vm_set_network(vm, network);

    /* More than the link takes at once, so the loop must be woken when there is room. */
    static char padding[INPUT_BYTES];
    mayfly_vm_write_input(vm, MAYFLY_MAIN, text("connect"));
    mayfly_vm_write_input(vm, MAYFLY_MAIN, (struct mayfly_bytes){padding, sizeof padding});
    converse(vm, "\n", "ok\n");
    mayfly_vm_release(vm);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void a_restored_sandbox_has_only_its_new_network(void **state)
{
    (void)state;
    char directory[] = "/tmp/mayfly-network-XXXXXX", path[64];
    assert_non_null(mkdtemp(directory));
    snprintf(path, sizeof path, "%s/saved", directory);
    struct mayfly_vm *vm = start_sandbox();
    mayfly_vm_save(vm, path);
    assert_null(await(vm, MAYFLY_EVENT_SAVED).error);
    converse(vm, "connect\n", "ok\n");
    mayfly_vm_release(vm);

    for (int allowed = 0; allowed < 2; allowed++) {
        vm = mayfly_vm_restore(path, &(struct mayfly_limits){.network = allowed ? network : NULL}, &error);
        assert_non_null(vm);
        converse(vm, "read\n", "ECONNRESET\n");
        converse(vm, "connect\n", allowed ? "ok\n" : "ECONNREFUSED\n");
        mayfly_vm_release(vm);
    }
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_lasts_for_one_job),
        cmocka_unit_test(a_live_sandbox_takes_new_rules),
        cmocka_unit_test(a_restored_sandbox_has_only_its_new_network),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
