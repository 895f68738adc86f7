/* Acts on a command that is running: feeds it, resizes its terminal, and signals it. */
#include "service/sandboxes/command.h"

#include <string.h>

#define INPUT_POLL_S 0.01

enum {
    INPUT_BACKLOG_BYTES = 16 << 20,
    INPUT_WAIT_S = 60,
};

static bool is_named(const struct command *command, struct command_name name)
{
    return command->pid &&
           (name.tag ? command->tag && strcmp(command->tag, name.tag) == 0 : command->pid == name.pid);
}

struct command *command_reach(struct call *call, struct sandbox *sandbox, struct command_name name,
                              struct mayfly_error *error)
{
    if ((!call->sandbox && !call_begin(call, sandbox, error)) || !call_vm(call, error))
        return NULL;
    struct command *command;
    TAILQ_FOREACH (command, &sandbox->commands, link)
        if (is_named(command, name))
            return command;
    if (name.tag)
        mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "no command with the tag '%.200s' is running", name.tag);
    else
        mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "no command with pid %d is running", name.pid);
    return NULL;
}

bool command_find_pid(struct sandbox *sandbox, struct command_name name, int *pid, struct mayfly_error *error)
{
    SCOPED(call_end) struct call call = {0};
    const struct command *command = command_reach(&call, sandbox, name, error);
    if (command)
        *pid = command->pid;
    return command;
}

struct input {
    struct mayfly_vm *vm;
    uint32_t process;
    struct mayfly_bytes bytes;
};

static void submit_input(void *argument)
{
    const struct input *input = argument;
    mayfly_vm_write_input(input->vm, input->process, input->bytes);
}

static const char *input_refusal(const struct command *command, enum command_input kind)
{
    if (kind == INPUT_KEYS)
        return command->has_terminal ? NULL : "the command has no terminal: send its input to stdin";
    if (command->has_terminal)
        return kind == INPUT_END ? "a terminal's input cannot be closed: type Ctrl-D (0x04) instead"
                                 : "the command has a terminal: send its input to the pty, not to stdin";
    return command->input_open || kind == INPUT_END ? NULL
                                                    : "the command's stdin is closed, or was not asked for";
}

bool command_write_input(struct sandbox *sandbox, struct command_name name, enum command_input kind,
                         struct mayfly_bytes bytes, struct mayfly_error *error)
{
    SCOPED(call_end) struct call call = {0};
    struct command *command;
    double deadline_s = clock_now_s() + INPUT_WAIT_S;
    while ((command = command_reach(&call, sandbox, name, error)) && bytes.size &&
           mayfly_vm_queued_bytes(sandbox->vm) > INPUT_BACKLOG_BYTES) {
        if (clock_now_s() >= deadline_s)
            return mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                               "the sandbox has over %d MiB of input that it has not read",
                               INPUT_BACKLOG_BYTES >> 20);
        if (!call_sleep(&call, clock_now_s() + INPUT_POLL_S, error))
            return false;
    }
    if (!command)
        return false;
    const char *refusal = input_refusal(command, kind);
    if (refusal)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s", refusal);
    if (kind == INPUT_END) {
        mayfly_vm_close_input(sandbox->vm, command->process);
        command->input_open = false;
    } else if (bytes.size) {
        call_submit(&call, bytes.size, submit_input, &(struct input){sandbox->vm, command->process, bytes});
    }
    return true;
}

bool command_resize(struct sandbox *sandbox, struct command_name name, struct mayfly_window window,
                    struct mayfly_error *error)
{
    SCOPED(call_end) struct call call = {0};
    const struct command *command = command_reach(&call, sandbox, name, error);
    if (!command)
        return false;
    if (!command->has_terminal)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the command has no terminal to resize");
    mayfly_vm_resize(sandbox->vm, command->process, window);
    return true;
}

bool command_signal(struct sandbox *sandbox, struct command_name name, int signal, struct mayfly_error *error)
{
    SCOPED(call_end) struct call call = {0};
    const struct command *command = command_reach(&call, sandbox, name, error);
    if (command)
        mayfly_vm_signal(sandbox->vm, command->process, signal, true);
    return command;
}
