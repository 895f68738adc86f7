/* Resolving a name with the host's own resolver, without blocking. */
#ifndef LIBRARY_NETWORK_LOOKUP_H
#define LIBRARY_NETWORK_LOOKUP_H

#include "rule.h"

#define LOOKUP_ADDRESSES_MAX 8

struct lookup_result {
    size_t count; /* 0 if the name has no address */
    struct ip addresses[LOOKUP_ADDRESSES_MAX];
};

/*
 * Returns a descriptor that becomes readable with the result, or a negated errno. The caller may close it at
 * any time.
 */
int lookup_start(const char *name);

/* False if there is no result yet. */
bool lookup_finish(int fd, struct lookup_result *result);

#endif
