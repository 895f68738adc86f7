/* Reads --node and --peers. */
#include "common/encoding.h"
#include "frontends/nodes/places.h"
#include "service/shared/shared.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define HOST_CHARACTERS LETTERS_AND_DIGITS "-._"

struct source *sources;
size_t source_count;

static bool skip(const char **text, const char *prefix)
{
    bool has_prefix = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    *text += has_prefix ? strlen(prefix) : 0;
    return has_prefix;
}

/* A DNS name needs no scheme, and without a port it is left to take this server's own. */
static bool read_url(const char *url, struct source *source)
{
    source->is_tls = skip(&url, "https://");
    if (!source->is_tls && !skip(&url, "http://") && source->name[0])
        return false;
    bool is_ipv6 = skip(&url, "[");
    size_t size = strspn(url, is_ipv6 ? "0123456789abcdefABCDEF:." : HOST_CHARACTERS);
    if (!size || size >= sizeof source->host)
        return false;
    memcpy(source->host, url, size);
    url += size;
    if (is_ipv6 && !skip(&url, "]"))
        return false;
    if (skip(&url, ":")) {
        size = strspn(url, "0123456789");
        unsigned long port = size ? strtoul(url, NULL, 10) : 0;
        if (!port || port > UINT16_MAX)
            return false;
        snprintf(source->port, sizeof source->port, "%lu", port);
        url += size;
    } else if (source->name[0]) {
        snprintf(source->port, sizeof source->port, "%s", source->is_tls ? "443" : "80");
    }
    skip(&url, "/");
    return !*url;
}

static bool check_distinct(const char *first, const char *second, struct mayfly_error *error)
{
    char prefixes[2][NODE_PREFIX_SIZE];
    node_write_prefix(first, prefixes[0]);
    node_write_prefix(second, prefixes[1]);
    return strcmp(first, second) == 0 || strcmp(prefixes[0], prefixes[1]) != 0 ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "the names %s and %s have the same hash: change one",
                       first, second);
}

static bool read_source(const char *value, struct source *source, struct mayfly_error *error)
{
    const char *equals = strchr(value, '=');
    if (equals) {
        SCOPED(buffer_free) struct buffer name = {0};
        buffer_append(&name, value, equals - value);
        if (!node_check_name(buffer_data(&name), error) || !check_distinct(name.data, node_name(), error))
            return false;
        if (source_named(name.data))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "--peers gives the name %s twice", name.data);
        for (size_t i = 0; i < source_count; i++)
            if (!check_distinct(name.data, sources[i].name, error))
                return false;
        memcpy(source->name, name.data, name.size);
    }
    return read_url(equals ? equals + 1 : value, source) ||
           mayfly_fail(
               error, MAYFLY_ERROR_INVALID,
               "--peers takes NAME=URL, such as b=http://10.0.0.2:7410, or a DNS name whose addresses "
               "are the nodes, such as nodes.example.com:7410; not '%.200s'",
               value);
}

bool nodes_read_flags(const char *name, const struct string_list *founders, const struct string_list *peers,
                      struct mayfly_error *error)
{
    if (!name)
        return (!peers->count && !founders->count) ||
               mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s needs --node, to give this node its name",
                           peers->count ? "--peers" : "--founder");
    if (!node_check_name(name, error))
        return false;
    for (size_t i = 0; i < founders->count; i++) {
        if (!node_check_name(founders->items[i], error))
            return false;
        if (strcmp(founders->items[i], name) != 0)
            shared_add_founder(founders->items[i]);
    }
    if (peers->count > NODES_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "--peers takes at most %d nodes", NODES_MAX);
    node_set_name(name);
    sources = allocated(calloc(peers->count + 1, sizeof *sources));
    for (; source_count < peers->count; source_count++)
        if (!read_source(peers->items[source_count], &sources[source_count], error))
            return false;
    return true;
}

const struct source *source_named(const char *name)
{
    for (size_t i = 0; i < source_count; i++)
        if (strcmp(sources[i].name, name) == 0)
            return &sources[i];
    return NULL;
}

bool sources_have_dns(void)
{
    return source_named("");
}
