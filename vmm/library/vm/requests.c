/* Requests about processes: starting one, feeding its stdin, sending it a signal. */
#include "common/error.h"
#include "vm.h"
#include "vmm/library/list.h"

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
    buffer_append(list, buffer_data(&image->environment), image->environment.size);
    /* The caller refuses a list that has outgrown a frame, so there is no need to finish one. */
    for (const char *entry = NULL;
         list->size <= PROTOCOL_PAYLOAD_MAX && (entry = list_next(variables, entry));)
        if (!list_set_variable(list, entry))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%.100s\" is not of the form NAME=VALUE",
                               entry);
    return true;
}

static bool build_spawn(struct buffer *head, struct buffer *environment, const struct mayfly_vm *vm,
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
        buffer_append(head, spawn->execute, sizeof *spawn->execute);
    buffer_append(head, &counts, sizeof counts);
    list_add(head, spawn->directory ? spawn->directory : "/home/user");
    list_add(head, buffer_data(&spawn->arguments));
    buffer_append(head, buffer_data(&spawn->arguments), spawn->arguments.size);
    if (head->failed || environment->failed || spawn->arguments.failed || spawn->variables.failed)
        return error_out_of_memory(error);
    return head->size + environment->size <= PROTOCOL_PAYLOAD_MAX ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "a command and its environment can be at most %d bytes",
                       PROTOCOL_PAYLOAD_MAX);
}

uint32_t vm_spawn(struct mayfly_vm *vm, struct vm_spawn *spawn, struct mayfly_error *error)
{
    struct buffer head = {0}, environment = {0};
    struct protocol_frame frame = {.type = spawn->execute ? PROTOCOL_EXECUTE : PROTOCOL_SPAWN};
    if (build_spawn(&head, &environment, vm, spawn, error)) {
        frame.id = ++vm->session.last_process;
        if (spawn->execute)
            vm->session.main_process = frame.id;
        vm_submit(vm, frame, buffer_bytes(&head), buffer_bytes(&environment));
    }
    buffer_free(&head);
    buffer_free(&environment);
    buffer_free(&spawn->arguments);
    buffer_free(&spawn->variables);
    return frame.id;
}

bool mayfly_vm_check_runner(const struct mayfly_vm *vm, struct mayfly_error *error)
{
    return image_check_runner(vm->image, error);
}

uint32_t mayfly_vm_spawn(struct mayfly_vm *vm, const struct mayfly_command *command,
                         struct mayfly_error *error)
{
    const char *const *arguments = command->arguments;
    if (arguments && (!arguments[0] || *arguments[0] != '/'))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a command must start with an absolute path");
    if (!arguments && !mayfly_vm_check_runner(vm, error))
        return 0;

    struct vm_spawn spawn = {.directory = command->directory,
                             .user_id = command->as_root ? 0 : PROTOCOL_USER_ID};
    if (arguments) {
        list_add_all(&spawn.arguments, arguments);
    } else {
        buffer_append(&spawn.arguments, buffer_data(&vm->image->runner), vm->image->runner.size);
        list_add(&spawn.arguments, "--plain");
    }
    if (command->as_root) {
        list_add(&spawn.variables, "HOME=/root");
        list_add(&spawn.variables, "USER=root");
    }
    list_add_all(&spawn.variables, command->environment);
    return vm_spawn(vm, &spawn, error);
}
