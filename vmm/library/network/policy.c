/*
 * Allowlists. The operator's is the root of a chain, and each narrowed list points to its parent. A
 * destination must pass every list in the chain, which is why a request can never widen one.
 */
#include "policy.h"
#include "common/error.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define RULE_COUNT_MAX 1024

struct rules {
    struct rule *items;
    size_t count;
};

struct mayfly_network {
    atomic_uint references;
    struct mayfly_network *parent;
    bool narrowed;
    struct rules allow;
    struct rules allow_private; /* the root's */

    struct rules deny; /* the rest are a narrowed list's */
    bool allow_others;
    void (*on_attempt)(void *context, const struct mayfly_network_attempt *attempt);
    void *context;

    struct mayfly_network_diverter diverter;
    _Atomic uint64_t allowed, denied, sent_bytes, received_bytes;
};

struct destination destination_from_ip(struct ip ip, uint16_t port)
{
    struct destination destination = {.has_ip = true, .literal = true, .ip = ip, .port = port};
    if (ip_is_localhost(ip))
        memcpy(destination.name, "localhost", sizeof "localhost");
    return destination;
}

static bool matches(const struct rule *rule, const struct destination *destination)
{
    return rule_matches(rule, destination->name[0] ? destination->name : NULL,
                        destination->has_ip ? &destination->ip : NULL, destination->port);
}

static bool any_matches(const struct rules *rules, const struct destination *destination)
{
    for (size_t i = 0; i < rules->count; i++)
        if (matches(&rules->items[i], destination))
            return true;
    return false;
}

/* A private address is reached by number only through a rule that is all private, and never by `*`. */
static const char *decide_root(const struct mayfly_network *root, const struct destination *destination)
{
    enum ip_class class = destination->has_ip ? ip_classify(destination->ip) : IP_PUBLIC;
    if (class == IP_FORBIDDEN)
        return "link-local, metadata and reserved addresses are never allowed";

    const char *denial = "not in the allowlist";
    for (const struct rule *rule = root->allow.items; rule < root->allow.items + root->allow.count; rule++) {
        bool by_range = rule->kind == RULE_RANGE;
        if (!matches(rule, destination) || (by_range && !destination->literal))
            continue;
        if (class == IP_PUBLIC || (by_range && ip_range_classify(rule->range) == IP_PRIVATE))
            return NULL;
        if (by_range || (destination->literal && rule->kind == RULE_EVERYTHING))
            denial = "a private address needs an entry of its own";
        else if (any_matches(&root->allow_private, destination))
            return NULL;
        else
            denial = "the name's address is private, and not in --allow-private";
    }
    return denial;
}

static bool passes(const struct mayfly_network *narrowed, const struct destination *destination)
{
    if (any_matches(&narrowed->allow, destination))
        return true;
    for (size_t i = 0; i < narrowed->deny.count; i++) {
        const struct rule *rule = &narrowed->deny.items[i];
        if (matches(rule, destination) && (destination->port || rule_has_all_ports(rule)))
            return false;
    }
    return narrowed->allow_others;
}

const char *policy_decide(const struct mayfly_network *network, const struct destination *destination)
{
    if (!network)
        return "not in the allowlist";
    if (!network->narrowed)
        return decide_root(network, destination);
    const char *denial = policy_decide(network->parent, destination);
    return denial || passes(network, destination) ? denial : "not allowed by the request's own rules";
}

const struct mayfly_network *policy_root(const struct mayfly_network *network)
{
    while (network && network->narrowed)
        network = network->parent;
    return network;
}

void policy_record(const struct mayfly_network *network, const struct destination *destination,
                   const char *denial)
{
    char address[INET6_ADDRSTRLEN] = "";
    if (destination->has_ip)
        ip_format(destination->ip, address);
    struct mayfly_network_attempt attempt = {destination->name, address, destination->port, denial};
    for (struct mayfly_network *list = (struct mayfly_network *)network; list; list = list->parent) {
        atomic_fetch_add(denial ? &list->denied : &list->allowed, 1);
        if (list->on_attempt)
            list->on_attempt(list->context, &attempt);
    }
}

void policy_count_bytes(const struct mayfly_network *network, size_t sent, size_t received)
{
    for (struct mayfly_network *list = (struct mayfly_network *)network; list; list = list->parent) {
        list->sent_bytes += sent;
        list->received_bytes += received;
    }
}

void mayfly_network_divert(struct mayfly_network *network, struct mayfly_network_diverter diverter)
{
    network->diverter = diverter;
}

const struct mayfly_network_diverter *policy_diverter(const struct mayfly_network *network,
                                                      const struct destination *destination)
{
    const struct mayfly_network_diverter *diverter = network ? &network->diverter : NULL;
    bool wants = diverter && diverter->wants && destination->name[0] &&
                 diverter->wants(diverter->context, destination->name, destination->port);
    return wants ? diverter : NULL;
}

void mayfly_network_stats(const struct mayfly_network *network, struct mayfly_network_stats *stats)
{
    *stats = (struct mayfly_network_stats){0};
    if (network)
        *stats = (struct mayfly_network_stats){network->allowed, network->denied, network->sent_bytes,
                                               network->received_bytes};
}

struct mayfly_network *policy_hold(const struct mayfly_network *network)
{
    struct mayfly_network *held = (struct mayfly_network *)network;
    if (held)
        held->references++;
    return held;
}

static void destroy(struct mayfly_network *network)
{
    mayfly_network_free(network->parent);
    free(network->allow.items);
    free(network->allow_private.items);
    free(network->deny.items);
    free(network);
}

void mayfly_network_free(struct mayfly_network *network)
{
    if (network && !--network->references)
        destroy(network);
}

/* Checks, and may adjust, a rule that has been read. Gives NULL, or what is wrong. */
typedef const char *rule_check(struct rule *rule, const struct mayfly_network *network);

static bool read_rules(struct rules *rules, const char *const *entries, const char *verb, rule_check *check,
                       const struct mayfly_network *network, struct mayfly_error *error)
{
    size_t count = 0;
    while (entries && entries[count])
        count++;
    if (count > RULE_COUNT_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot %s %zu entries: the limit is %d", verb, count,
                           RULE_COUNT_MAX);
    rules->items = calloc(count + 1, sizeof *rules->items);
    if (!rules->items)
        return error_out_of_memory(error);
    for (; rules->count < count; rules->count++) {
        struct rule *rule = &rules->items[rules->count];
        const char *problem = rule_parse(entries[rules->count], rule);
        if (problem || (problem = check(rule, network)))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot %s '%.300s': %s", verb,
                               entries[rules->count], problem);
    }
    return true;
}

static const char *check_reachable(struct rule *rule, const struct mayfly_network *network)
{
    (void)network;
    bool forbidden = rule->kind == RULE_RANGE && ip_range_classify(rule->range) == IP_FORBIDDEN;
    return forbidden ? "link-local, metadata and reserved addresses are never allowed" : NULL;
}

static const char *check_private(struct rule *rule, const struct mayfly_network *network)
{
    if (rule->kind != RULE_RANGE || !rule_has_all_ports(rule))
        return "it must be an address or a CIDR range, with no port";
    return check_reachable(rule, network);
}

/* In a request, 0.0.0.0/0 is how E2B's clients say "all traffic". */
static const char *check_request(struct rule *rule, const struct mayfly_network *network)
{
    (void)network;
    if (rule->kind == RULE_RANGE && ip_range_holds(rule->range, ip_from_version_4(0)) &&
        ip_range_holds(rule->range, ip_from_version_4(UINT32_MAX)))
        rule->kind = RULE_EVERYTHING;
    return NULL;
}

static bool any_overlaps(const struct rules *rules, const struct rule *rule)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rule_overlaps(&rules->items[i], rule))
            return true;
    return false;
}

static const char *check_within_parent(struct rule *rule, const struct mayfly_network *network)
{
    check_request(rule, network);
    for (const struct mayfly_network *list = network->parent; list; list = list->parent) {
        if (!list->allow_others && !any_overlaps(&list->allow, rule))
            return "it is outside the server's allowlist, which a request can only narrow";
        if (!list->narrowed)
            return check_reachable(rule, network);
    }
    return "the server allows no network (see its --allow flag), and a request can only narrow that";
}

static struct mayfly_network *allocate(struct mayfly_error *error)
{
    struct mayfly_network *network = calloc(1, sizeof *network);
    if (!network)
        error_out_of_memory(error);
    return policy_hold(network);
}

struct mayfly_network *mayfly_network_create(const char *const *allow, const char *const *allow_private,
                                             struct mayfly_error *error)
{
    struct mayfly_network *network = allocate(error);
    if (!network)
        return NULL;
    if (read_rules(&network->allow, allow, "allow", check_reachable, network, error) &&
        read_rules(&network->allow_private, allow_private, "let names resolve to", check_private, network,
                   error))
        return network;
    destroy(network);
    return NULL;
}

struct mayfly_network *mayfly_network_narrow(const struct mayfly_network *parent,
                                             const struct mayfly_network_request *request,
                                             struct mayfly_error *error)
{
    struct mayfly_network *network = allocate(error);
    if (!network)
        return NULL;
    network->parent = policy_hold(parent);
    network->narrowed = true;
    network->allow_others = request->allow_others;
    network->on_attempt = request->on_attempt;
    network->context = request->context;
    if (read_rules(&network->allow, request->allow, "allow", check_within_parent, network, error) &&
        read_rules(&network->deny, request->deny, "deny", check_request, network, error))
        return network;
    destroy(network);
    return NULL;
}
