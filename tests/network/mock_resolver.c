/*
 * Preloaded in place of the host's resolver, so that no test asks a real name server. It notes each name in
 * the file MOCK_RESOLVER_LOG, and knows these, with any labels before them:
 *
 *     one.test    127.0.0.1
 *     both.test   127.0.0.2, then 127.0.0.1
 *     stuck.test  never answers
 */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct entry {
    struct addrinfo information;
    struct sockaddr_in address;
};

static bool ends_with(const char *name, const char *ending)
{
    return strlen(name) >= strlen(ending) && strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

static struct addrinfo *prepend(in_addr_t address, const char *port, struct addrinfo *next)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    entry->address = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons(port ? strtoul(port, NULL, 10) : 0),
                                          .sin_addr = {htonl(address)}};
    entry->information = (struct addrinfo){.ai_family = AF_INET,
                                           .ai_socktype = SOCK_STREAM,
                                           .ai_addrlen = sizeof entry->address,
                                           .ai_addr = (struct sockaddr *)&entry->address,
                                           .ai_next = next};
    return &entry->information;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **list)
{
    (void)hints;
    FILE *log = fopen(getenv("MOCK_RESOLVER_LOG"), "ae");
    if (!log)
        abort();
    fprintf(log, "%s\n", name);
    fclose(log);

    while (ends_with(name, "stuck.test"))
        pause();
    if (!ends_with(name, "one.test") && !ends_with(name, "both.test"))
        return EAI_NONAME;
    *list = prepend(INADDR_LOOPBACK, service, NULL);
    if (ends_with(name, "both.test"))
        *list = prepend(INADDR_LOOPBACK + 1, service, *list);
    return 0;
}

void freeaddrinfo(struct addrinfo *list)
{
    while (list) {
        struct addrinfo *next = list->ai_next;
        free(list);
        list = next;
    }
}
