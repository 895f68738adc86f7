/*
 * An egress is the part of the operator's allowlist that one call or sandbox may use, together with a note of
 * where its code tried to connect.
 */
#ifndef SERVICE_ACCOUNTING_EGRESS_H
#define SERVICE_ACCOUNTING_EGRESS_H

#include "common/json.h"
#include "service/runtime/owner.h"

struct egress_rules {
    yyjson_val *allow, *deny; /* arrays of strings, or NULL; allow wins */
    bool allow_others;        /* leave what neither lists to the operator's list */
    bool drop_outsiders;      /* ignore, rather than refuse, an entry that the operator does not allow */
    struct owner *owner;
};

struct egress *egress_open(struct egress_rules rules, struct mayfly_error *error);
void egress_close(struct egress *egress); /* after its VMs are released; takes NULL */

/* For mayfly_limits; NULL if the server has no network. */
const struct mayfly_network *egress_network(const struct egress *egress);

/* Before any VM has it, and only if the server has a network. */
void egress_divert(struct egress *egress, struct mayfly_network_diverter diverter);

bool egress_has_destinations(const struct egress *egress);

/* Writes the attempts since the last call as members of an audit line. Takes NULL. */
void egress_take_destinations(struct egress *egress, struct buffer *line);

/* Hands the attempts that are not yet audited to a new egress, which takes the old one's place. */
void egress_move_destinations(struct egress *to, struct egress *from);

#endif
