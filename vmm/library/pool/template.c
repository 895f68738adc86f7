/* Builds a template. Only the image's own code runs meanwhile, so a failure's message quotes its stderr. */
#include "template.h"
#include "account.h"
#include "command.h"
#include "common/error.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUILD_TIMEOUT_S 600
#define BUILD_MEMORY_MIB (MACHINE_BASE_MAX / (1024 * 1024) - MACHINE_BOOT_RAM / (1024 * 1024))
#define SHOWN_BYTES 280    /* from the end of stderr: as many as fit in an error's message */
#define RUNNER_VERSION "1" /* of the contract in python-embed/messages.h */
#define REMEDY "; make the image anew with `mayfly image build`"

struct build {
    struct mayfly_vm *vm;
    const char *path;
    bool debug, ready;
    struct buffer error_tail;
};

static void take_output(void *context, const struct mayfly_event *event)
{
    struct build *build = context;
    if (event->type != MAYFLY_EVENT_OUTPUT)
        return;
    if (build->debug)
        fwrite(event->bytes.data, 1, event->bytes.size, stderr);
    if (event->stream != MAYFLY_STDERR)
        return;
    buffer_append(&build->error_tail, event->bytes.data, event->bytes.size);
    if (build->error_tail.size > SHOWN_BYTES)
        buffer_consume(&build->error_tail, build->error_tail.size - SHOWN_BYTES);
}

/* Does what Docker does before it starts a container: finds the user, and makes the working folder. */
static bool prepare_start(struct build *build, struct mayfly_error *error)
{
    struct mayfly_vm *vm = build->vm;
    struct opened_image *image = vm->image;
    struct account account = {.user_id = PROTOCOL_USER_ID, .groups = {1, {PROTOCOL_USER_ID}}};
    if (image->start.user.size) {
        if (!account_find(&account, vm, image->start.user.data, take_output, build))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s",
                               *vm->detail ? vm->detail : "the VM stopped");
        if (!image->sets_home)
            buffer_printf(&image->environment, "HOME=%s%c", account.home, 0);
    }
    account_choose(vm, &account, image->start.is_step ? 0 : PROTOCOL_ACCOUNT_HOME);
    if (image->start.directory.size)
        mayfly_vm_file(vm, &(struct mayfly_file_request){.operation = MAYFLY_FILE_MKDIR,
                                                         .file.path = image->start.directory.data,
                                                         .as_root = true});
    return !image->environment.failed || error_out_of_memory(error);
}

/* Without a runner there is nothing to wait for. Its number stays unused, so that no command is taken for it.
 */
static bool start_guest(struct build *build, struct mayfly_error *error)
{
    const struct opened_image *image = build->vm->image;
    if (!image->runner.size) {
        build->vm->session.last_process = MAYFLY_MAIN;
        mayfly_vm_save(build->vm, build->path);
        return true;
    }
    struct vm_spawn spawn = {.user_id = PROTOCOL_USER_ID};
    buffer_append(&spawn.arguments, buffer_data(&image->runner), image->runner.size);
    buffer_append(&spawn.arguments, buffer_data(&image->preloads), image->preloads.size);
    return vm_spawn(build->vm, &spawn, error);
}

static bool fail(const struct build *build, struct mayfly_error *error, const char *cause, const char *detail)
{
    const char *tail = buffer_data(&build->error_tail);
    int size = (int)build->error_tail.size;
    while (size && tail[size - 1] == '\n')
        size--;
    return mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s%s%s%s%.*s", cause, *detail ? ": " : "", detail,
                       size ? "\n" : "", size, tail);
}

/* Starts the recipe's program in the runner's place, and asks for the save once it waits for more input. */
static bool start_program(struct build *build, const struct template_recipe *recipe,
                          struct mayfly_error *error)
{
    struct mayfly_vm *vm = build->vm;
    vm->session.last_process = MAYFLY_MAIN;
    command_send_files(vm, recipe->program, recipe->start);
    if (!command_start(vm, recipe->program, recipe->start, NULL, error))
        return false;
    mayfly_vm_write_input(vm, vm->session.main_process, recipe->start->input);

    vm->session.returns_on_wait = true;
    for (struct mayfly_event event; mayfly_vm_next_event(vm, &event, -1);) {
        take_output(build, &event);
        if (event.type == MAYFLY_EVENT_FILE && event.error_number && event.error_number != EEXIST)
            return fail(build, error, "cannot write its files", strerror(event.error_number));
        if (event.type == MAYFLY_EVENT_SPAWNED && event.error_number)
            command_fail(vm, recipe->program, recipe->start, event.error_number);
        if (event.type == MAYFLY_EVENT_EXITED)
            return fail(build, error, "its program ended without waiting for input", "");
        if (event.type == MAYFLY_EVENT_STOPPED)
            return fail(build, error, mayfly_status_name(event.status), event.detail);
    }
    vm->session.returns_on_wait = false;
    mayfly_vm_save(vm, build->path);
    return true;
}

static bool run_until_saved(struct build *build, struct mayfly_error *error)
{
    struct mayfly_event event;
    char text[256];
    while (mayfly_vm_next_event(build->vm, &event, -1)) {
        take_output(build, &event);
        if (event.type == MAYFLY_EVENT_MESSAGE && mayfly_message_is(&event.message, "ready") &&
            !build->ready) {
            if (event.message.count > 1 && !bytes_equal_string(event.message.fields[1], RUNNER_VERSION))
                return fail(build, error, "its runner needs a newer Mayfly", "");
            build->ready = true;
            mayfly_vm_save(build->vm, build->path);
        }
        if (event.type == MAYFLY_EVENT_SAVED)
            return !event.error || mayfly_fail(error, event.error->kind, "%s", event.error->message);
        if (event.type == MAYFLY_EVENT_SPAWNED && event.error_number) {
            snprintf(text, sizeof text, "cannot start its runner %.100s (%s)" REMEDY,
                     buffer_data(&build->vm->image->runner), strerror(event.error_number));
            return fail(build, error, text, "");
        }
        if (event.type == MAYFLY_EVENT_EXITED) {
            snprintf(text, sizeof text, "its runner ended with %s %d%s", event.signal ? "signal" : "status",
                     event.signal ? event.signal : event.exit_code,
                     event.out_of_memory ? ", out of memory" : REMEDY);
            return fail(build, error, text, "");
        }
        if (event.type == MAYFLY_EVENT_STOPPED)
            return fail(build, error, mayfly_status_name(event.status), event.detail);
    }
    return fail(build, error, "the VM stopped", "");
}

bool template_build(struct opened_image *image, const struct mayfly_pool_options *options,
                    const struct template_recipe *recipe, const char *path, struct mayfly_error *error)
{
    const char *debug = secure_getenv("MAYFLY_DEBUG");
    struct build build = {.path = path, .debug = debug && *debug && strcmp(debug, "0") != 0};
    build.vm = vm_create(image, (struct link_start){.mode = LINK_BOOT, .namespaces = options->namespaces}, -1,
                         error);
    if (!build.vm)
        return false;
    struct mayfly_limits limits = {.timeout_s = BUILD_TIMEOUT_S,
                                   .memory_mib = BUILD_MEMORY_MIB,
                                   .debug = build.debug,
                                   .max_processes =
                                       recipe->program ? recipe->start->limits.max_processes : 0};
    bool ok = vm_begin(build.vm, &limits, MAYFLY_UNTIL_LIMIT, (struct mayfly_bytes){0}, error) &&
              prepare_start(&build, error) &&
              (recipe->program ? start_program(&build, recipe, error) : start_guest(&build, error)) &&
              run_until_saved(&build, error);
    vm_destroy(build.vm);
    buffer_free(&build.error_tail);
    return ok || mayfly_fail(error, error->kind, "cannot build the template of the image \"%s\": %s",
                             options->image, error->message);
}
