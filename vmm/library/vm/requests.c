/* Requests about processes: starting one, feeding its stdin, sending it a signal. */
#include "common/error.h"
#include "vm.h"
#include "vmm/library/list.h"

#include <sys/ioctl.h>

#define PROCESS_NUMBER_MAX (PROTOCOL_CONNECTION / PROTOCOL_STREAMS - 1)

static const struct mayfly_bytes nothing;

void mayfly_vm_write_input(struct mayfly_vm *vm, uint32_t process, struct mayfly_bytes bytes)
{
    struct protocol_frame frame = {.type = PROTOCOL_DATA, .id = PROTOCOL_CHANNEL(process, PROTOCOL_STDIN)};
    vm_submit(vm, frame, bytes, nothing);
}

void mayfly_vm_close_input(struct mayfly_vm *vm, uint32_t process)
{
    struct protocol_frame frame = {.type = PROTOCOL_END, .id = PROTOCOL_CHANNEL(process, PROTOCOL_STDIN)};
    vm_submit(vm, frame, nothing, nothing);
}

void mayfly_vm_signal(struct mayfly_vm *vm, uint32_t process, int signal, bool whole_group)
{
    struct protocol_frame frame = {
        .type = PROTOCOL_SIGNAL, .flags = whole_group ? PROTOCOL_SIGNAL_GROUP : 0, .id = process};
    uint32_t number = signal;
    vm_submit(vm, frame, (struct mayfly_bytes){&number, sizeof number}, nothing);
}

static bool build_environment(struct buffer *list, const struct opened_image *image,
                              struct mayfly_bytes variables, struct mayfly_error *error)
{
    for (const char *entry = NULL; (entry = list_next(variables, entry));)
        if (!list_is_variable(entry))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%.100s\" is not of the form NAME=VALUE",
                               entry);
    buffer_append(list, buffer_data(&image->environment), image->environment.size);
    list_set_variables(list, variables);
    return true;
}

static bool build_spawn(struct buffer *payload, struct buffer *environment, const struct mayfly_vm *vm,
                        const struct vm_spawn *spawn, struct mayfly_error *error)
{
    if (vm->process_count >= VM_PROCESSES_MAX || vm->session.last_process >= PROCESS_NUMBER_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a VM can run at most %d commands at once",
                           VM_PROCESSES_MAX);
    if (!build_environment(environment, vm->image, buffer_bytes(&spawn->variables), error))
        return false;

    struct protocol_spawn counts = {.user_id = spawn->user_id,
                                    .argument_count = list_count(buffer_bytes(&spawn->arguments)),
                                    .environment_count = list_count(buffer_bytes(environment))};
    if (spawn->execute)
        buffer_append(payload, spawn->execute, sizeof *spawn->execute);
    buffer_append(payload, &counts, sizeof counts);
    list_add(payload, spawn->directory ? spawn->directory : "/home/user");
    list_add(payload, buffer_data(&spawn->arguments));
    buffer_append(payload, buffer_data(&spawn->arguments), spawn->arguments.size);
    if (payload->failed || environment->failed || spawn->arguments.failed || spawn->variables.failed)
        return error_out_of_memory(error);
    size_t size_max = vm->image->protocol_version < 3 ? PROTOCOL_PAYLOAD_MAX : PROTOCOL_COMMAND_MAX;
    if (payload->size + environment->size > size_max)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a command and its environment can be at most %zu bytes", size_max);
    return buffer_append(payload, buffer_data(environment), environment->size) || error_out_of_memory(error);
}

static void submit_in_parts(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes payload)
{
    struct protocol_frame earlier = {.type = PROTOCOL_PART, .id = payload.size};
    for (struct mayfly_bytes part; payload.size > PROTOCOL_PAYLOAD_MAX;) {
        bytes_split(&payload, &part, PROTOCOL_PAYLOAD_MAX);
        vm_submit(vm, earlier, part, nothing);
    }
    vm_submit(vm, frame, payload, nothing);
}

uint32_t vm_spawn(struct mayfly_vm *vm, struct vm_spawn *spawn, struct mayfly_error *error)
{
    struct buffer payload = {0}, environment = {0};
    uint16_t file_flag = vm->session.late_input ? PROTOCOL_SPAWN_LATE_INPUT : PROTOCOL_SPAWN_INPUT_FILE;
    struct protocol_frame frame = {.type = spawn->execute ? PROTOCOL_EXECUTE : PROTOCOL_SPAWN,
                                   .flags = (spawn->terminal ? PROTOCOL_SPAWN_TERMINAL : 0) |
                                            (spawn->input_as_file ? file_flag : 0)};
    if (build_spawn(&payload, &environment, vm, spawn, error)) {
        frame.id = ++vm->session.last_process;
        if (spawn->execute)
            vm->session.main_process = frame.id;
        submit_in_parts(vm, frame, buffer_bytes(&payload));
    }
    buffer_free(&payload);
    buffer_free(&environment);
    buffer_free(&spawn->arguments);
    buffer_free(&spawn->variables);
    return frame.id;
}

void vm_give_late_input(struct mayfly_vm *vm, struct mayfly_bytes input)
{
    struct protocol_frame frame = {
        .type = PROTOCOL_INPUT, .flags = PROTOCOL_MORE, .id = vm->session.main_process};
    for (struct mayfly_bytes part; input.size > PROTOCOL_PAYLOAD_MAX;) {
        bytes_split(&input, &part, PROTOCOL_PAYLOAD_MAX);
        vm_submit(vm, frame, part, nothing);
    }
    frame.flags = 0;
    vm_submit(vm, frame, input, nothing);
}

void mayfly_vm_resize(struct mayfly_vm *vm, uint32_t process, struct mayfly_window window)
{
    struct protocol_window size = {window.rows, window.columns};
    vm_submit(vm, (struct protocol_frame){.type = PROTOCOL_RESIZE, .id = process},
              (struct mayfly_bytes){&size, sizeof size}, nothing);
}

void mayfly_vm_hold_display(struct mayfly_vm *vm, uint32_t process, bool held)
{
    vm_submit(vm, (struct protocol_frame){.type = PROTOCOL_HOLD, .flags = held, .id = process}, nothing,
              nothing);
}

void vm_copy_window(struct mayfly_vm *vm, int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) == 0)
        mayfly_vm_resize(vm, vm->session.main_process, (struct mayfly_window){size.ws_row, size.ws_col});
}

bool mayfly_vm_check_runner(const struct mayfly_vm *vm, struct mayfly_error *error)
{
    return image_check_runner(vm->image, error);
}

bool mayfly_vm_check_kernel(const struct mayfly_vm *vm, const char *feature, struct mayfly_error *error)
{
    return vm->image->protocol_version >= 3 ||
           mayfly_fail(
               error, MAYFLY_ERROR_INVALID,
               "this sandbox has the kernel of an earlier release, which has no %s: create a new sandbox",
               feature);
}

bool vm_name_user(struct mayfly_vm *vm, const struct mayfly_user *user, bool anywhere)
{
    if (!user->group_count || user->group_count > MAYFLY_GROUPS_MAX)
        return false;
    struct protocol_frame frame = {
        .type = PROTOCOL_USER, .flags = anywhere ? PROTOCOL_USER_ANYWHERE : 0, .id = user->id};
    vm_submit(vm, frame, (struct mayfly_bytes){user->groups, user->group_count * sizeof *user->groups},
              nothing);
    return true;
}

const char *mayfly_vm_home(const struct mayfly_vm *vm)
{
    const char *home = list_value_of(buffer_bytes(&vm->image->environment), "HOME=");
    return home && *home == '/' ? home : "/";
}

uint32_t mayfly_vm_spawn(struct mayfly_vm *vm, const struct mayfly_command *command,
                         struct mayfly_error *error)
{
    const char *const *arguments = command->arguments;
    if (arguments && (!arguments[0] || *arguments[0] != '/'))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a command must start with an absolute path");
    if (!arguments && !mayfly_vm_check_runner(vm, error))
        return 0;
    if ((command->terminal && !mayfly_vm_check_kernel(vm, "terminals", error)) ||
        (command->user && !mayfly_vm_check_kernel(vm, "other users", error)))
        return 0;
    if (command->user && !vm_name_user(vm, command->user, false))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a user must be in 1 to %d groups",
                           MAYFLY_GROUPS_MAX);

    struct vm_spawn spawn = {.directory = command->directory,
                             .terminal = command->terminal,
                             .user_id = command->user      ? PROTOCOL_USER_NAMED
                                        : command->as_root ? 0
                                                           : PROTOCOL_USER_ID};
    if (arguments) {
        list_add_all(&spawn.arguments, arguments);
    } else {
        buffer_append(&spawn.arguments, buffer_data(&vm->image->runner), vm->image->runner.size);
        list_add(&spawn.arguments, "--plain");
    }
    if (command->as_root && !command->user) {
        list_add(&spawn.variables, "HOME=/root");
        list_add(&spawn.variables, "USER=root");
    }
    list_add_all(&spawn.variables, command->environment);
    uint32_t process = vm_spawn(vm, &spawn, error);
    if (process && command->terminal)
        mayfly_vm_resize(vm, process, *command->terminal);
    return process;
}
