/* Whole jobs through a pool: every status, what goes in and comes out, and many threads at once. */
#include "support.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULTS                                                                                             \
    {                                                                                                        \
        .timeout_s = 0                                                                                       \
    }
#define SO_FAR "print('so far')\n"

static void each_end_has_its_status_and_the_next_job_runs(void **state)
{
    (void)state;
    static const struct {
        const char *code;
        enum mayfly_status status;
        int exit_code;
        struct mayfly_limits limits;
    } cases[] = {
        {SO_FAR "1 / 0", MAYFLY_ERROR, 1, DEFAULTS},
        {SO_FAR "import os; os._exit(3)", MAYFLY_ERROR, 3, DEFAULTS},
        {SO_FAR "import os; os.kill(os.getpid(), 15)", MAYFLY_ERROR, 143, DEFAULTS},
        {SO_FAR "try: bytearray(1 << 40)\nexcept MemoryError: pass", MAYFLY_OK, 0, DEFAULTS},
        {SO_FAR "while True: pass", MAYFLY_TIMEOUT, 124, {.timeout_s = 0.5}},
        {SO_FAR "import itertools; sum(itertools.repeat(0))", MAYFLY_TIMEOUT, 124, {.timeout_s = 0.5}},
        {SO_FAR "import time; time.sleep(1000)", MAYFLY_TIMEOUT, 124, {.wall_timeout_s = 0.5}},
        {SO_FAR "kept = []\nwhile True: kept.append(b'x' * 99999)",
         MAYFLY_MEMORY_LIMIT,
         137,
         {.memory_mib = 32}},
        {SO_FAR "bytearray(1 << 40)", MAYFLY_MEMORY_LIMIT, 137, DEFAULTS},
        {SO_FAR "while True: print('x' * 999)", MAYFLY_OUTPUT_LIMIT, 137, {.max_output_bytes = 7}},
        {SO_FAR "import ctypes; ctypes.string_at(8)", MAYFLY_CRASHED, 139, DEFAULTS},
        {SO_FAR "import os; os.abort()", MAYFLY_CRASHED, 139, DEFAULTS},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct mayfly_result *result =
            run_job((struct mayfly_job){.code = text(cases[i].code), .limits = cases[i].limits});
        assert_status(result, cases[i].status);
        assert_int_equal(result->exit_code, cases[i].exit_code);
        assert_text(result->output, "so far\n");
        assert_prints(run_code("print(1+1)"), "2\n");
    }
    assert_int_equal(pool_stats().started, 1);
}

static void a_triple_fault_is_a_crash(void **state)
{
    (void)state;
    const struct mayfly_result *result = run_program("traces.py", STRINGS("triple_fault", "leave"));
    assert_status(result, MAYFLY_CRASHED);
    assert_contains(result->detail, "triple");
    assert_text(result->output, "so far\n");
    assert_prints(run_code("print(1+1)"), "2\n");
}

static void a_flood_is_kept_up_to_the_default_limit(void **state)
{
    (void)state;
    const struct mayfly_result *result = run_code("while True: print('x' * 99999)");
    assert_status(result, MAYFLY_OUTPUT_LIMIT);
    assert_int_equal(result->output.size, 16 << 20);
}

static void the_guest_sees_no_host_file_variable_or_socket(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(bind(listener, &address, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, &address, &size) == 0);
    char port[8];
    snprintf(port, sizeof port, "%d", ntohs(address.sin_port));
    setenv("HOST_SECRET", "1", 1);

    const char *code = "import os, socket, sys\n"
                       "print(os.path.exists(sys.argv[1]), 'HOST_SECRET' in os.environ,\n"
                       "      socket.socket().connect_ex(('127.0.0.1', int(sys.argv[2]))) == 0)";
    assert_prints(run_job((struct mayfly_job){.code = text(code), .arguments = STRINGS(folder, port)}),
                  "False False False\n");
    assert_int_equal(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0), 0);
    close(listener);
}

static void a_monitor_inherits_no_descriptor(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_prints(run_code("print(1+1)"), "2\n");
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){0}, 1), 0); /* no writer is left */
    close(ends[0]);
}

static void large_files_and_input_go_in_and_come_out(void **state)
{
    (void)state;
    static uint8_t data[3000001];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = i % 251;
    const struct mayfly_file files[] = {{"in/a", {data, sizeof data}, 0}, {"out/deep/empty", {0}, 0755}};
    const char *code = "import os, sys\n"
                       "open('out/copy', 'wb').write(open('in/a', 'rb').read())\n"
                       "os.symlink('/etc', 'out/link')\n"
                       "sys.stdout.buffer.write(sys.stdin.buffer.read())\n"
                       "raise KeyError(os.environ['NAME'])";
    const struct mayfly_result *result =
        run_job((struct mayfly_job){.code = text(code),
                                    .environment = STRINGS("NAME=value"),
                                    .input = {data, sizeof data},
                                    .files = files,
                                    .file_count = COUNT(files),
                                    .fetch_files = STRINGS("none", "in", "in/a"),
                                    .fetch_directory = "out"});
    assert_status(result, MAYFLY_ERROR);
    assert_text(result->exception.name, "KeyError");
    assert_text(result->exception.value, "'value'");
    assert_int_equal(result->file_count, 3);
    const struct mayfly_bytes copies[] = {result->output, result->files[0].content, result->files[1].content};
    for (size_t i = 0; i < COUNT(copies); i++)
        assert_true(copies[i].size == sizeof data && memcmp(copies[i].data, data, sizeof data) == 0);
    assert_string_equal(result->files[1].path, "copy");
    assert_string_equal(result->files[2].path, "deep/empty");
    assert_int_equal(result->files[2].mode, 0755);
}

static void a_bad_job_is_refused_with_its_cause(void **state)
{
    (void)state;
    const struct mayfly_job jobs[] = {
        {.environment = STRINGS("NAME")},
        {.limits.memory_mib = MAYFLY_MEMORY_MIB_MAX + 1},
        {.files = &(struct mayfly_file){.path = ""}, .file_count = 1},
    };
    for (size_t i = 0; i < COUNT(jobs); i++) {
        assert_false(mayfly_run(pool, &jobs[i], &(struct mayfly_result){0}, &test_error));
        assert_int_equal(test_error.kind, MAYFLY_ERROR_INVALID);
    }
    const struct mayfly_result *result =
        run_job((struct mayfly_job){.files = &(struct mayfly_file){.path = "/tmp"}, .file_count = 1});
    assert_status(result, MAYFLY_ERROR);
    assert_contains(result->detail, "cannot write /tmp in the VM: Is a directory");
}

static bool interrupt(void *fd, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)bytes;
    return stream != MAYFLY_STDOUT || write(*(int *)fd, &(char){SIGINT}, 1) == 1;
}

static bool until_busy(void *context, struct mayfly_vm *vm, double cpu_ms)
{
    (void)context;
    mayfly_vm_set_nice(vm, 1);
    return cpu_ms < 100;
}

static void the_caller_can_signal_and_end_a_job(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct mayfly_job job = {.code = text("import os\nos.write(1, b'x')\nwhile True: pass"),
                             .signals_from_fd = true,
                             .signal_fd = ends[0],
                             .on_output = interrupt,
                             .context = &ends[1]};
    assert_text(run_job(job)->exception.name, "KeyboardInterrupt");
    close(ends[0]);
    close(ends[1]);

    const struct mayfly_result *result =
        run_job((struct mayfly_job){.code = job.code, .on_tick = until_busy});
    assert_contains(result->detail, "the caller ended");
    assert_int_equal(pool_stats().idle, 0); /* it was lowered */
}

static void a_held_vm_does_nothing_and_pays_nothing(void **state)
{
    (void)state;
    struct mayfly_vm *vm = mayfly_vm_acquire(pool, &(struct mayfly_limits){.wall_timeout_s = 0.5},
                                             MAYFLY_UNTIL_EXIT, &test_error);
    must(vm);
    const struct mayfly_bytes fields[] = {text("run"), text("print()\nwhile True: pass"), text(""), text(""),
                                          text("")};
    mayfly_vm_send(vm, MAYFLY_MAIN, (struct mayfly_message){fields, COUNT(fields)});
    await_event(vm, MAYFLY_EVENT_OUTPUT);
    mayfly_vm_hold(vm, true);
    for (int waited_ms = 0; waited_ms < 800 || mayfly_vm_is_busy(vm); waited_ms += 100) {
        struct mayfly_event event;
        assert_false(mayfly_vm_next_event(vm, &event, 100));
    }
    mayfly_vm_hold(vm, false);
    struct mayfly_event end = await_event(vm, MAYFLY_EVENT_STOPPED);
    assert_int_equal(end.status, MAYFLY_TIMEOUT);
    assert_true(end.usage.cpu_ms > 400);
    mayfly_vm_release(vm);
}

static void fresh_vms_are_never_reused(void **state)
{
    (void)state;
    mayfly_pool_close(pool);
    must((pool = mayfly_pool_open(&(struct mayfly_pool_options){.fresh_vm = true}, &test_error)));
    must(mayfly_pool_warm(pool, 2, &test_error));
    assert_int_equal(pool_stats().idle, 2);
    for (int i = 0; i < 4; i++)
        assert_prints(run_code("print(1+1)"), "2\n");
    struct mayfly_pool_stats stats = pool_stats();
    assert_true(stats.started == 4 && stats.discarded == 4 && !stats.reused && !stats.busy);
}

static void a_child_pool_preloads_a_module_and_counts_in_its_parent(void **state)
{
    (void)state;
    const char *code = "import sys; print('colorsys' in sys.modules)";
    struct mayfly_pool *child = mayfly_pool_preloading(pool, "colorsys", &test_error);
    must(child);
    assert_ptr_equal(child, mayfly_pool_preloading(pool, "colorsys", &test_error));
    assert_prints(run_code(code), "False\n");
    uint64_t started = pool_stats().started;
    struct mayfly_result result;
    must(mayfly_run(child, &(struct mayfly_job){.code = text(code)}, &result, &test_error));
    assert_string_equal(result.output.data, "True\n");
    mayfly_result_free(&result);
    assert_int_equal(pool_stats().started, started + 1);

    assert_null(mayfly_pool_preloading(pool, "../colorsys", &test_error));
    assert_int_equal(test_error.kind, MAYFLY_ERROR_INVALID);
    assert_null(mayfly_pool_preloading(pool, "absent", &test_error));
    assert_contains(test_error.message, "No module named 'absent'");
}

#define THREADS 8
#define JOBS_EACH 100

static void *echo_many(void *wrong)
{
    for (int i = 0; i < JOBS_EACH; i++) {
        char line[64];
        snprintf(line, sizeof line, "%p %d\n", wrong, i);
        struct mayfly_job job = {.code = text("print(input())"), .input = text(line)};
        struct mayfly_result result;
        *(int *)wrong +=
            !mayfly_run(pool, &job, &result, &test_error) || strcmp(result.output.data, line) != 0;
        mayfly_result_free(&result);
    }
    return NULL;
}

static void threads_share_a_pool(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    int wrong[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, echo_many, &wrong[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_memory_equal(wrong, (int[THREADS]){0}, sizeof wrong);
    struct mayfly_pool_stats stats = pool_stats();
    assert_true(stats.started <= THREADS && stats.started + stats.reused == THREADS * JOBS_EACH &&
                !stats.busy);
}

static void a_file_is_not_dropped_in_silence_at_the_memory_limit(void **state)
{
    (void)state;
    const char *code = "import os, time\n"
                       "with open('answer', 'wb') as file: file.write(bytes(100000))\n"
                       "if not os.fork():\n"
                       "    filler, page = os.open('filler', os.O_WRONLY | os.O_CREAT), bytes(4096)\n"
                       "    while True:\n"
                       "        try: os.write(filler, page)\n"
                       "        except OSError: pass\n"
                       "while os.statvfs('.').f_bfree > 300: time.sleep(0.001)\n"
                       "os._exit(0)";
    const struct mayfly_result *result = run_job(
        (struct mayfly_job){.code = text(code), .limits.memory_mib = 16, .fetch_files = STRINGS("answer")});
    assert_status(result, result->file_count ? MAYFLY_OK : MAYFLY_MEMORY_LIMIT);
}

static void commands_and_code_take_turns_in_one_vm(void **state)
{
    (void)state;
    const struct mayfly_program shell = {.name = "sh", .user = "root"}, absent = {.name = "absent"};
    const struct mayfly_job job = {.arguments = STRINGS("-c", "ls /tmp; touch /tmp/left; cat; sleep 9 &"),
                                   .input = text("in")};
    struct mayfly_result result;
    for (int round = 0; round < 3; round++) {
        must(mayfly_exec(pool, &shell, &job, &result, &test_error));
        assert_prints(&result, "in");
        mayfly_result_free(&result);
        must(mayfly_exec(pool, &absent, &job, &result, &test_error));
        assert_int_equal(result.exit_code, 127);
        mayfly_result_free(&result);
        assert_prints(run_code("import os; print(os.listdir('/tmp'), os.getuid())"), "[] 1000\n");
    }
    assert_int_equal(pool_stats().started, 1);

    assert_false(mayfly_exec(pool, &shell, &(struct mayfly_job){.code = text("1")}, &result, &test_error));
    assert_false(mayfly_exec(pool, &(struct mayfly_program){0}, &job, &result, &test_error));
    assert_int_equal(test_error.kind, MAYFLY_ERROR_INVALID);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_pool, teardown_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_end_has_its_status_and_the_next_job_runs),
        TEST(a_triple_fault_is_a_crash),
        TEST(a_flood_is_kept_up_to_the_default_limit),
        TEST(the_guest_sees_no_host_file_variable_or_socket),
        TEST(a_monitor_inherits_no_descriptor),
        TEST(large_files_and_input_go_in_and_come_out),
        TEST(a_file_is_not_dropped_in_silence_at_the_memory_limit),
        TEST(a_bad_job_is_refused_with_its_cause),
        TEST(the_caller_can_signal_and_end_a_job),
        TEST(commands_and_code_take_turns_in_one_vm),
        TEST(a_held_vm_does_nothing_and_pays_nothing),
        TEST(fresh_vms_are_never_reused),
        TEST(a_child_pool_preloads_a_module_and_counts_in_its_parent),
        TEST(threads_share_a_pool),
    };
    return cmocka_run_group_tests_name("library jobs", tests, NULL, NULL);
}
