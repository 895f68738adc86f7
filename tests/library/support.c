/* Fixtures and shorthands for tests that run real VMs. */
#include "support.h"
#include "common/files.h"
#include "vmm/library/list.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_MS 120000

_Thread_local struct mayfly_error test_error;
struct mayfly_pool *pool;
char folder[PATH_MAX];
static struct mayfly_result last_result;

struct mayfly_bytes text(const char *string)
{
    return (struct mayfly_bytes){string, strlen(string)};
}

void assert_text(struct mayfly_bytes actual, const char *expected)
{
    if (actual.size != strlen(expected) || memcmp(actual.data, expected, actual.size) != 0)
        fail_msg("\"%.*s\" is not \"%s\"", (int)actual.size, (const char *)actual.data, expected);
}

void assert_contains(const char *actual, const char *part)
{
    if (!strstr(actual, part))
        fail_msg("\"%s\" does not contain \"%s\"", actual, part);
}

void must(bool ok)
{
    if (!ok)
        fail_msg("%s", test_error.message);
}

int setup_pool(void **state)
{
    (void)state;
    path_format(folder, "%s/library-XXXXXX", mayfly_data_directory());
    assert_true(files_make_directories(mayfly_data_directory(), 0700) && mkdtemp(folder));
    must((pool = mayfly_pool_open(NULL, &test_error)));
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int teardown_pool(void **state)
{
    (void)state;
    mayfly_result_free(&last_result);
    mayfly_pool_close(pool);
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    int child;
    for (int waited_ms = 0; list_children(&child, 1); waited_ms += 5) {
        if (waited_ms > PATIENCE_MS / 10)
            fail_msg("process %d was left behind", child);
        usleep(5000);
    }
    return 0;
}

const char *in_folder(const char *name)
{
    static char paths[8][PATH_MAX];
    static unsigned used;
    char *path = paths[used++ % COUNT(paths)];
    path_format(path, "%s/%s", folder, name);
    return path;
}

struct mayfly_pool_stats pool_stats(void)
{
    struct mayfly_pool_stats stats;
    mayfly_pool_stats(pool, &stats);
    return stats;
}

const struct mayfly_result *run_job(struct mayfly_job job)
{
    mayfly_result_free(&last_result);
    must(mayfly_run(pool, &job, &last_result, &test_error));
    return &last_result;
}

const struct mayfly_result *run_code(const char *code)
{
    return run_job((struct mayfly_job){.code = text(code)});
}

const struct mayfly_result *run_program(const char *name, const char *const *arguments)
{
    char path[PATH_MAX], code[32768];
    path_format(path, "tests/library/programs/%s", name);
    assert_true(files_read_text(path, code, sizeof code) > 0);
    return run_job((struct mayfly_job){.code = text(code), .filename = name, .arguments = arguments});
}

void assert_status(const struct mayfly_result *result, enum mayfly_status expected)
{
    if (result->status != expected)
        fail_msg("%s, not %s: %s\n%.500s\n%.1500s", mayfly_status_name(result->status),
                 mayfly_status_name(expected), result->detail, (const char *)result->output.data,
                 (const char *)result->error_output.data);
}

void assert_prints(const struct mayfly_result *result, const char *expected)
{
    assert_status(result, MAYFLY_OK);
    assert_text(result->output, expected);
}

struct mayfly_vm *start_sandbox(void)
{
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE, &test_error);
    must(vm);
    return vm;
}

static struct mayfly_event next_event(struct mayfly_vm *vm)
{
    struct mayfly_event event;
    for (int waited_ms = 0; !mayfly_vm_next_event(vm, &event, 1000); waited_ms += 1000)
        assert_true(waited_ms < PATIENCE_MS);
    return event;
}

struct mayfly_event await_event(struct mayfly_vm *vm, enum mayfly_event_type type)
{
    for (;;) {
        struct mayfly_event event = next_event(vm);
        if (event.type == type)
            return event;
        if (event.type == MAYFLY_EVENT_STOPPED)
            fail_msg("the VM stopped: %s %s", mayfly_status_name(event.status), event.detail);
    }
}

void send_cell(struct mayfly_vm *vm, const char *code)
{
    const struct mayfly_bytes fields[] = {text("cell"), text(code), text("{}")};
    mayfly_vm_send(vm, MAYFLY_MAIN, (struct mayfly_message){fields, COUNT(fields)});
}

const char *await_cell(struct mayfly_vm *vm)
{
    static struct buffer printed;
    buffer_clear(&printed);
    for (;;) {
        struct mayfly_event event = next_event(vm);
        if (event.type == MAYFLY_EVENT_STOPPED)
            fail_msg("the VM stopped: %s %s", mayfly_status_name(event.status), event.detail);
        if (event.type == MAYFLY_EVENT_OUTPUT)
            buffer_append(&printed, event.bytes.data, event.bytes.size);
        if (event.type == MAYFLY_EVENT_MESSAGE && mayfly_message_is(&event.message, "exception"))
            buffer_append(&printed, event.message.fields[1].data, event.message.fields[1].size);
        if (event.type == MAYFLY_EVENT_MESSAGE && mayfly_message_is(&event.message, "done"))
            break;
    }
    list_add(&printed, "");
    return buffer_data(&printed);
}

const char *run_cell(struct mayfly_vm *vm, const char *code)
{
    send_cell(vm, code);
    return await_cell(vm);
}

void save(struct mayfly_vm *vm, const char *path)
{
    mayfly_vm_save(vm, path);
    struct mayfly_event event = await_event(vm, MAYFLY_EVENT_SAVED);
    if (event.error)
        fail_msg("%s", event.error->message);
}

struct mayfly_vm *restore(const char *path)
{
    struct mayfly_vm *vm = mayfly_vm_restore(path, &(struct mayfly_limits){0}, &test_error);
    must(vm);
    return vm;
}

struct children {
    int *pids;
    size_t count, capacity;
};

static bool note_child(void *context, int directory_fd, const char *name)
{
    (void)directory_fd;
    struct children *children = context;
    char path[PATH_MAX], status[2048];
    path_format(path, "/proc/%s/stat", name);
    if (*name >= '1' && *name <= '9' && files_read_text(path, status, sizeof status) > 0 &&
        strtol(strrchr(status, ')') + strlen(") S "), NULL, 10) == getpid())
        children->pids[children->count++] = (int)strtol(name, NULL, 10);
    return children->count < children->capacity;
}

size_t list_children(int *pids, size_t capacity)
{
    struct children children = {pids, 0, capacity};
    files_visit("/proc", note_child, &children);
    return children.count;
}

static bool count_name(void *count, int directory_fd, const char *name)
{
    (void)directory_fd, (void)name;
    return ++*(unsigned *)count;
}

unsigned count_names(const char *directory)
{
    unsigned count = 0;
    assert_true(files_visit(directory, count_name, &count));
    return count;
}
