/*
 * The addresses that a guest is given for names, from 198.18.0.0/15. The guest never learns a name's real
 * address, and the host knows which name each connection is for. A zeroed table is empty.
 */
#ifndef LIBRARY_NETWORK_STAND_IN_H
#define LIBRARY_NETWORK_STAND_IN_H

#include "rule.h"

#define STAND_IN_COUNT_MAX 1024 /* beyond this, the oldest is forgotten */

struct stand_ins {
    struct stand_in *entries;
    size_t count, oldest;
};

bool stand_in_is(struct ip ip);
bool stand_in_assign(struct stand_ins *table, const char *name, struct ip *ip); /* false without memory */
const char *stand_in_name(const struct stand_ins *table, struct ip ip);         /* or NULL */
void stand_ins_clear(struct stand_ins *table);

#endif
