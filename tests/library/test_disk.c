/* Files on disk: their quota, and what becomes of them between jobs and across saves. */
#include "common/files.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MIB (1 << 20)
#define FORKS 3

/* fill(name, mib) writes what check(name, mib) expects. Each MiB of each name differs. */
static const char helpers[] =
    "import errno, os, random\n"
    "noise = random.Random(1).randbytes(2 << 20)\n"
    "def part(name, n): return noise[ord(name) * 1000 + n:][:1 << 20]\n"
    "def fill(name, mib):\n"
    "    with open(name, 'wb') as file: file.writelines(part(name, n) for n in range(mib))\n"
    "def check(name, mib):\n"
    "    with open(name, 'rb') as file:\n"
    "        print(all(file.read(1 << 20) == part(name, n) for n in range(mib)) and not file.read())\n";

static struct mayfly_vm *start_with_disk(uint32_t disk_mib)
{
    struct mayfly_limits limits = {.memory_mib = 32, .disk_mib = disk_mib};
    struct mayfly_vm *vm = mayfly_vm_acquire(pool, &limits, MAYFLY_UNTIL_RELEASE, &test_error);
    must(vm);
    run_cell(vm, helpers);
    return vm;
}

static long file_mib(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size / MIB;
}

static long anonymous_mib(const struct mayfly_vm *vm)
{
    char path[PATH_MAX], status[4096];
    path_format(path, "/proc/%d/status", mayfly_vm_pid(vm));
    assert_true(files_read_text(path, status, sizeof status) > 0);
    return strtol(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10) / 1024;
}

static void a_job_with_a_disk_has_a_vm_of_its_own(void **state)
{
    (void)state;
    assert_prints(run_code("print(1)"), "1\n");
    struct mayfly_job job = {.code = text("import os; print(os.listdir()); open('left', 'w').write('x')"),
                             .limits.disk_mib = 8};
    assert_prints(run_job(job), "[]\n");
    assert_prints(run_job(job), "[]\n");
    struct mayfly_pool_stats stats = pool_stats();
    assert_true(stats.started == 3 && stats.discarded == 2 && stats.idle == 1 && stats.reused == 0);
}

static void a_quota_that_is_too_large_is_refused(void **state)
{
    (void)state;
    struct mayfly_limits limits = {.disk_mib = MAYFLY_DISK_MIB_MAX + 1};
    assert_null(mayfly_vm_acquire(pool, &limits, MAYFLY_UNTIL_RELEASE, &test_error));
    assert_contains(test_error.message, "at most 15360 MiB");
    limits.disk_mib--;
    assert_prints(
        run_job((struct mayfly_job){.code = text("print(open('a', 'w').write('x'))"), .limits = limits}),
        "1\n");
}

static void forks_have_whole_and_separate_files(void **state)
{
    (void)state;
    struct mayfly_vm *vms[FORKS] = {start_with_disk(200)};
    run_cell(vms[0],
             "fill('a', 50); fill('b', 1); import mmap; view = mmap.mmap(os.open('b', os.O_RDWR), 0)");
    save(vms[0], in_folder("saved"));
    vms[1] = restore(in_folder("saved"));
    vms[2] = restore(in_folder("saved"));
    char code[100], expected[100];
    for (size_t i = 0; i < FORKS; i++) {
        assert_string_equal(run_cell(vms[i], "check('a', 50); check('b', 1)"), "True\nTrue\n");
        snprintf(code, sizeof code, "view[0] = %zu; fill('c', %zu); os.rename('c', 'a')", i, 10 + i);
        run_cell(vms[i], code);
    }
    for (size_t i = 0; i < FORKS; i++) {
        snprintf(code, sizeof code, "os.rename('a', 'c'); check('c', %zu); print(open('b', 'rb').read()[0])",
                 10 + i);
        snprintf(expected, sizeof expected, "True\n%zu\n", i);
        assert_string_equal(run_cell(vms[i], code), expected);
        mayfly_vm_release(vms[i]);
    }
}

static void a_restored_sandbox_keeps_its_quota_and_writes_to_disk(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_with_disk(150);
    run_cell(vm, "fill('a', 60)");
    save(vm, in_folder("saved"));
    mayfly_vm_release(vm);
    vm = mayfly_vm_restore(in_folder("saved"), &(struct mayfly_limits){.disk_mib = 1000}, &test_error);
    must(vm);
    run_cell(vm, "with open('a', 'r+b') as file: file.writelines(part('z', n) for n in range(60))\n"
                 "os.rename('a', 'z'); fill('b', 80)");
    assert_true(anonymous_mib(vm) < 32);
    assert_string_equal(run_cell(vm, "try: fill('c', 11)\nexcept OSError as error: print(error.errno)"),
                        "28\n");

    save(vm, in_folder("saved"));
    mayfly_vm_release(vm);
    vm = restore(in_folder("saved"));
    assert_string_equal(run_cell(vm, "check('z', 60); check('b', 80)"), "True\nTrue\n");
    mayfly_vm_release(vm);
}

static void deleted_files_are_not_saved(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_with_disk(10240);
    save(vm, in_folder("empty"));
    run_cell(vm, "fill('a', 60); fill('b', 2); fill('c', 60); os.remove('a'); os.remove('c')");
    save(vm, in_folder("saved"));
    mayfly_vm_release(vm);
    assert_true(file_mib(in_folder("saved")) < file_mib(in_folder("empty")) + 16);

    static const char *const names[] = {"empty", "saved"};
    for (size_t i = 0; i < COUNT(names); i++) {
        vm = restore(in_folder(names[i]));
        assert_string_equal(run_cell(vm, "fill('d', 100); check('d', 100)"), "True\n");
        assert_string_equal(run_cell(vm, "check('b', 2) if os.path.exists('b') else print()"),
                            i ? "True\n" : "\n");
        mayfly_vm_release(vm);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_pool, teardown_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_with_a_disk_has_a_vm_of_its_own),
        TEST(a_quota_that_is_too_large_is_refused),
        TEST(forks_have_whole_and_separate_files),
        TEST(a_restored_sandbox_keeps_its_quota_and_writes_to_disk),
        TEST(deleted_files_are_not_saved),
    };
    return cmocka_run_group_tests_name("library disk", tests, NULL, NULL);
}
