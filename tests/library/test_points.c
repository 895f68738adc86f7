/* Starting points that all callers share. */
#include "support.h"

#include <string.h>

#define WAITER                                                                                               \
    "echo early; cat gift >kept; read greeting; read name; echo $greeting $name; cat kept note; echo $name " \
    ">>kept"

static struct mayfly_pool *start_waiter(const char *name, const char *script, const char *gift)
{
    struct mayfly_job start = {.arguments = STRINGS("-c", script),
                               .files = &(struct mayfly_file){"gift", text(gift), 0},
                               .file_count = 1,
                               .input = text("hello\n")};
    return mayfly_pool_starting(pool, name, &(struct mayfly_program){.name = "sh"}, &start, &test_error);
}

static void assert_resumes(struct mayfly_pool *started, const char *input, const char *output,
                           const char *kept)
{
    struct mayfly_job job = {.input = text(input),
                             .files = &(struct mayfly_file){"note", text("noted\n"), 0},
                             .file_count = 1,
                             .fetch_files = STRINGS("kept")};
    struct mayfly_result result = {0};
    must(started && mayfly_resume(started, &job, &result, &test_error));
    assert_prints(&result, output);
    assert_int_equal(result.file_count, 1);
    for (size_t i = 0; i < result.file_count; i++)
        assert_text(result.files[i].content, kept);
    mayfly_result_free(&result);
}

static void each_job_resumes_the_program_as_it_was(void **state)
{
    (void)state;
    struct mayfly_pool *started = start_waiter("waiter", WAITER, "one\n");
    assert_resumes(started, "ann\n", "hello ann\none\nnoted\n", "one\nann\n");
    assert_resumes(started, "bob\n", "hello bob\none\nnoted\n", "one\nbob\n");
    assert_ptr_equal(start_waiter("waiter", WAITER, "one\n"), started);
    assert_resumes(start_waiter("waiter", WAITER, "two\n"), "cy\n", "hello cy\ntwo\nnoted\n", "two\ncy\n");
    assert_resumes(started, "di\n", "hello di\none\nnoted\n", "one\ndi\n");
}

static void a_fresh_vm_has_a_copy_of_its_own(void **state)
{
    mayfly_pool_close(pool);
    must((pool = mayfly_pool_open(&(struct mayfly_pool_options){.fresh_vm = true}, &test_error)));
    each_job_resumes_the_program_as_it_was(state);
}

static void what_cannot_be_resumed_is_refused(void **state)
{
    (void)state;
    assert_null(start_waiter("quitter", "echo no compiler >&2", ""));
    assert_contains(test_error.message, "ended without waiting for input\nno compiler");
    assert_null(start_waiter("../waiter", WAITER, ""));
    assert_contains(test_error.message, "the name of a starting point");

    struct mayfly_result result;
    assert_false(mayfly_resume(pool, &(struct mayfly_job){0}, &result, &test_error));
    assert_contains(test_error.message, "mayfly_pool_starting");
    struct mayfly_pool *started = start_waiter("waiter", WAITER, "");
    assert_false(
        mayfly_resume(started, &(struct mayfly_job){.arguments = STRINGS("x")}, &result, &test_error));
    assert_false(mayfly_run(started, &(struct mayfly_job){.code = text("1")}, &result, &test_error));
    assert_int_equal(test_error.kind, MAYFLY_ERROR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_job_resumes_the_program_as_it_was, setup_pool, teardown_pool),
        cmocka_unit_test_setup_teardown(a_fresh_vm_has_a_copy_of_its_own, setup_pool, teardown_pool),
        cmocka_unit_test_setup_teardown(what_cannot_be_resumed_is_refused, setup_pool, teardown_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
