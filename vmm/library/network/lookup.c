/*
 * getaddrinfo blocks and cannot be cancelled, so each call has a detached thread. The thread shares no memory
 * with its caller: the name goes in, and the result comes out, over a socket pair.
 */
#include "lookup.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/thread.h"

#define THREAD_COUNT_MAX 512 /* in the process; a thread can outlive its VM */

static atomic_uint thread_count;

static void resolve(const char *name, struct lookup_result *result)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *list;
    if (getaddrinfo(name, NULL, &hints, &list) != 0)
        return;

    /* Each version gets at most half, so that a host without IPv6 is left some IPv4. */
    size_t taken[2] = {0};
    for (const struct addrinfo *entry = list; entry; entry = entry->ai_next) {
        bool version_4 = entry->ai_family == AF_INET;
        if ((!version_4 && entry->ai_family != AF_INET6) || taken[version_4]++ >= LOOKUP_ADDRESSES_MAX / 2)
            continue;
        struct ip *ip = &result->addresses[result->count++];
        if (version_4)
            *ip = ip_from_version_4(ntohl(((const struct sockaddr_in *)entry->ai_addr)->sin_addr.s_addr));
        else
            memcpy(ip, &((const struct sockaddr_in6 *)entry->ai_addr)->sin6_addr, sizeof *ip);
    }
    freeaddrinfo(list);
}

static void *serve(void *argument)
{
    int fd = (int)(intptr_t)argument;
    char name[HOST_NAME_SIZE] = "";
    struct lookup_result result = {0};
    if (recv(fd, name, sizeof name - 1, 0) > 0)
        resolve(name, &result);
    send(fd, &result, sizeof result, MSG_NOSIGNAL);
    close(fd);
    thread_count--;
    return NULL;
}

/* Returns 0 or an errno. */
static int start_thread(int fd)
{
    int error = ++thread_count > THREAD_COUNT_MAX ? EAGAIN : thread_start(serve, (void *)(intptr_t)fd, 0);
    if (error)
        thread_count--;
    return error;
}

int lookup_start(const char *name)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return -errno;
    int error = send(ends[0], name, strlen(name), MSG_NOSIGNAL) < 0 ? errno : start_thread(ends[1]);
    if (!error)
        return ends[0];
    close(ends[0]);
    close(ends[1]);
    return -error;
}

bool lookup_finish(int fd, struct lookup_result *result)
{
    *result = (struct lookup_result){0};
    return recv(fd, result, sizeof *result, 0) >= 0 || errno != EAGAIN;
}
