/* One entry of an allowlist. These functions are pure. */
#ifndef LIBRARY_NETWORK_RULE_H
#define LIBRARY_NETWORK_RULE_H

#include "address.h"

#include <stddef.h>

#define HOST_NAME_SIZE 254 /* with its NUL */

enum rule_kind {
    RULE_NAME,
    RULE_SUBDOMAINS, /* *.name, which is not the name itself */
    RULE_RANGE,
    RULE_EVERYTHING, /* * */
};

struct rule {
    enum rule_kind kind;
    char name[HOST_NAME_SIZE];
    struct ip_range range;
    uint16_t first_port, last_port;
};

/*
 * Writes the name in lower case, with no final dot. False if the text is not a valid name, or could be read
 * as a number.
 */
bool host_name_normalize(const char *text, size_t length, char name[HOST_NAME_SIZE]);

/* Reads HOST, HOST:PORT or HOST:FIRST-LAST. Gives NULL, or what is wrong. */
const char *rule_parse(const char *text, struct rule *rule);

/* `name` and `ip` are NULL when they are not known; port 0 asks whether any port matches. */
bool rule_matches(const struct rule *rule, const char *name, const struct ip *ip, uint16_t port);
bool rule_has_all_ports(const struct rule *rule);

/* True if the two have a port, and a name or an address, in common. */
bool rule_overlaps(const struct rule *a, const struct rule *b);

#endif
