/* Reading and matching the entries of an allowlist. Nothing here depends on the locale. */
#include "rule.h"

#include <stdlib.h>
#include <string.h>

#define LABEL_LENGTH_MAX 63
#define DIGITS "0123456789"

static bool is_name_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

/* Resolvers take 0x7f.1 and 2130706433 for addresses. */
static bool is_number(const char *label)
{
    if (strncmp(label, "0x", 2) == 0)
        return !label[2 + strspn(label + 2, DIGITS "abcdef")];
    return !label[strspn(label, DIGITS)];
}

bool host_name_normalize(const char *text, size_t length, char name[HOST_NAME_SIZE])
{
    if (length && text[length - 1] == '.')
        length--;
    if (length >= HOST_NAME_SIZE)
        return false;
    size_t label = 0;
    for (size_t i = 0; i < length; i++) {
        name[i] = text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i];
        if (name[i] == '.' && i > label)
            label = i + 1;
        else if (!is_name_character(name[i]) || i - label >= LABEL_LENGTH_MAX)
            return false;
    }
    name[length] = '\0';
    return label < length && !is_number(name + label);
}

/* Gives what follows the port, or NULL. */
static const char *parse_port(const char *text, uint16_t *port)
{
    size_t count = strspn(text, DIGITS);
    unsigned long value = count ? strtoul(text, NULL, 10) : 0;
    *port = value;
    return value && value <= UINT16_MAX ? text + count : NULL;
}

static bool parse_ports(const char *text, struct rule *rule)
{
    text = parse_port(text, &rule->first_port);
    rule->last_port = rule->first_port;
    if (text && *text == '-')
        text = parse_port(text + 1, &rule->last_port);
    return text && !*text && rule->first_port <= rule->last_port;
}

static bool parse_host(const char *host, bool bracketed, struct rule *rule)
{
    if (ip_range_parse(host, &rule->range)) {
        rule->kind = RULE_RANGE;
        return true;
    }
    if (bracketed)
        return false;
    if (strcmp(host, "*") == 0) {
        rule->kind = RULE_EVERYTHING;
        return true;
    }
    rule->kind = strncmp(host, "*.", 2) == 0 ? RULE_SUBDOMAINS : RULE_NAME;
    const char *name = rule->kind == RULE_SUBDOMAINS ? host + 2 : host;
    return host_name_normalize(name, strlen(name), rule->name);
}

const char *rule_parse(const char *text, struct rule *rule)
{
    *rule = (struct rule){.first_port = 1, .last_port = UINT16_MAX};
    if (strstr(text, "://"))
        return "it is a URL: give only the host, and perhaps :PORT";

    bool bracketed = text[0] == '[';
    const char *start = text + bracketed;
    const char *colon = strchr(text, ':');
    const char *end = bracketed ? strchr(text, ']') : colon == strrchr(text, ':') ? colon : NULL;
    if (!end && bracketed)
        return "it has no closing bracket";
    size_t length = end ? (size_t)(end - start) : strlen(start);
    const char *ports = start + length + bracketed;
    if (*ports && (*ports != ':' || !parse_ports(ports + 1, rule)))
        return "a port is a number from 1 to 65535, or a range such as 8000-8100";

    char host[HOST_NAME_SIZE + sizeof "*."];
    if (length >= sizeof host)
        return "it is too long for a host name";
    memcpy(host, start, length);
    host[length] = '\0';
    return parse_host(host, bracketed, rule) ? NULL : "it is not a name, *.name, address or CIDR range";
}

static bool is_subdomain(const char *name, const char *domain)
{
    size_t length = strlen(name), domain_length = strlen(domain);
    return length > domain_length && name[length - domain_length - 1] == '.' &&
           strcmp(name + length - domain_length, domain) == 0;
}

static bool matches_host(const struct rule *rule, const char *name, const struct ip *ip)
{
    switch (rule->kind) {
    case RULE_NAME:
        return name && strcmp(name, rule->name) == 0;
    case RULE_SUBDOMAINS:
        return name && is_subdomain(name, rule->name);
    case RULE_RANGE:
        return ip && ip_range_holds(rule->range, *ip);
    default:
        return true;
    }
}

bool rule_matches(const struct rule *rule, const char *name, const struct ip *ip, uint16_t port)
{
    return (!port || (port >= rule->first_port && port <= rule->last_port)) && matches_host(rule, name, ip);
}

bool rule_has_all_ports(const struct rule *rule)
{
    return rule->first_port == 1 && rule->last_port == UINT16_MAX;
}

bool rule_overlaps(const struct rule *a, const struct rule *b)
{
    if (a->first_port > b->last_port || b->first_port > a->last_port)
        return false;
    if (a->kind == RULE_EVERYTHING || b->kind == RULE_EVERYTHING)
        return true;
    if (a->kind == RULE_RANGE || b->kind == RULE_RANGE)
        return a->kind == b->kind && ip_range_overlaps(a->range, b->range);
    if (a->kind == b->kind && strcmp(a->name, b->name) == 0)
        return true;
    return (a->kind == RULE_SUBDOMAINS && is_subdomain(b->name, a->name)) ||
           (b->kind == RULE_SUBDOMAINS && is_subdomain(a->name, b->name));
}
