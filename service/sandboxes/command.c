/* Starts commands, and follows their output. */
#include "service/sandboxes/command.h"

#include "common/fields.h"
#include "service/runtime/settings.h"
#include "service/sandboxes/files.h"
#include "service/sandboxes/shell.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum {
    START_S = 60,
    DESCRIPTIONS_BYTES_MAX = 32 << 20, /* of all of a sandbox's commands */
};

/* A terminal may be in use for days, so there is no limit on all that it shows. */
static void take_output(struct watch *watch, const struct mayfly_event *event)
{
    uint64_t room =
        watch->has_terminal ? UINT64_MAX : watch->call.sandbox->limits.max_output_bytes - watch->output_bytes;
    size_t size = event->bytes.size < room ? event->bytes.size : room;
    watch->output_bytes += size;
    if (size)
        watch->on_output(watch, event->stream, (struct mayfly_bytes){event->bytes.data, size});
    watch->output_exceeded |= size < event->bytes.size;
    if (watch->output_exceeded || watch->is_behind)
        fiber_wake(watch->call.fiber);
}

static void announce(struct watch *watch, int pid)
{
    watch->pid = pid;
    watch->started = true;
    if (watch->on_started)
        watch->on_started(watch);
}

static void take_exit(struct watch *watch, struct command *command, const struct mayfly_event *exit)
{
    struct command unlisted = {0};
    command = command ?: &unlisted;
    command->output_exceeded |= watch->output_exceeded;
    watch->ended = true;
    watch->status = command_status(command, exit);
    watch->exit_code = exit->exit_code;
    watch->signal = exit->signal;
}

static void on_event(struct call *call, const struct mayfly_event *event)
{
    struct watch *watch = (struct watch *)call;
    if (!watch->process || event->process != watch->process || watch->ended)
        return;
    if (event->type == MAYFLY_EVENT_SPAWNED && !watch->started) {
        watch->start_error_number = event->error_number;
        watch->ended = event->error_number;
        if (!event->error_number)
            announce(watch, event->pid);
        fiber_wake(call->fiber);
    } else if (event->type == MAYFLY_EVENT_OUTPUT && watch->started && event->stream != MAYFLY_LOG) {
        take_output(watch, event);
    } else if (event->type == MAYFLY_EVENT_EXITED) {
        take_exit(watch, command_find(call->sandbox, watch->process), event);
        fiber_wake(call->fiber);
    }
}

static void add_variable(struct string_list *environment, const char *name, const char *value)
{
    struct buffer entry = {0};
    if (value) {
        buffer_printf(&entry, "%s=%s", name, value);
        string_list_add(environment, entry.data);
    }
}

static uint32_t spawn(struct sandbox *sandbox, const struct command_request *request, const struct user *user,
                      const char *directory, struct mayfly_error *error)
{
    SCOPED(string_list_free_all) struct string_list arguments = {0};
    shell_list_arguments(&arguments, &request->arguments, settings_is_small_image(sandbox->image));

    SCOPED(document_free) yyjson_doc *lasting = value_revive(sandbox->environment);
    SCOPED(string_list_free_all) struct string_list environment = {0};
    add_variable(&environment, "HOME", user->home);
    add_variable(&environment, "USER", user->name);
    add_variable(&environment, "LOGNAME", user->name);
    environment_add(&environment, yyjson_doc_get_root(lasting));
    environment_add(&environment, request->environment);
    struct mayfly_command command = {.arguments = arguments.items,
                                     .environment = environment.items,
                                     .directory = directory,
                                     .as_root = user->is_root,
                                     .terminal = request->terminal,
                                     .user = user_ids(user)};
    return mayfly_vm_spawn(sandbox->vm, &command, error);
}

/* Gives the errno that the user would get on entering the folder, or 0. */
static int try_folder(struct sandbox *sandbox, const char *user, const char *path)
{
    SCOPED(files_end) struct files files = {0};
    SCOPED(buffer_free) struct buffer inside = {0};
    struct mayfly_error ignored;
    buffer_printf(&inside, "%s/.", path);
    if (files_begin_as(&files, sandbox, user, &ignored))
        files_do(&files, MAYFLY_FILE_STAT, inside.data, &ignored);
    return files.error_number;
}

/* An account such as nobody's has a home that does not exist. Then, like login(1), this starts at the root.
 */
static void choose_folder(struct buffer *folder, struct sandbox *sandbox,
                          const struct command_request *request, const struct user *user)
{
    const char *asked = request->directory ?: "";
    user_resolve(folder, user, sandbox, asked);
    bool is_home = !asked[0] && (!sandbox->directory[0] || strcmp(sandbox->directory, "~") == 0);
    if (is_home && (user->home || user->is_root) && try_folder(sandbox, request->user, folder->data)) {
        buffer_truncate(folder, 0);
        buffer_append_byte(folder, '/');
    }
}

static bool fail_to_start(const struct watch *watch, const struct command_request *request,
                          const char *folder, struct mayfly_error *error)
{
    int error_number = watch->start_error_number;
    if (!error_number)
        return files_fail_unanswered(error);
    if (try_folder(watch->call.sandbox, request->user, folder) != error_number)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot start %.200s: %s",
                           request->arguments.items[0], strerror(error_number));
    if (error_number == ENOENT)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cwd '%.400s' does not exist", folder);
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot enter cwd '%.400s': %s", folder,
                       strerror(error_number));
}

static bool check_room(const struct sandbox *sandbox, const char *description, struct mayfly_error *error)
{
    unsigned count = 0;
    size_t size = strlen(description);
    const struct command *command;
    TAILQ_FOREACH (command, &sandbox->commands, link) {
        count++;
        size += strlen(command->description);
    }
    if (size > DESCRIPTIONS_BYTES_MAX)
        return mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                           "the commands that a sandbox is running may have at most %d MiB of text in all",
                           DESCRIPTIONS_BYTES_MAX >> 20);
    return count < COMMANDS_MAX || mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                                               "a sandbox may run at most %d commands at once", COMMANDS_MAX);
}

bool command_start(struct watch *watch, struct sandbox *sandbox, const struct command_request *request,
                   const struct caller *caller, struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer directory = {0};
    SCOPED(user_free) struct user user = {0};
    watch->call.on_event = on_event;
    if (!call_begin(&watch->call, sandbox, error) || !user_find(&user, sandbox, request->user, NULL, error))
        return false;
    choose_folder(&directory, sandbox, request, &user);
    if (!call_vm(&watch->call, error) || !check_room(sandbox, request->description, error) ||
        !(watch->process = spawn(sandbox, request, &user, directory.data, error)))
        return false;

    struct command *command = command_add(sandbox, watch->process, request->description);
    command->tag = request->tag ? allocated(strdup(request->tag)) : NULL;
    command->has_terminal = watch->has_terminal = request->terminal;
    command->input_open = request->input_open || request->terminal;
    if (!command->input_open)
        mayfly_vm_close_input(sandbox->vm, watch->process);
    if (request->timeout_s)
        command->kill_at_s = clock_epoch_s() + request->timeout_s;
    sandbox_schedule(sandbox);
    /* For a shell, the last argument is the command line. */
    struct mayfly_bytes code = bytes_of_string(request->arguments.items[request->arguments.count - 1]);
    execution_begin(
        &command->execution, caller,
        (struct execution_subject){EXECUTION_COMMAND, sandbox->image, code, sandbox->id, sandbox->metadata});

    double deadline_s = clock_now_s() + START_S;
    while (!watch->started && !watch->ended && clock_now_s() < deadline_s)
        if (!call_sleep(&watch->call, deadline_s, error))
            return false;
    return watch->started || fail_to_start(watch, request, directory.data, error);
}

bool command_attach(struct watch *watch, struct sandbox *sandbox, struct command_name name,
                    struct mayfly_error *error)
{
    watch->call.on_event = on_event;
    struct command *command = command_reach(&watch->call, sandbox, name, error);
    if (!command)
        return false;
    watch->process = command->process;
    watch->has_terminal = command->has_terminal;
    announce(watch, command->pid);
    return true;
}

void watch_kill(struct watch *watch)
{
    struct mayfly_error ignored;
    struct mayfly_vm *vm = call_vm(&watch->call, &ignored);
    struct command *command = vm ? command_find(watch->call.sandbox, watch->process) : NULL;
    if (command)
        mayfly_vm_signal(vm, watch->process, SIGKILL, true);
    take_exit(watch, command, &(struct mayfly_event){.type = MAYFLY_EVENT_EXITED, .signal = SIGKILL});
}

bool watch_wait(struct watch *watch, double deadline_s, struct mayfly_error *error)
{
    while (!watch->ended && !watch->output_exceeded && !watch->is_behind && clock_now_s() < deadline_s)
        if (!call_sleep(&watch->call, deadline_s, error) && !watch->ended)
            return false;
    if (watch->output_exceeded && !watch->ended)
        watch_kill(watch);
    return true;
}

void watch_hold(struct watch *watch, bool holds)
{
    watch->is_behind = false;
    if (holds == watch->holds)
        return;
    watch->holds = holds;
    struct mayfly_vm *vm = call_vm(&watch->call, &(struct mayfly_error){0});
    struct command *command = vm ? command_find(watch->call.sandbox, watch->process) : NULL;
    if (!command)
        return;
    command->hold_count += holds ? 1 : -1;
    mayfly_vm_hold_display(vm, watch->process, command->hold_count);
}

void watch_end(struct watch *watch)
{
    watch_hold(watch, false);
    call_end(&watch->call);
}
