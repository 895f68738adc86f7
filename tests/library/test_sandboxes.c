/* Sandboxes: commands, files and alarms, and saving, restoring and forking. */
#include "common/files.h"
#include "support.h"
#include "vmm/library/store/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint32_t spawn(struct mayfly_vm *vm, struct mayfly_command command)
{
    uint32_t process = mayfly_vm_spawn(vm, &command, &test_error);
    must(process);
    return process;
}

static void commands_run_beside_the_runner(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    uint32_t process = spawn(
        vm, (struct mayfly_command){.arguments = STRINGS("/bin/sh", "-c", "echo $HOME $LANG $PWD; exit 4"),
                                    .environment = STRINGS("LANG=C"),
                                    .directory = "/tmp",
                                    .as_root = true});
    assert_text(await_event(vm, MAYFLY_EVENT_OUTPUT).bytes, "/root C /tmp\n");
    struct mayfly_event event = await_event(vm, MAYFLY_EVENT_EXITED);
    assert_true(event.process == process && event.exit_code == 4);

    spawn(vm, (struct mayfly_command){.arguments = STRINGS("/missing")});
    assert_int_equal(await_event(vm, MAYFLY_EVENT_SPAWNED).error_number, ENOENT);
    assert_false(mayfly_vm_spawn(vm, &(struct mayfly_command){.arguments = STRINGS("sh")}, &test_error));
    mayfly_vm_release(vm);
    assert_int_equal(pool_stats().idle, 0);
}

static struct mayfly_event ask(struct mayfly_vm *vm, enum mayfly_file_operation operation, const char *path)
{
    struct mayfly_file_request request = {
        .operation = operation, .file = {path, text("abc"), 0600}, .new_path = "b/c"};
    uint32_t id = mayfly_vm_file(vm, &request);
    struct mayfly_event event = await_event(vm, MAYFLY_EVENT_FILE);
    assert_int_equal(event.request, id);
    return event;
}

static void files_are_served_while_python_is_busy(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    send_cell(vm, "print('busy')\nwhile True: pass");
    await_event(vm, MAYFLY_EVENT_OUTPUT);
    assert_int_equal(ask(vm, MAYFLY_FILE_WRITE, "a").error_number, 0);
    assert_int_equal(ask(vm, MAYFLY_FILE_MOVE, "a").error_number, 0);
    assert_text(ask(vm, MAYFLY_FILE_READ, "b/c").bytes, "abc");
    struct mayfly_event event = ask(vm, MAYFLY_FILE_LIST, "b");
    assert_true(event.entry_count == 1 && event.entries->size == 3 &&
                event.entries->mode == (S_IFREG | 0600));
    assert_int_equal(ask(vm, MAYFLY_FILE_MKDIR, "b").error_number, EEXIST);
    assert_int_equal(ask(vm, MAYFLY_FILE_REMOVE, "b").error_number, 0);
    assert_int_equal(ask(vm, MAYFLY_FILE_STAT, "b").error_number, ENOENT);

    mayfly_vm_set_alarm(vm, 0.1, 0);
    double before_ms = await_event(vm, MAYFLY_EVENT_USAGE).usage.cpu_ms;
    assert_true(await_event(vm, MAYFLY_EVENT_ALARM).usage.cpu_ms >= before_ms + 90);
    mayfly_vm_signal(vm, MAYFLY_MAIN, SIGINT, false);
    assert_contains(await_cell(vm), "KeyboardInterrupt");
    mayfly_vm_release(vm);
}

static void forks_share_a_past_and_nothing_else(void **state)
{
    (void)state;
    enum {
        FORKS = 3
    };
    struct mayfly_vm *vms[FORKS] = {start_sandbox()};
    run_cell(vms[0], "import os; kept = [b'x' * 20_000_000]; open('file', 'w').write('past')");
    save(vms[0], in_folder("saved"));
    vms[1] = restore(in_folder("saved"));
    vms[2] = restore(in_folder("saved"));
    char drawn[FORKS][64];
    for (size_t i = 0; i < FORKS; i++) {
        assert_string_equal(run_cell(vms[i], "print(len(kept), kept[0].count(b'x'), open('file').read())"),
                            "1 20000000 past\n");
        run_cell(vms[i], "kept.append(1); open('file', 'w').write('own')");
        snprintf(drawn[i], sizeof *drawn, "%s", run_cell(vms[i], "print(os.urandom(8).hex())"));
    }
    for (size_t i = 0; i < FORKS; i++) {
        assert_string_not_equal(drawn[i], drawn[(i + 1) % FORKS]);
        mayfly_vm_release(vms[i]);
    }
}

static void a_request_after_a_save_is_not_part_of_it(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    run_cell(vm, "step = 1");
    mayfly_vm_save(vm, in_folder("first"));
    mayfly_vm_save(vm, in_folder("missing/file"));
    send_cell(vm, "step = 2");
    assert_null(await_event(vm, MAYFLY_EVENT_SAVED).error);
    assert_non_null(await_event(vm, MAYFLY_EVENT_SAVED).error);
    await_cell(vm);
    assert_string_equal(run_cell(vm, "print(step)"), "2\n");
    mayfly_vm_release(vm);

    vm = restore(in_folder("first"));
    assert_string_equal(run_cell(vm, "print(step)"), "1\n");
    mayfly_vm_release(vm);
}

/* Saved with more input waiting than the window holds, and with output in every buffer on the way. */
static void streams_go_on_where_they_were(void **state)
{
    (void)state;
    static uint8_t data[4000000];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = i % 251;
    struct mayfly_vm *vm = start_sandbox();
    uint32_t process = spawn(vm, (struct mayfly_command){.arguments = STRINGS("/bin/cat")});
    mayfly_vm_write_input(vm, process, (struct mayfly_bytes){data, sizeof data});
    mayfly_vm_close_input(vm, process);

    size_t seen = 0, save_at = 1, restores = 0;
    struct mayfly_event event;
    while (mayfly_vm_next_event(vm, &event, 60000) && event.type != MAYFLY_EVENT_EXITED) {
        if (event.type == MAYFLY_EVENT_OUTPUT) {
            assert_true(event.process == process && seen + event.bytes.size <= sizeof data);
            assert_true(memcmp(event.bytes.data, data + seen, event.bytes.size) == 0);
            seen += event.bytes.size;
        }
        if (seen >= save_at) {
            mayfly_vm_save(vm, in_folder("saved"));
            save_at = SIZE_MAX;
        }
        if (event.type == MAYFLY_EVENT_SAVED) {
            assert_null(event.error);
            mayfly_vm_release(vm);
            vm = restore(in_folder("saved"));
            restores++;
            save_at = seen + 300000;
        }
    }
    assert_int_equal(seen, sizeof data);
    assert_true(restores >= 2);
    assert_true(spawn(vm, (struct mayfly_command){0}) > process);
    mayfly_vm_release(vm);
}

static void a_sandbox_keeps_its_memory_limit(void **state)
{
    (void)state;
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){.memory_mib = 32}, MAYFLY_UNTIL_RELEASE, &test_error);
    must(vm);
    save(vm, in_folder("saved"));
    mayfly_vm_release(vm);
    vm = restore(in_folder("saved"));
    assert_string_equal(run_cell(vm, "import os; print(os.sysconf('SC_PHYS_PAGES') * 4096 < 100 << 20)"),
                        "True\n");
    mayfly_vm_release(vm);
}

static void pins_last_as_long_as_a_saved_file_needs_them(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    run_cell(vm, "kept = 1");
    save(vm, in_folder("first"));
    mayfly_vm_release(vm);
    unsigned pin_count = count_names(in_folder("pins"));
    assert_true(pin_count >= 3);
    assert_int_equal(rename(in_folder("first"), in_folder("renamed")), 0);
    mayfly_saved_collect(folder);
    assert_int_equal(count_names(in_folder("pins")), pin_count);

    vm = restore(in_folder("renamed"));
    assert_int_equal(unlink(in_folder("renamed")), 0);
    mayfly_saved_collect(folder);
    assert_int_equal(count_names(in_folder("pins")), 0);
    save(vm, in_folder("second"));
    mayfly_vm_release(vm);
    vm = restore(in_folder("second"));
    assert_string_equal(run_cell(vm, "print(kept)"), "1\n");
    mayfly_vm_release(vm);
}

/* A sandbox's layers may be many GiB, and hashing them again would delay the next start by seconds. */
static void a_layer_stays_verified_when_its_pin_goes(void **state)
{
    (void)state;
    struct blob blob;
    struct hash hash = hash_bytes("layer", 5);
    assert_true(files_replace(AT_FDCWD, in_folder("layer"), text("layer")));
    must(blob_open(&blob, in_folder("layer"), BLOB_LAYER, hash, &test_error));
    assert_true(files_make_directories(in_folder("pins"), 0700));
    must(blob_pin(&blob, in_folder("pins"), &test_error));
    usleep(20000); /* so that the ctime differs */
    mayfly_saved_collect(folder);
    assert_int_equal(count_names(in_folder("pins")), 0);

    /* Through this descriptor the file cannot be read, so only a stamp can vouch for it. */
    close(blob.fd);
    blob.fd = open(blob.path, O_PATH);
    must(blob_verify(&blob, BLOB_IF_CHANGED, &test_error));
    assert_false(blob_verify(&blob, BLOB_ALWAYS, &test_error));
    blob_close(&blob);
}

static void only_a_sandbox_can_be_saved(void **state)
{
    (void)state;
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){0}, MAYFLY_UNTIL_LIMIT, &test_error);
    must(vm);
    mayfly_vm_save(vm, in_folder("saved"));
    assert_int_equal(await_event(vm, MAYFLY_EVENT_SAVED).error->kind, MAYFLY_ERROR_INVALID);
    mayfly_vm_release(vm);
    assert_null(mayfly_vm_restore(in_folder("saved"), &(struct mayfly_limits){0}, &test_error));
    assert_int_equal(test_error.kind, MAYFLY_ERROR_NOT_FOUND);
}

static void a_jail_with_namespaces_is_kept_on_restore(void **state)
{
    (void)state;
    struct mayfly_jail jail;
    must(mayfly_pool_inspect_jail(pool, &jail, &test_error));
    assert_true(jail.seccomp && jail.no_new_privileges && jail.user_id != 0 && !jail.namespaces);
    mayfly_pool_close(pool);
    must((pool = mayfly_pool_open(&(struct mayfly_pool_options){.namespaces = true}, &test_error)));
    if (!mayfly_pool_inspect_jail(pool, &jail, &test_error)) {
        assert_contains(test_error.message, "not permitted");
        skip();
    }
    assert_true(jail.namespaces);

    struct mayfly_vm *vm = start_sandbox();
    save(vm, in_folder("saved"));
    mayfly_vm_release(vm);
    vm = restore(in_folder("saved"));
    assert_string_equal(run_cell(vm, "print(1+1)"), "2\n");
    char path[PATH_MAX], mounts[4096];
    path_format(path, "/proc/%d/mounts", mayfly_vm_pid(vm));
    assert_true(files_read_text(path, mounts, sizeof mounts) >= 0);
    assert_null(strstr(mounts, " /proc "));
    mayfly_vm_release(vm);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_pool, teardown_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(commands_run_beside_the_runner),
        TEST(files_are_served_while_python_is_busy),
        TEST(forks_share_a_past_and_nothing_else),
        TEST(a_request_after_a_save_is_not_part_of_it),
        TEST(streams_go_on_where_they_were),
        TEST(a_sandbox_keeps_its_memory_limit),
        TEST(pins_last_as_long_as_a_saved_file_needs_them),
        TEST(a_layer_stays_verified_when_its_pin_goes),
        TEST(only_a_sandbox_can_be_saved),
        TEST(a_jail_with_namespaces_is_kept_on_restore),
    };
    return cmocka_run_group_tests_name("library sandboxes", tests, NULL, NULL);
}
