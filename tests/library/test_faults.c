/* Faults of the host: monitors that die or hang, damaged files, and no room or descriptors left. */
#include "mock_monitor.h"
#include "support.h"
#include "vmm/library/vm/vm.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void an_idle_monitor_that_died_is_replaced(void **state)
{
    (void)state;
    assert_prints(run_code("print(1+1)"), "2\n");
    int pid;
    assert_int_equal(list_children(&pid, 1), 1);
    kill(pid, SIGKILL);
    assert_prints(run_code("print(1+1)"), "2\n");
    assert_int_equal(pool_stats().discarded, 1);
}

static void a_killed_monitor_is_an_internal_error(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    run_cell(vm, "pass");
    kill(mayfly_vm_pid(vm), SIGKILL);
    waitid(P_PID, mayfly_vm_pid(vm), &(siginfo_t){0}, WEXITED | WNOWAIT);
    mayfly_vm_save(vm, in_folder("saved")); /* writes to a closed socket, which must raise no SIGPIPE */
    struct mayfly_event event = await_event(vm, MAYFLY_EVENT_STOPPED);
    assert_int_equal(event.status, MAYFLY_INTERNAL_ERROR);
    assert_contains(event.detail, "signal 9");
    mayfly_vm_release(vm);
    assert_int_equal(count_names(folder), 0);
}

static void a_monitor_that_hangs_is_killed(void **state)
{
    (void)state;
    struct mayfly_vm *vm = mayfly_vm_acquire(pool, &(struct mayfly_limits){.wall_timeout_s = 0.1},
                                             MAYFLY_UNTIL_EXIT, &test_error);
    must(vm);
    kill(mayfly_vm_pid(vm), SIGSTOP);
    struct mayfly_event event = await_event(vm, MAYFLY_EVENT_STOPPED);
    assert_int_equal(event.status, MAYFLY_INTERNAL_ERROR);
    assert_contains(event.detail, "stopped answering");
    mayfly_vm_release(vm);
}

static void a_job_without_limits_outlasts_no_stopped_monitor(void **state)
{
    (void)state;
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){.timeout_s = -1}, MAYFLY_UNTIL_EXIT, &test_error);
    must(vm);
    kill(mayfly_vm_pid(vm), SIGSTOP);
    assert_int_equal(await_event(vm, MAYFLY_EVENT_STOPPED).status, MAYFLY_INTERNAL_ERROR);
    mayfly_vm_release(vm);
}

/* A guest that reads nothing keeps the alarm from its monitor, which then sleeps. */
static void an_alarm_that_is_never_answered_ends_the_vm(void **state)
{
    (void)state;
    struct mock_monitor mock = mock_start((struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE);
    for (int tenths = 0; tenths < 300 && !mock.vm->session.stopped; tenths++) {
        mayfly_vm_set_alarm(mock.vm, 0, 0); /* asking again does not put the end off */
        mayfly_vm_next_event(mock.vm, &(struct mayfly_event){0}, 100);
    }
    assert_int_equal(mock.vm->session.verdict, MAYFLY_CRASHED);
    assert_contains(mock.vm->detail, "stopped taking requests");
    mock_finish(&mock);
}

/* While its child of vfork lives, a process is in the state of one that waits for a disk. */
static void a_monitor_that_never_gets_to_run_is_killed(void **state)
{
    (void)state;
    struct mock_monitor mock = mock_start((struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE);
    int stuck = mock.vm->monitor.pid = fork();
    if (!stuck) {
        if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0 &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            sleep(60);
        _exit(0);
    }
    assert_false(mayfly_vm_next_event(mock.vm, &(struct mayfly_event){0}, 2500));
    assert_true(mock.vm->session.watchdog.stuck_ms > 0);
    mock.vm->session.watchdog.stuck_ms += 3600 * 1000;
    assert_int_equal(await_event(mock.vm, MAYFLY_EVENT_STOPPED).status, MAYFLY_INTERNAL_ERROR);
    assert_int_equal(waitpid(stuck, NULL, 0), stuck);
    mock.vm->monitor.pid = 0;
    mock_finish(&mock);
}

#define KILLS 30

static atomic_int kills;

static void *kill_at_random(void *unused)
{
    unsigned seed = 1;
    while (kills < KILLS) {
        usleep(rand_r(&seed) % 30000);
        int pids[16];
        size_t count = list_children(pids, COUNT(pids));
        if (count) {
            monitor_kill(&(struct monitor){.pid = pids[rand_r(&seed) % count]});
            kills++;
        }
    }
    return unused;
}

static void monitors_killed_at_random_give_no_wrong_answer(void **state)
{
    (void)state;
    pthread_t killer;
    assert_int_equal(pthread_create(&killer, NULL, kill_at_random, NULL), 0);
    for (int i = 0; kills < KILLS; i++) {
        char line[16];
        snprintf(line, sizeof line, "%d\n", i);
        const struct mayfly_result *result = run_job(
            (struct mayfly_job){.code = text("print(input()); sum(range(9999))"), .input = text(line)});
        if (result->status != MAYFLY_INTERNAL_ERROR)
            assert_prints(result, line);
    }
    pthread_join(killer, NULL);
    assert_true(pool_stats().discarded > 0);
    assert_prints(run_code("print(1+1)"), "2\n");
}

static void assert_restore_finds_damage(const char *path)
{
    assert_null(mayfly_vm_restore(path, &(struct mayfly_limits){0}, &test_error));
    assert_int_equal(test_error.kind, MAYFLY_ERROR_DAMAGED);
}

static void flip(int fd, off_t offset)
{
    uint8_t byte;
    assert_true(files_read_at(fd, &byte, 1, offset) && files_write_at(fd, &(uint8_t){byte ^ 4}, 1, offset));
}

static void a_damaged_saved_file_is_refused(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    save(vm, in_folder("saved"));
    mayfly_vm_release(vm);
    int fd = open(in_folder("saved"), O_RDWR);
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t part = 0; part <= 16; part++) {
        flip(fd, (size - 1) * part / 16);
        assert_restore_finds_damage(in_folder("saved"));
        flip(fd, (size - 1) * part / 16);
    }
    mayfly_vm_release(restore(in_folder("saved")));
    assert_int_equal(ftruncate(fd, size / 2), 0);
    assert_restore_finds_damage(in_folder("saved"));
    close(fd);
}

/* A pin is a link to the real file, so it is replaced, never written to. */
static void a_lost_pin_is_named_and_the_next_save_mends_it(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    save(vm, in_folder("first"));
    const struct blob *blobs[] = {&vm->image->template, &vm->image->layers[vm->image->layer_count - 1]};
    for (size_t i = 0; i < 2; i++) {
        char pin[PATH_MAX];
        path_format(pin, "%s/pins/%s", folder, hash_format(blobs[i]->hash).digits);
        assert_int_equal(unlink(pin), 0);
        assert_restore_finds_damage(in_folder("first"));
        assert_contains(test_error.message, pin);
        close(creat(pin, 0600));
        assert_restore_finds_damage(in_folder("first"));
        save(vm, in_folder("second"));
        mayfly_vm_release(restore(in_folder("first")));
    }
    mayfly_vm_release(vm);
}

static void a_file_that_cannot_be_linked_is_pinned_by_a_copy(void **state)
{
    (void)state;
    struct blob blob = {"layer", memfd_create("layer", 0), BLOB_LAYER, hash_bytes("content", 7)};
    assert_true(files_write_at(blob.fd, "content", 7, 0));
    must(blob_pin(&blob, folder, &test_error));
    char copy[16];
    assert_int_equal(files_read_text(in_folder(hash_format(blob.hash).digits), copy, sizeof copy), 7);
    assert_string_equal(copy, "content");
    close(blob.fd);
}

static rlim_t set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    assert_int_equal(setrlimit(resource, &(struct rlimit){value, limit.rlim_max}), 0);
    return limit.rlim_cur;
}

static void a_save_without_room_harms_nothing(void **state)
{
    (void)state;
    struct mayfly_vm *vm = start_sandbox();
    run_cell(vm, "step = 1");
    save(vm, in_folder("saved"));
    run_cell(vm, "step = 2; kept = b'x' * 20_000_000");
    signal(SIGXFSZ, SIG_IGN);
    rlim_t usual = set_limit(RLIMIT_FSIZE, 10000000);
    mayfly_vm_save(vm, in_folder("saved"));
    struct mayfly_event event = await_event(vm, MAYFLY_EVENT_SAVED);
    set_limit(RLIMIT_FSIZE, usual);
    assert_true(event.error && event.error->kind == MAYFLY_ERROR_EXHAUSTED);
    assert_int_equal(count_names(folder), 2); /* the first file, and its pins */
    assert_string_equal(run_cell(vm, "print(step)"), "2\n");
    mayfly_vm_release(vm);
    vm = restore(in_folder("saved"));
    assert_string_equal(run_cell(vm, "print(step)"), "1\n");
    mayfly_vm_release(vm);
}

/* Opens a pool, then saves and restores a sandbox. */
static bool do_everything(void)
{
    const struct mayfly_limits limits = {0};
    struct mayfly_pool *own = mayfly_pool_open(NULL, &test_error);
    struct mayfly_vm *vm = own ? mayfly_vm_acquire(own, &limits, MAYFLY_UNTIL_RELEASE, &test_error) : NULL;
    struct mayfly_vm *copy = NULL;
    if (vm) {
        mayfly_vm_save(vm, in_folder("saved"));
        struct mayfly_event event;
        assert_true(mayfly_vm_next_event(vm, &event, -1));
        if (event.type == MAYFLY_EVENT_STOPPED) /* the monitor has the same limit */
            mayfly_fail(&test_error, MAYFLY_ERROR_EXHAUSTED, "%s", event.detail);
        else if (event.error)
            test_error = *event.error;
        else
            copy = mayfly_vm_restore(in_folder("saved"), &limits, &test_error);
    }
    bool ok = copy;
    mayfly_vm_release(copy);
    mayfly_vm_release(vm);
    mayfly_pool_close(own);
    return ok;
}

static void running_out_of_descriptors_at_any_step_leaks_none(void **state)
{
    (void)state;
    unsigned open_count = count_names("/proc/self/fd");
    bool ok = false;
    for (rlim_t allowed = 3; !ok; allowed++) {
        assert_true(allowed < open_count + 64);
        rlim_t usual = set_limit(RLIMIT_NOFILE, allowed);
        ok = do_everything();
        set_limit(RLIMIT_NOFILE, usual);
        if (!ok) {
            assert_contains(test_error.message, "Too many open files");
            assert_int_equal(test_error.kind, MAYFLY_ERROR_EXHAUSTED);
        }
        assert_int_equal(count_names("/proc/self/fd"), open_count);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_pool, teardown_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_idle_monitor_that_died_is_replaced),
        TEST(a_killed_monitor_is_an_internal_error),
        TEST(a_monitor_that_hangs_is_killed),
        TEST(a_job_without_limits_outlasts_no_stopped_monitor),
        TEST(an_alarm_that_is_never_answered_ends_the_vm),
        TEST(a_monitor_that_never_gets_to_run_is_killed),
        TEST(monitors_killed_at_random_give_no_wrong_answer),
        TEST(a_damaged_saved_file_is_refused),
        TEST(a_lost_pin_is_named_and_the_next_save_mends_it),
        TEST(a_file_that_cannot_be_linked_is_pinned_by_a_copy),
        TEST(a_save_without_room_harms_nothing),
        TEST(running_out_of_descriptors_at_any_step_leaks_none),
    };
    return cmocka_run_group_tests_name("library faults", tests, NULL, NULL);
}
