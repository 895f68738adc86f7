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

static bool build_environment(struct buffer *list, const struct origin *origin,
                              const struct mayfly_command *command, struct mayfly_error *error)
{
    buffer_append(list, buffer_data(&origin->environment), origin->environment.size);
    if (command->as_root) {
        list_set_variable(list, "HOME=/root");
        list_set_variable(list, "USER=root");
    }
    for (const char *const *entry = command->environment; entry && *entry; entry++) {
        if (!list_set_variable(list, *entry))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%.100s\" is not of the form NAME=VALUE",
                               *entry);
        if (list->size > PROTOCOL_PAYLOAD_MAX)
            break; /* the caller refuses it */
    }
    return true;
}

static bool build_spawn(struct buffer *head, struct buffer *environment, const struct mayfly_vm *vm,
                        const struct mayfly_command *command, struct mayfly_error *error)
{
    static const char *const plain_runner[] = {VM_RUNNER, "--plain", NULL};
    const char *const *arguments = command->arguments ? command->arguments : plain_runner;
    if (!arguments[0] || *arguments[0] != '/')
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a command must start with an absolute path");
    if (!build_environment(environment, vm->origin, command, error))
        return false;

    struct protocol_spawn spawn = {.user_id = command->as_root ? 0 : PROTOCOL_USER_ID,
                                   .environment_count = list_count(buffer_bytes(environment))};
    while (arguments[spawn.argument_count])
        spawn.argument_count++;
    buffer_append(head, &spawn, sizeof spawn);
    list_add(head, command->directory ? command->directory : "/home/user");
    list_add(head, arguments[0]);
    list_add_all(head, arguments);
    if (head->failed || environment->failed)
        return error_out_of_memory(error);
    return head->size + environment->size <= PROTOCOL_PAYLOAD_MAX ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "a command and its environment can be at most %d bytes",
                       PROTOCOL_PAYLOAD_MAX);
}

uint32_t mayfly_vm_spawn(struct mayfly_vm *vm, const struct mayfly_command *command,
                         struct mayfly_error *error)
{
    if (vm->process_count >= VM_PROCESSES_MAX || vm->session.last_process >= PROCESS_NUMBER_MAX) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "a VM can run at most %d commands at once",
                    VM_PROCESSES_MAX);
        return 0;
    }
    struct buffer head = {0}, environment = {0};
    struct protocol_frame frame = {.type = PROTOCOL_SPAWN};
    if (build_spawn(&head, &environment, vm, command, error)) {
        frame.id = ++vm->session.last_process;
        vm_submit(vm, frame, buffer_bytes(&head), buffer_bytes(&environment));
    }
    buffer_free(&head);
    buffer_free(&environment);
    return frame.id;
}
