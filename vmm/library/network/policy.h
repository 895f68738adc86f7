/* Allowlists: the decision, and the record of what was tried. A list never changes, but for its counters. */
#ifndef LIBRARY_NETWORK_POLICY_H
#define LIBRARY_NETWORK_POLICY_H

#include "mayfly.h"
#include "rule.h"

/* Where a guest wants to connect. */
struct destination {
    char name[HOST_NAME_SIZE]; /* normalized, or "" */
    bool has_ip;               /* false until the name is resolved */
    bool literal;              /* the guest gave the address itself */
    struct ip ip;
    uint16_t port; /* 0 asks whether any port would do */
};

struct destination destination_from_ip(struct ip ip, uint16_t port);

/*
 * Gives NULL if the destination is allowed, else the reason. Pure. Without an address it says only whether
 * the name may be resolved, and must be asked again for each address. A NULL list allows nothing.
 */
const char *policy_decide(const struct mayfly_network *network, const struct destination *destination);

/* The operator's list, from which this one was narrowed; or NULL. */
const struct mayfly_network *policy_root(const struct mayfly_network *network);

/* These count and report in the list and in all that it was narrowed from. They take NULL. */
void policy_record(const struct mayfly_network *network, const struct destination *destination,
                   const char *denial);
void policy_count_bytes(const struct mayfly_network *network, size_t sent, size_t received);

/* The list's diverter if it wants the destination, or else NULL. */
const struct mayfly_network_diverter *policy_diverter(const struct mayfly_network *network,
                                                      const struct destination *destination);

/* Undone by mayfly_network_free. Takes NULL. */
struct mayfly_network *policy_hold(const struct mayfly_network *network);

#endif
