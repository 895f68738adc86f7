/* The tool is a child process, whose stdout is a pipe that the event loop watches. */
#include "service/jobs/image_tool.h"

#include "common/error.h"
#include "common/files.h"
#include "common/report.h"
#include "common/string_list.h"
#include "service/runtime/fiber.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_S 0.01

enum {
    READ_BYTES = 64 * 1024,
    STOP_S = 5, /* to remove its scratch files, after which it is killed */
};

static void wake(evutil_socket_t fd, short what, void *fiber)
{
    (void)fd, (void)what;
    fiber_wake(fiber);
}

/* Returns an error number. The child has a process group of its own, so that only the server stops it. */
static int spawn(pid_t *pid, const char *const *words, int input_fd, int output_fd)
{
    char program[PATH_MAX];
    path_format(program, "%s/bin/mayfly", mayfly_prefix());
    SCOPED(string_list_free) struct string_list arguments = {0};
    string_list_add(&arguments, program);
    string_list_add(&arguments, "image");
    while (*words)
        string_list_add(&arguments, *words++);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    failure = failure ?: posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    failure = failure ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    failure = failure ?: posix_spawn(pid, program, &actions, &attributes, (char **)arguments.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool image_tool_start(struct image_tool *tool, const char *const *words, struct mayfly_bytes input,
                      struct mayfly_error *error)
{
    int ends[2] = {-1, -1}, input_fd = memfd_create("input", MFD_CLOEXEC);
    bool started = input_fd >= 0 && files_write_at(input_fd, input.data, input.size, 0) &&
                   pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 &&
                   !(errno = spawn(&tool->pid, words, input_fd, ends[1]));
    if (started)
        tool->readable = allocated(event_new(fiber_loop(), ends[0], EV_READ, wake, fiber_self()));
    else
        error_from_errno(error, "cannot start `mayfly image`");
    const int unneeded[] = {input_fd, ends[1], started ? -1 : ends[0]};
    for (size_t i = 0; i < sizeof unneeded / sizeof *unneeded; i++)
        if (unneeded[i] >= 0)
            close(unneeded[i]);
    return started || mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s", error->message);
}

static void close_pipe(struct image_tool *tool)
{
    int fd = event_get_fd(tool->readable);
    event_free(tool->readable);
    close(fd);
    tool->readable = NULL;
}

bool image_tool_read(struct image_tool *tool)
{
    fiber_give_way();
    while (tool->readable && !fiber_cancelled()) {
        ssize_t size =
            read(event_get_fd(tool->readable), buffer_reserve(&tool->output, READ_BYTES), READ_BYTES);
        if (size > 0) {
            buffer_commit(&tool->output, size);
            return true;
        }
        if (size == 0 || errno != EAGAIN) {
            close_pipe(tool);
        } else {
            event_add(tool->readable, NULL);
            fiber_sleep(FIBER_NEVER);
        }
    }
    return false;
}

bool image_tool_take_line(struct image_tool *tool, struct mayfly_bytes *line)
{
    const char *start = buffer_data(&tool->output), *end = memchr(start, '\n', tool->output.size);
    if (!end)
        return false;
    *line = (struct mayfly_bytes){start, end - start};
    buffer_consume(&tool->output, line->size + 1);
    return true;
}

bool image_tool_end(struct image_tool *tool)
{
    int status = -1;
    double kill_s = FIBER_NEVER;
    if (tool->readable) {
        kill(tool->pid, SIGTERM);
        close_pipe(tool);
        kill_s = clock_now_s() + STOP_S;
    }
    while (tool->pid && waitpid(tool->pid, &status, WNOHANG) == 0) {
        if (clock_now_s() > kill_s)
            kill(tool->pid, SIGKILL);
        fiber_sleep(clock_now_s() + POLL_S);
    }
    buffer_free(&tool->output);
    *tool = (struct image_tool){0};
    return status == 0;
}
