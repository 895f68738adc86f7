/* Nothing survives a reset. Each trace is shown to be there in the job that left it, and gone in the next. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const struct mayfly_result *trace(const char *name, const char *action)
{
    return run_program("traces.py", STRINGS(name, action));
}

static void assert_one_vm_served_all(void)
{
    assert_int_equal(pool_stats().started, 1);
    assert_true(pool_stats().reused > 0);
}

static void trace_is_gone(void **state)
{
    for (int round = 0; round < 2; round++) {
        assert_prints(trace(*state, "leave"), "True\n");
        assert_prints(trace(*state, "look"), "False\n");
    }
    assert_one_vm_served_all();
}

static void mapping_is_gone(void **state)
{
    for (int round = 0; round < 2; round++) {
        const struct mayfly_result *result = trace(*state, "leave");
        assert_prints(result, "True\n");
        char way[256]; /* to the probe, which names the table's page if it is a new one */
        snprintf(way, sizeof way, "%s", (const char *)result->error_output.data);
        result = trace(*state, "look");
        assert_status(result, MAYFLY_CRASHED);
        assert_contains(result->detail, "SIGSEGV");
        assert_text(result->error_output, way);
    }
    assert_one_vm_served_all();
}

static void a_mark_in_every_page_is_gone(void **state)
{
    (void)state;
    const struct mayfly_result *result = trace("every_page", "leave");
    assert_text(result->output, "True\n");
    assert_contains(result->detail, "stopped before its program had ended");
    assert_prints(trace("every_page", "look"), "False\n");
    assert_one_vm_served_all();
}

static void free_pages_change_their_roles(void **state)
{
    (void)state;
    for (int seed = 0; seed < 20; seed++) {
        char argument[16];
        snprintf(argument, sizeof argument, "%d", seed);
        assert_prints(run_program("remap.py", STRINGS(argument)), "True\n");
    }
    assert_one_vm_served_all();
}

/* At the limit, the kernel unmaps pages of the template, and maps scattered pages for its threads' stacks. */
static void a_job_at_its_memory_limit_leaves_nothing(void **state)
{
    (void)state;
    const char *code = "import mmap, os, random, threading\n"
                       "area = mmap.mmap(-1, 16 << 20, flags=mmap.MAP_PRIVATE)\n"
                       "assert area.find(b'x') < 0 and bytes(40 << 20).count(0) == 40 << 20\n"
                       "mark = (0x5eedface7e57ab1e).to_bytes(8, 'little') # as in traces.py\n"
                       "for _ in range(4096): area.write(b'x' * 8 + mark * 511)\n"
                       "for at in range(0, len(area), 8192): area.madvise(mmap.MADV_DONTNEED, at, 4096)\n"
                       "barrier = threading.Barrier(random.randint(40, 90))\n"
                       "for _ in range(barrier.parties - 1): threading.Thread(target=barrier.wait).start()\n"
                       "barrier.wait()\n"
                       "print(area[4096::8192].count(b'x'), flush=True)\n"
                       "os._exit(0)";
    for (int seed = 0; seed < 4; seed++) {
        struct mayfly_limits limits = {.memory_mib = 16, .seeded = true, .seed = seed};
        assert_prints(run_job((struct mayfly_job){.code = text(code), .limits = limits}), "2048\n");
        assert_prints(trace("unused_memory", "look"), "False\n");
    }
    assert_one_vm_served_all();
}

static void a_vm_that_writes_an_msr_is_not_reused(void **state)
{
    (void)state;
    const struct mayfly_result *result = trace("model_specific_register", "leave");
    assert_status(result, MAYFLY_CRASHED);
    assert_contains(result->detail, "MSR");
    assert_prints(run_code("print(1+1)"), "2\n");
    assert_int_equal(pool_stats().reused, 0);
}

static void unread_input_is_gone(void **state)
{
    (void)state;
    static char input[3 << 20];
    memset(input, 's', sizeof input);
    struct mayfly_job job = {.code = text("import os; print(os.read(0, 1))"), .input = {input, sizeof input}};
    for (int round = 0; round < 5; round++) {
        assert_prints(run_job(job), "b's'\n");
        assert_prints(run_code("import sys; print(repr(sys.stdin.read()))"), "''\n");
    }
    assert_one_vm_served_all();
}

static void a_vm_released_while_it_runs_comes_back_clean(void **state)
{
    (void)state;
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){0}, MAYFLY_UNTIL_LIMIT, &test_error);
    must(vm);
    int pid = mayfly_vm_pid(vm);
    send_cell(vm, "secret = 1\nprint('secret')\nwhile True: pass");
    await_event(vm, MAYFLY_EVENT_OUTPUT);
    mayfly_vm_release(vm);

    /* It is passed over until it has stopped. Sandboxes never go back, so they cannot hide it. */
    for (int tries = 0; mayfly_vm_pid(vm = start_sandbox()) != pid; tries++) {
        mayfly_vm_release(vm);
        assert_true(tries < 200);
        usleep(50000);
    }
    assert_string_equal(run_cell(vm, "print('secret' in globals())"), "False\n");
    mayfly_vm_release(vm);
}

#define DRAWS 4
#define DIGITS 17 /* with the newline */

static void draw(char numbers[DRAWS * DIGITS], struct mayfly_limits limits)
{
    const char *code =
        "import os, random, secrets, uuid\n"
        "for drawn in os.urandom(8), random.randbytes(8), secrets.token_bytes(8), uuid.uuid4().bytes:\n"
        "    print(drawn.hex()[:16])";
    const struct mayfly_result *result = run_job((struct mayfly_job){.code = text(code), .limits = limits});
    assert_int_equal(result->output.size, DRAWS * DIGITS);
    memcpy(numbers, result->output.data, result->output.size);
}

static void random_numbers_differ_unless_seeded_alike(void **state)
{
    (void)state;
    char numbers[5][DRAWS * DIGITS];
    draw(numbers[0], (struct mayfly_limits){0});
    draw(numbers[1], (struct mayfly_limits){0});
    draw(numbers[2], (struct mayfly_limits){.seeded = true, .seed = 1});
    draw(numbers[3], (struct mayfly_limits){.seeded = true});
    draw(numbers[4], (struct mayfly_limits){.seeded = true});
    for (size_t i = 0; i < 3; i++)
        for (size_t offset = 0; offset < sizeof *numbers; offset += DIGITS)
            assert_memory_not_equal(numbers[i] + offset, numbers[i + 1] + offset, DIGITS);
    assert_memory_equal(numbers[3], numbers[4], sizeof *numbers);
    assert_one_vm_served_all();
}

static int64_t host_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void the_clock_is_right_in_every_job(void **state)
{
    (void)state;
    for (int round = 0; round < 3; round++) {
        usleep(300000);
        int64_t before_ms = host_ms();
        const struct mayfly_result *result = run_code("import time; print(time.time_ns() // 10**6)");
        assert_in_range(strtoll(result->output.data, NULL, 10), before_ms - 20, host_ms() + 20);
    }
    assert_one_vm_served_all();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_pool, teardown_pool)
#define TRACE(test, name)                                                                                    \
    {                                                                                                        \
#test ": " name, test, setup_pool, teardown_pool, name                                               \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE(trace_is_gone, "variable"),
        TRACE(trace_is_gone, "builtin"),
        TRACE(trace_is_gone, "files"),
        TRACE(trace_is_gone, "process_state"),
        TRACE(trace_is_gone, "signal_state"),
        TRACE(trace_is_gone, "tasks"),
        TRACE(trace_is_gone, "ipc_objects"),
        TRACE(trace_is_gone, "credentials"),
        TRACE(trace_is_gone, "vdso"),
        TRACE(trace_is_gone, "immortal_object"),
        TRACE(trace_is_gone, "unused_memory"),
        TRACE(trace_is_gone, "gs_base"),
        TRACE(trace_is_gone, "rounding_mode"),
        TRACE(trace_is_gone, "debug_register"),
        TRACE(mapping_is_gone, "page_table_entry"),
        TRACE(mapping_is_gone, "page_table_in_free_page"),
        TEST(a_mark_in_every_page_is_gone),
        TEST(free_pages_change_their_roles),
        TEST(a_job_at_its_memory_limit_leaves_nothing),
        TEST(a_vm_that_writes_an_msr_is_not_reused),
        TEST(unread_input_is_gone),
        TEST(a_vm_released_while_it_runs_comes_back_clean),
        TEST(random_numbers_differ_unless_seeded_alike),
        TEST(the_clock_is_right_in_every_job),
    };
    return cmocka_run_group_tests_name("library reset", tests, NULL, NULL);
}
