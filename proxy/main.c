/*
 * mayfly-proxy: one jailed process that serves one sandbox. It ends the guest's TLS connections to names that
 * have a header rule, sets the rule's headers in each request, and speaks TLS to the real server. It has no
 * rule or value until it asks for one. common/proxy_messages.h says how it is started and spoken to.
 */
#include "common/clock.h"
#include "proxy/certificates.h"
#include "proxy/connection.h"
#include "vmm/jail/jail.h"

#include <errno.h>
#include <openssl/err.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECTIONS_MAX 256 /* twice the guest's own limit, since some linger */
#define MEMORY_BYTES_MAX (512UL << 20)
#define IDLE_S 60
#define TICK_MS 10000

static struct connection *connections[CONNECTIONS_MAX];
static size_t connection_count;

void jail_fault(const char *message)
{
    _exit(write(PROXY_FD_QUESTIONS, message, strlen(message)) < 0 ? 2 : 1);
}

static _Noreturn void exit_exhausted(void)
{
    _exit(1);
}

static const char *openssl_problem(void)
{
    return ERR_reason_error_string(ERR_peek_error()) ?: "OpenSSL has failed";
}

/* The server answers at once, and if it has gone there is nothing left to do. */
static struct mayfly_bytes await_message(void)
{
    static char message[PROXY_MESSAGE_BYTES_MAX];
    ssize_t size = read(PROXY_FD_QUESTIONS, message, sizeof message);
    if (size <= 0)
        _exit(0);
    return (struct mayfly_bytes){message, size};
}

static void send_message(const void *data, size_t size)
{
    if (write(PROXY_FD_QUESTIONS, data, size) < 0)
        _exit(0);
}

const char *exchange_ask_rule(const struct proxy_destination *destination)
{
    send_message(destination, sizeof *destination);
    return await_message().data;
}

static void take_connection(void)
{
    struct proxy_destination destination;
    int fds[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct msghdr message = {.msg_iov = &(struct iovec){&destination, sizeof destination},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(PROXY_FD_CONNECTIONS, &message, 0) != sizeof destination)
        _exit(0);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    size_t count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof *fds : 0;
    if (count)
        memcpy(fds, CMSG_DATA(rights), count * sizeof *fds);
    if (count < 2 || connection_count == CONNECTIONS_MAX) {
        while (count)
            close(fds[--count]);
    } else if ((connections[connection_count] = connection_open(&destination, fds[0], fds[1]))) {
        connection_count++;
    }
}

static void serve_once(void)
{
    struct pollfd entries[1 + 2 * CONNECTIONS_MAX] = {{PROXY_FD_CONNECTIONS, POLLIN, 0}};
    bool is_busy = false;
    for (size_t i = 0; i < connection_count; i++) {
        connection_watch(connections[i], &entries[1 + 2 * i]);
        is_busy |= connections[i]->is_busy;
    }
    if (poll(entries, 1 + 2 * connection_count, is_busy ? 0 : TICK_MS) < 0 && errno != EINTR)
        _exit(1);
    size_t kept = 0;
    for (size_t i = 0; i < connection_count; i++) {
        if (connection_serve(connections[i], &entries[1 + 2 * i]))
            connections[kept++] = connections[i];
        else
            connection_close(connections[i]);
    }
    connection_count = kept;
    if (entries[0].revents)
        take_connection();
}

static _Noreturn void serve(bool namespaces)
{
    signal(SIGPIPE, SIG_IGN);
    tzset(); /* the first use of a date would open a file */
#ifndef __SANITIZE_ADDRESS__
    setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_BYTES_MAX, MEMORY_BYTES_MAX});
#endif
    if (!authority_load(await_message()) || !sides_prepare())
        jail_fault(openssl_problem());
    jail_enter(PROXY_FD_QUESTIONS, namespaces);
    jail_seal();
    send_message("", 1);

    for (double used_s = clock_now_s(); clock_now_s() < used_s + IDLE_S;) {
        bool was_used = connection_count;
        serve_once();
        if (was_used || connection_count)
            used_s = clock_now_s();
    }
    _exit(0);
}

int main(int count, char **words)
{
    const char *command = count > 1 ? words[1] : "";
    buffer_on_exhausted = exit_exhausted;
    if (strcmp(command, "serve") == 0)
        serve(count > 2);
    bool is_authority = strcmp(command, "authority") == 0;
    if (!is_authority && strcmp(command, "trusted") != 0) {
        fputs("mayfly-proxy is started by `mayfly serve`\n", stderr);
        return 2;
    }
    if ((is_authority ? authority_print_new(stdout) : roots_print(stdout)) && fflush(stdout) == 0)
        return 0;
    fputs(openssl_problem(), stderr);
    return 1;
}
