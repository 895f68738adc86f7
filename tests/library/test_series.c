/* A series gives each job the result of a plain run, and its starting point carries nothing to any other job.
 */
#include "common/files.h"
#include "support.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DRAWN_DIGITS 16

static const struct mayfly_program python = {.name = "python3"};
static struct mayfly_series *series;
static struct mayfly_result result;
static char drawn[DRAWN_DIGITS + 1]; /* by the last job's program, before it looked at its input */

static void open_series(void)
{
    mayfly_series_close(series);
    must((series = mayfly_series_open(pool, 1000, &test_error)));
    *drawn = '\0';
}

static int teardown(void **state)
{
    mayfly_series_close(series);
    series = NULL;
    mayfly_result_free(&result);
    return teardown_pool(state);
}

static struct mayfly_job job_of(const char *look, const char *input)
{
    static char codes[2][32768];
    static const char *arguments[] = {"late.py", NULL, NULL};
    static struct mayfly_file files[] = {{.path = "late.py"}, {.path = "traces.py"}};
    for (size_t i = 0; i < COUNT(files); i++) {
        char path[PATH_MAX];
        path_format(path, "tests/library/programs/%s", files[i].path);
        assert_true(files_read_text(path, codes[i], sizeof codes[i]) > 0);
        files[i].content = text(codes[i]);
    }
    arguments[1] = look;
    return (struct mayfly_job){.arguments = arguments,
                               .files = files,
                               .file_count = COUNT(files),
                               .input = text(input),
                               .input_as_file = true};
}

/* Runs the job into `result`, and says whether it began at the same point as the one before. */
static bool run(struct mayfly_job job)
{
    mayfly_result_free(&result);
    must(mayfly_series_exec(series, &python, &job, &result, &test_error));
    assert_true(result.error_output.size > DRAWN_DIGITS);
    bool shared = memcmp(drawn, result.error_output.data, DRAWN_DIGITS) == 0;
    memcpy(drawn, result.error_output.data, DRAWN_DIGITS);
    return shared;
}

static bool run_and_compare(struct mayfly_job job)
{
    struct mayfly_result plain;
    bool shared = run(job);
    must(mayfly_exec(pool, &python, &job, &plain, &test_error));
    assert_status(&result, plain.status);
    assert_int_equal(result.exit_code, plain.exit_code);
    assert_text(result.output, plain.output.data);
    mayfly_result_free(&plain);
    return shared;
}

static void every_way_to_look_sees_the_jobs_own_input(void **state)
{
    (void)state;
    static char large[700000];
    memset(large, 'z', sizeof large - 1);
    const char *const inputs[] = {"first", large, "", "the last"};
    const char *const looks[] = {"read",  "fstat",  "stat",      "open",     "map",  "seek",  "count", "poll",
                                 "write", "random", "in_thread", "in_child", "sent", "moved", "timer"};
    for (size_t look = 0; look < COUNT(looks); look++) {
        open_series();
        for (size_t i = 0; i < COUNT(inputs); i++) {
            struct mayfly_job job = job_of(looks[look], inputs[i]);
            job.limits = (struct mayfly_limits){.seeded = true, .seed = i};
            assert_int_equal(run_and_compare(job), i > 0);
        }
        assert_status(&result, MAYFLY_OK);
    }
}

static void a_program_that_never_looks_is_run_each_time(void **state)
{
    (void)state;
    for (const char *const *look = STRINGS("never", "crash"); *look; look++) {
        open_series();
        for (int i = 0; i < 3; i++)
            assert_false(run_and_compare(job_of(*look, "unread")));
    }
}

static void a_job_that_ends_badly_does_so_as_a_plain_one_and_harms_no_other(void **state)
{
    (void)state;
    static const struct {
        const char *mood;
        enum mayfly_status status;
    } cases[] = {{"chatter", MAYFLY_OUTPUT_LIMIT},
                 {"wreck", MAYFLY_CRASHED},
                 {"loop", MAYFLY_TIMEOUT},
                 {"hoard", MAYFLY_MEMORY_LIMIT}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        open_series();
        for (const char *const *mood = STRINGS("calm", cases[i].mood, "calm"); *mood; mood++) {
            struct mayfly_job job = job_of("behave", *mood);
            job.limits =
                (struct mayfly_limits){.timeout_s = 1, .memory_mib = 32, .max_output_bytes = i ? 0 : 100};
            run_and_compare(job);
            assert_status(&result, *mood == cases[i].mood ? cases[i].status : MAYFLY_OK);
        }
    }
}

static void a_job_with_other_limits_does_not_begin_at_the_point(void **state)
{
    (void)state;
    open_series();
    struct mayfly_job job = job_of("read", "");
    run(job);
    job.limits.timeout_s = 7;
    assert_true(run(job));
    job.limits.memory_mib = 100;
    assert_false(run(job));
}

static void clocks_do_not_jump_and_each_job_pays_for_the_start(void **state)
{
    (void)state;
    open_series();
    run(job_of("clocks", ""));
    struct mayfly_usage first = result.usage;
    sleep(1);
    assert_true(run(job_of("clocks", "")));
    assert_prints(&result, "early\n[True, True, True]\n");
    assert_true(result.usage.cpu_ms > first.cpu_ms / 10);
    assert_true(result.usage.memory_kib > first.memory_kib / 2);
}

static void nothing_passes_from_one_job_to_the_next(void **state)
{
    (void)state;
    open_series();
    run(job_of("trace", "variable look"));
    for (const char *const *name =
             STRINGS("variable", "builtin", "files", "process_state", "signal_state", "tasks", "ipc_objects",
                     "credentials", "unused_memory", "gs_base", "rounding_mode", "debug_register");
         *name; name++) {
        char input[100];
        snprintf(input, sizeof input, "%s leave", *name);
        assert_true(run(job_of("trace", input)));
        assert_prints(&result, "early\nTrue\n");
        snprintf(input, sizeof input, "%s look", *name);
        assert_true(run(job_of("trace", input)));
        assert_prints(&result, "early\nFalse\n");
    }
    for (int round = 0; round < 2; round++) {
        assert_true(run(job_of("trace", "page_table_entry leave")));
        assert_prints(&result, "early\nTrue\n");
        assert_true(run(job_of("trace", "page_table_entry look")));
        assert_contains(result.detail, "SIGSEGV");
    }
}

static void the_points_vm_serves_nobody_else(void **state)
{
    (void)state;
    open_series();
    run(job_of("read", ""));
    assert_true(run(job_of("read", "")));
    assert_prints(run_code("import os; print(os.path.exists('late.py'))"), "False\n");
    assert_int_equal(pool_stats().started, 2);

    open_series();
    assert_int_equal(pool_stats().discarded, 1);
    assert_int_equal(pool_stats().idle, 1);
    run(job_of("seek", "other"));
    assert_prints(&result, "early\n5\n");
}

static void a_pool_of_fresh_vms_takes_no_point(void **state)
{
    (void)state;
    mayfly_pool_close(pool);
    must((pool = mayfly_pool_open(&(struct mayfly_pool_options){.fresh_vm = true}, &test_error)));
    open_series();
    for (int i = 0; i < 2; i++)
        assert_false(run_and_compare(job_of("read", "input")));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_pool, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_way_to_look_sees_the_jobs_own_input),
        TEST(a_program_that_never_looks_is_run_each_time),
        TEST(a_job_that_ends_badly_does_so_as_a_plain_one_and_harms_no_other),
        TEST(a_job_with_other_limits_does_not_begin_at_the_point),
        TEST(clocks_do_not_jump_and_each_job_pays_for_the_start),
        TEST(nothing_passes_from_one_job_to_the_next),
        TEST(the_points_vm_serves_nobody_else),
        TEST(a_pool_of_fresh_vms_takes_no_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
