/*
 * The server keeps both ends of the socket that carries connections. While no process runs it watches the
 * proxy's end, so one that exits, or is killed, is followed by another as soon as there is work.
 */
#include "service/secrets/proxy.h"

#include "common/error.h"
#include "common/fields.h"
#include "common/files.h"
#include "common/proxy_messages.h"
#include "common/thread.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/secrets/header_rules.h"

#include <errno.h>
#include <event2/event.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAPER_STACK_BYTES (256 * 1024)

struct proxy {
    const struct owner *owner;
    yyjson_doc *rules;
    char *authority;
    int connections[2];    /* the server's end, and the process's */
    struct event *awaited; /* a connection waits, and no process runs */

    /* While the process runs. */
    pid_t pid;
    struct event *asked;
    bool is_jailed;
};

/* The rest of the server's environment, which may hold its key, is kept from the process. */
static void list_environment(struct string_list *list)
{
    static const char *const passed[] = {
        "SSL_CERT_FILE=", "SSL_CERT_DIR=", "OPENSSL_CONF=", "LD_LIBRARY_PATH="};
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
            if (strncmp(*entry, passed[i], strlen(passed[i])) == 0)
                string_list_add(list, *entry);
}

/* The child gets `fds` as `first_fd` and the next. Returns an error number. */
static int spawn(pid_t *pid, const char *command, const char *flag, const int fds[2], int first_fd)
{
    char program[PATH_MAX];
    path_format(program, "%s/" PROXY_PROGRAM, mayfly_prefix());
    SCOPED(string_list_free) struct string_list environment = {0};
    list_environment(&environment);
    const char *arguments[] = {"mayfly-proxy", command, flag, NULL}, *nothing[] = {NULL};

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* The event loop's descriptors came first, so neither of these is overwritten before it is copied. */
    int failure = posix_spawn_file_actions_adddup2(&actions, fds[0], first_fd);
    failure = failure ?: posix_spawn_file_actions_adddup2(&actions, fds[1], first_fd + 1);
    failure = failure ?: posix_spawn_file_actions_addclosefrom_np(&actions, first_fd + 2);
    failure = failure
                  ?: posix_spawn(pid, program, &actions, &attributes, (char **)arguments,
                                 (char **)(environment.items ?: nothing));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

struct child {
    pid_t pid;
    int status;
};

static void wait_on_thread(void *argument)
{
    struct child *child = argument;
    TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, 0));
}

bool proxy_print(struct buffer *text, const char *command, struct mayfly_error *error)
{
    struct child child = {.status = -1};
    int fd = memfd_create("printed", MFD_CLOEXEC);
    int failure = fd < 0 ? errno : spawn(&child.pid, command, NULL, (int[]){fd, fd}, STDOUT_FILENO);
    if (!failure) {
        work_run(wait_on_thread, &child);
        failure = lseek(fd, 0, SEEK_SET) == 0 && files_read_rest(text, fd) ? 0 : errno;
    }
    if (fd >= 0)
        close(fd);
    if (!failure && child.status == 0)
        return true;
    /* What it printed may be half of a key, unless it is the loader's complaint or its own. */
    const char *cause = failure                              ? strerror(failure)
                        : strstr(buffer_data(text), "-----") ? "it has failed"
                                                             : buffer_data(text);
    return mayfly_fail(error, MAYFLY_ERROR_INTERNAL,
                       "header rules need " PROXY_PROGRAM " and OpenSSL 3: %.300s", cause);
}

static void *reap(void *argument)
{
    struct child child = {.pid = (pid_t)(intptr_t)argument};
    wait_on_thread(&child);
    if (WIFSIGNALED(child.status) && WTERMSIG(child.status) != SIGKILL)
        report("a sandbox's proxy was killed by signal %d (%s)", WTERMSIG(child.status),
               sigdescr_np(WTERMSIG(child.status)));
    return NULL;
}

static void stop(struct proxy *proxy)
{
    if (!proxy->pid)
        return;
    kill(proxy->pid, SIGKILL);
    if (thread_start(reap, (void *)(intptr_t)proxy->pid, REAPER_STACK_BYTES))
        reap((void *)(intptr_t)proxy->pid);
    int fd = event_get_fd(proxy->asked);
    event_free(proxy->asked);
    close(fd);
    proxy->pid = 0;
    event_add(proxy->awaited, NULL);
}

/* Reading a message without room for its descriptors closes them. */
static void reset_waiting(const struct proxy *proxy)
{
    while (recv(proxy->connections[1], &(char){0}, 1, MSG_DONTWAIT) > 0)
        continue;
}

static bool answer(const struct proxy *proxy, int fd, struct proxy_destination *destination)
{
    destination->name[sizeof destination->name - 1] = '\0';
    SCOPED(buffer_free) struct buffer text = {0};
    header_rules_answer(
        &text, header_rules_find(yyjson_doc_get_root(proxy->rules), destination->name, destination->port),
        proxy->owner);
    return send(fd, text.data, text.size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

/* A guest may have taken the process over, so only what it says before it is jailed is ever logged. */
static void on_message(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct proxy *proxy = argument;
    union {
        struct proxy_destination destination;
        char fault[sizeof(struct proxy_destination) + 1];
    } message = {0};
    ssize_t size = recv(fd, &message, sizeof message.destination, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return;
    if (!proxy->is_jailed && size == 1) {
        proxy->is_jailed = true;
    } else if (!proxy->is_jailed) {
        report("a sandbox's proxy cannot start: %.*s", (int)sizeof message.destination,
               size > 0 ? message.fault : "it has exited");
        reset_waiting(proxy);
        stop(proxy);
    } else if (size != sizeof message.destination || !answer(proxy, fd, &message.destination)) {
        stop(proxy);
    }
}

static int start(struct proxy *proxy)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    const char *flag = settings.defaults.pool.namespaces ? "--namespaces" : NULL;
    int failure = send(ends[0], proxy->authority, strlen(proxy->authority), MSG_DONTWAIT) < 0
                      ? errno
                      : spawn(&proxy->pid, "serve", flag, (int[]){proxy->connections[1], ends[1]},
                              PROXY_FD_CONNECTIONS);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        proxy->pid = 0;
        return failure;
    }
    proxy->is_jailed = false;
    proxy->asked = allocated(event_new(fiber_loop(), ends[0], EV_READ | EV_PERSIST, on_message, proxy));
    event_add(proxy->asked, NULL);
    return 0;
}

static void on_awaited(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct proxy *proxy = argument;
    int failure = proxy->authority ? start(proxy) : 0;
    if (failure)
        report("cannot start " PROXY_PROGRAM ": %s", strerror(failure));
    if (!proxy->pid) {
        reset_waiting(proxy);
        event_add(proxy->awaited, NULL);
    }
}

struct proxy *proxy_open(const struct owner *owner, struct mayfly_error *error)
{
    struct proxy *proxy = allocated(calloc(1, sizeof *proxy));
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, proxy->connections) != 0) {
        error_from_errno(error, "cannot make a socket for a sandbox's proxy");
        free(proxy);
        return NULL;
    }
    proxy->owner = owner;
    proxy->awaited = allocated(event_new(fiber_loop(), proxy->connections[1], EV_READ, on_awaited, proxy));
    event_add(proxy->awaited, NULL);
    return proxy;
}

void proxy_close(struct proxy *proxy)
{
    if (!proxy)
        return;
    stop(proxy);
    event_free(proxy->awaited);
    close(proxy->connections[0]);
    close(proxy->connections[1]);
    document_free(&proxy->rules);
    free(proxy->authority);
    free(proxy);
}

void proxy_set_rules(struct proxy *proxy, const char *header_rules)
{
    document_free(&proxy->rules);
    proxy->rules = value_revive(header_rules);
}

void proxy_set_authority(struct proxy *proxy, const char *pem)
{
    if (!proxy->authority)
        proxy->authority = allocated(strdup(pem));
}

static bool wants(void *context, const char *name, uint16_t port)
{
    const struct proxy *proxy = context;
    return yyjson_obj_size(header_rules_find(yyjson_doc_get_root(proxy->rules), name, port));
}

static bool take(void *context, const char *name, uint16_t port, int guest_fd, int server_fd)
{
    const struct proxy *proxy = context;
    struct proxy_destination destination = {.port = port};
    snprintf(destination.name, sizeof destination.name, "%s", name);
    const int fds[] = {guest_fd, server_fd};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&destination, sizeof destination},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), fds, sizeof fds);
    return sendmsg(proxy->connections[0], &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

struct mayfly_network_diverter proxy_diverter(struct proxy *proxy)
{
    return (struct mayfly_network_diverter){wants, take, proxy};
}
