/*
 * Takes its input as a DNS query, and as an allowlist entry with an address after its NUL. It opens no socket
 * and resolves no name.
 */
#include "vmm/library/network/dns.h"
#include "vmm/library/network/policy.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void try_query(const uint8_t *data, size_t size)
{
    struct dns_query query;
    if (!dns_parse(data, size, &query))
        return;
    require(query.size <= size && !query.name[strspn(query.name, "abcdefghijklmnopqrstuvwxyz0123456789.-_")]);
    uint8_t answer[DNS_SIZE_MAX];
    require(dns_answer(data, &query, DNS_FOUND, &(struct ip){0}, answer) <= sizeof answer);

    /* A name can be written as an entry, which matches it. */
    struct rule rule;
    require(!query.name[0] || (!rule_parse(query.name, &rule) && rule_matches(&rule, query.name, NULL, 0)));
}

/* Whatever the entry, a forbidden address is denied and a request gains nothing on its server. */
static void try_entry(const char *entry, struct ip ip)
{
    struct mayfly_error error;
    const char *entries[] = {entry, NULL};
    struct mayfly_network *own = mayfly_network_create(entries, NULL, &error);
    struct mayfly_network *server = mayfly_network_create((const char *[]){"*:80", NULL}, NULL, &error);
    struct mayfly_network_request request = {.allow = entries};
    struct mayfly_network *narrowed = mayfly_network_narrow(server, &request, &error);
    for (uint16_t port = 80; port <= 81; port++) {
        struct destination destination = destination_from_ip(ip, port);
        require(ip_classify(ip) != IP_FORBIDDEN || policy_decide(own, &destination));
        require(policy_decide(narrowed, &destination) || (port == 80 && ip_classify(ip) == IP_PUBLIC));
    }
    mayfly_network_free(own);
    mayfly_network_free(server);
    mayfly_network_free(narrowed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_query(data, size);

    char *entry = strndup((const char *)data, size);
    require(entry);
    struct rule rule;
    struct ip ip = rule_parse(entry, &rule) ? (struct ip){0} : rule.range.first;
    if (size > strlen(entry) + sizeof ip)
        memcpy(ip.bytes, data + strlen(entry) + 1, sizeof ip);
    try_entry(entry, ip);
    free(entry);
    return 0;
}
