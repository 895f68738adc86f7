/* The processes that the host starts: their standard streams, message channels and exit reports. */
#include "arch/cpu.h"
#include "fs/file.h"
#include "host/account.h"
#include "host/agent.h"
#include "host/channel.h"
#include "host/console.h"
#include "host/input_file.h"
#include "host/late_input.h"
#include "host/search.h"
#include "host/vsock.h"
#include "task/process.h"
#include "task/scheduler.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

/* Lives as long as the process, a descendant or one of its streams does. */
struct host_process {
    struct list link;
    uint32_t id;
    int group_id;
    unsigned references;
    struct process *process; /* NULL once it has exited */
    struct channel *channels[PROTOCOL_STREAMS];
    char *payload; /* the SPAWN's or EXECUTE's, until the program starts */
    bool wants_console, wants_input_file, wants_late_input;
    struct protocol_window window;
    struct console *console; /* from when it has opened its terminal until it exits */
};

/* The payload of a SPAWN or an EXECUTE, as its parts arrive. `bytes` is NULL if there was no memory for it.
 */
static struct {
    char *bytes;
    size_t size;
} gathered;

static struct list host_processes;
static uint32_t command_id; /* the process that EXECUTE started, or 0 */

static void host_process_release(struct host_process *host)
{
    if (--host->references)
        return;
    for (int stream = 0; stream < PROTOCOL_STREAMS; stream++)
        if (host->channels[stream])
            channel_destroy(host->channels[stream]);
    list_remove(&host->link);
    heap_free(host->payload);
    heap_free(host);
}

static struct host_process *host_process_find(uint32_t id)
{
    list_for_each (host, &host_processes, struct host_process, link)
        if (host->id == id)
            return host;
    return NULL;
}

struct process *agent_find_process(uint32_t id)
{
    const struct host_process *host = host_process_find(id);
    return host ? host->process : NULL;
}

static long stream_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    return channel_read(file->object, buffer, size, file->flags & O_NONBLOCK);
}

static long stream_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    return channel_write(file->object, buffer, size, false);
}

static long stream_control(struct file *file, unsigned request, void *argument)
{
    const struct channel *channel = file->object;
    return request == FIONREAD ? user_copy(argument, &(int){channel->input.size}, sizeof(int)) : -ENOTTY;
}

static unsigned stream_poll(struct file *file)
{
    const struct channel *channel = file->object;
    if (channel->id % PROTOCOL_STREAMS != PROTOCOL_STDIN)
        return POLLOUT | POLLWRNORM;
    return (channel->input.size ? POLLIN | POLLRDNORM : 0) | (channel->input_ended ? POLLHUP : 0);
}

static void stream_close(struct file *file)
{
    const struct channel *channel = file->object;
    host_process_release(host_process_find(channel->id / PROTOCOL_STREAMS));
}

static const struct file_operations stream_operations = {
    .name = "pipe",
    .type = S_IFIFO,
    .read = stream_read,
    .write = stream_write,
    .control = stream_control,
    .poll = stream_poll,
    .close = stream_close,
};

static int open_streams(struct host_process *host)
{
    if (host->wants_console)
        return console_open(host->channels[PROTOCOL_STDIN], host->channels[PROTOCOL_STDOUT], host->window,
                            &host->console);
    int error = host->wants_late_input   ? late_input_open()
                : host->wants_input_file ? input_file_open(host->channels[PROTOCOL_STDIN])
                                         : 0;
    if (error)
        return error;
    for (int stream = host->wants_input_file ? PROTOCOL_STDOUT : PROTOCOL_STDIN; stream <= PROTOCOL_STDERR;
         stream++) {
        struct channel *channel = host->channels[stream];
        struct file *file = file_create(&stream_operations, channel, stream ? O_WRONLY : O_RDONLY);
        if (!file)
            return -ENOMEM;
        file->changed = channel->changed;
        host->references++;
        if (descriptor_install(file, false) != stream)
            return -ENOMEM;
    }
    return 0;
}

static char *take_string(char **cursor)
{
    char *string = *cursor;
    *cursor += strlen(string) + 1;
    return string;
}

static struct protocol_spawn *request_in(char *payload, bool is_command)
{
    return (struct protocol_spawn *)(payload + (is_command ? sizeof(struct protocol_execute) : 0));
}

static int start_requested_program(char *payload, bool is_command, uint16_t *flags)
{
    struct protocol_spawn *request = request_in(payload, is_command);
    char *cursor = (char *)(request + 1), *directory = take_string(&cursor), *path = take_string(&cursor);
    size_t count = request->argument_count + 1 + request->environment_count;
    char **lists = heap_allocate((count + 1) * sizeof *lists);
    if (!lists)
        return -ENOMEM;
    for (size_t index = 0; index < count; index++)
        lists[index] = index == request->argument_count ? NULL : take_string(&cursor);

    /* As in Docker, a command may start in a folder that its user could not enter. */
    struct identity *own = current->identity;
    current->identity = is_command ? &identity_of_root : own;
    int error = sys_chdir(directory);
    current->identity = own;
    if (!error)
        error =
            (is_command ? search_and_execute : sys_execve)(path, lists, lists + request->argument_count + 1);
    else if (is_command)
        *flags = PROTOCOL_BAD_DIRECTORY;
    heap_free(lists);
    return error;
}

static void close_console(struct host_process *host)
{
    struct console *console = host->console;
    host->console = NULL;
    if (console)
        console_close(console);
}

/* The new process's first steps, before it has a program. */
static void spawn_entry(void)
{
    struct host_process *host = current->process->host;
    uint16_t flags = 0;
    int32_t result = open_streams(host);
    if (!result)
        result = start_requested_program(host->payload, host->id == command_id, &flags);
    heap_free(host->payload);
    host->payload = NULL;

    result = result ? result : current->process->id;
    agent_send(PROTOCOL_SPAWNED, flags, host->id, &result, sizeof result);
    if (result < 0) {
        host->process = NULL;
        close_console(host);
        process_exit(W_EXITCODE(127, 0));
    }
    task_leave_kernel(context_frame(&current->context), NO_SYSCALL);
}

/* Takes over the gathered payload. */
static int furnish(struct process *process, const struct protocol_frame *frame)
{
    struct host_process *host = process->host = heap_allocate(sizeof *host);
    if (!host)
        return -ENOMEM;
    *host = (struct host_process){.id = frame->id,
                                  .group_id = process->id,
                                  .references = 1,
                                  .process = process,
                                  .payload = gathered.bytes,
                                  .wants_console = frame->flags & PROTOCOL_SPAWN_TERMINAL,
                                  .wants_input_file =
                                      frame->flags & (PROTOCOL_SPAWN_INPUT_FILE | PROTOCOL_SPAWN_LATE_INPUT),
                                  .wants_late_input = frame->flags & PROTOCOL_SPAWN_LATE_INPUT};
    gathered.bytes = NULL;
    list_append(&host_processes, &host->link);
    for (int stream = 0; stream < PROTOCOL_STREAMS; stream++)
        if (!(host->channels[stream] = channel_create(PROTOCOL_CHANNEL(host->id, stream))))
            return -ENOMEM;

    bool is_command = frame->type == PROTOCOL_EXECUTE;
    uint32_t user_id = request_in(host->payload, is_command)->user_id;
    if (account_give(process, user_id, is_command ? (void *)host->payload : NULL) ||
        !(process->files = files_create()))
        return -ENOMEM;

    struct task *task;
    int error = task_create(process, spawn_entry, &task);
    if (!error)
        scheduler_wake(task);
    return error;
}

void agent_serve_part(uint32_t whole_size, const void *payload, size_t size)
{
    if (!gathered.size)
        gathered.bytes = heap_allocate(whole_size + 1);
    if (gathered.bytes)
        memcpy(gathered.bytes + gathered.size, payload, size);
    gathered.size += size;
}

void agent_serve_spawn(const struct protocol_frame *frame, const void *payload)
{
    agent_serve_part(frame->size, payload, frame->size);
    if (frame->type == PROTOCOL_EXECUTE)
        command_id = frame->id;

    struct process *process;
    int32_t error = gathered.bytes ? process_create(NULL, &process) : -ENOMEM;
    if (!error && (error = furnish(process, frame)))
        process_destroy(process);
    heap_free(gathered.bytes);
    gathered.bytes = NULL;
    gathered.size = 0;
    if (error)
        agent_send(PROTOCOL_SPAWNED, 0, frame->id, &error, sizeof error);
}

void agent_serve_resize(uint32_t id, const struct protocol_window *window)
{
    struct host_process *host = host_process_find(id);
    if (!host)
        return;
    host->window = *window;
    if (host->console)
        console_resize(host->console, *window);
}

void agent_serve_hold(uint32_t id, bool held)
{
    const struct host_process *host = host_process_find(id);
    if (host && host->console)
        console_hold(host->console, held);
}

void agent_serve_signal(uint32_t id, int signal, bool whole_group)
{
    const struct host_process *host = host_process_find(id);
    if (!host || signal < 1 || signal > SIGNAL_COUNT)
        return;
    if (whole_group)
        signal_group(host->group_id, signal);
    else if (host->process)
        signal_process(host->process, signal);
}

long agent_message_call(long operation, void *buffer, size_t size)
{
    const struct host_process *host = current->process->host;
    if (host->process != current->process)
        return -EBADF;
    struct channel *channel = host->channels[PROTOCOL_MESSAGES];
    if (operation == PROTOCOL_MESSAGE_READ) {
        process_forget_shortage(current->process); /* the last cell's is not the next one's */
        return channel_read(channel, buffer, size, false);
    }
    return operation == PROTOCOL_MESSAGE_WRITE ? channel_write(channel, buffer, size, false) : -EINVAL;
}

void agent_input_lost(uint32_t channel_id)
{
    list_for_each (process, &process_list, struct process, link)
        if (process->host &&
            (channel_id & PROTOCOL_CONNECTION || process->host->id == channel_id / PROTOCOL_STREAMS))
            process_kill_for_memory(process);
}

bool agent_spares(const struct process *process)
{
    return command_id && process->host && process->host->id != command_id;
}

bool agent_awaits_host(void)
{
    bool any_alive = false;
    list_for_each (host, &host_processes, struct host_process, link) {
        if (!host->process || agent_spares(host->process))
            continue;
        if (channel_is_awaited(host->channels[PROTOCOL_STDIN]) ||
            channel_is_awaited(host->channels[PROTOCOL_MESSAGES]))
            return true;
        any_alive = true;
    }
    return !any_alive || vsock_awaits_room();
}

void agent_process_forked(struct process *child)
{
    child->host = child->parent->host;
    child->host->references++;
}

void agent_process_exiting(struct process *process)
{
    struct host_process *host = process->host;
    if (host->process != process)
        return;
    host->process = NULL;
    close_console(host);

    struct protocol_exit report = {
        .code = WEXITSTATUS(process->exit_status),
        .signal = WTERMSIG(process->exit_status),
        .out_of_memory = process->shortage.was_fatal,
    };
    agent_send(PROTOCOL_EXITED, 0, host->id, &report, sizeof report);
    if (host->id != (command_id ? command_id : PROTOCOL_MAIN_PROCESS))
        return;
    if (agent_flags & PROTOCOL_FINISH_ON_EXIT)
        machine_call(MACHINE_CALL_FINISH, 0);
    if (agent_flags & PROTOCOL_KILL_ON_EXIT)
        list_for_each (other, &process_list, struct process, link)
            if (other != process && other->host == host)
                signal_process(other, SIGKILL);
}

void agent_process_gone(struct process *process)
{
    if (process->host)
        host_process_release(process->host);
    process->host = NULL;
}
