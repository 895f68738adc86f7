/* What this folder's files share: the addresses at which nodes are looked for, and connections to them. */
#ifndef NODES_PLACES_H
#define NODES_PLACES_H

#include "frontends/nodes/call.h"
#include "service/runtime/fiber.h"

#include <netdb.h>

#define NODES_MAX 256
#define NODE_SILENCE_S 5 /* a node that says nothing for so long is down */

/* A fiber that does something every so often, or sooner when it is hurried. */
struct rounds {
    struct fiber *fiber; /* NULL while there is none */
    uint64_t begun, ended, wanted;
    double began_s;
};

/* One value of --peers. */
struct source {
    char name[NODE_NAME_SIZE]; /* "" for a DNS name whose addresses are the nodes */
    char host[254], port[6];
    bool is_tls;
    struct rounds rounds;  /* of looking up such a DNS name */
    struct peer *stand_in; /* until it first has addresses */
};

/* One node's address. It is never freed. */
struct place {
    const struct source *source;
    char label[272]; /* HOST:PORT */
    struct sockaddr_storage address;
    socklen_t address_size;
    bool is_listed; /* it is still in DNS */
    struct rounds rounds;
    struct peer *stand_in; /* while no node is known by it */

    bool answers;
    bool is_silent; /* it neither answers nor refuses */
    char why[400];
    char name[NODE_NAME_SIZE];   /* this and the rest are from its last answer */
    char instance[TOKEN_SIZE];   /* differs each time that a server starts */
    char proof[SHA256_HEX_SIZE]; /* the hash of the token with which it marks its requests to this node */
    char roster[TOKEN_SIZE], merged_roster[TOKEN_SIZE]; /* versions */

    LIST_HEAD(, link) links;
    LIST_ENTRY(place) link;
};

LIST_HEAD(place_list, place);
extern struct place_list places;

/* ---- flags.c ---- */

extern struct source *sources;
extern size_t source_count;

bool sources_have_dns(void);
const struct source *source_named(const char *name);

/* ---- link.c ---- */

/* A connection. It is cut, and its fiber woken, if its place falls silent. */
struct link {
    struct place *place;
    struct fiber *fiber;
    bool is_cut;
    LIST_ENTRY(link) link;
};

/* Returns a connected socket, or -1 with errno set. Call link_end in either case. */
int link_open(struct link *link, struct place *place, double deadline_s);
void link_end(struct link *link);
void links_cut(struct place *place);

/* Starts TLS on the link's wire, if its URL asks for that. */
struct wire;
void link_secure(struct wire *wire, const void *link);

/* ---- call.c ---- */

/* Leaves the bare cause in the error's message. `is_silent` says that the place did not even refuse. */
bool place_call(struct place *place, struct peer_call *call, bool *is_silent, struct mayfly_error *error);

/* As peer_call, but does not look again for a node that is down. */
bool peer_call_known(struct peer_call *call, struct mayfly_error *error);

/* ---- roster.c ---- */

bool peer_fail_because(const struct peer *peer, const char *cause, struct mayfly_error *error);

bool roster_open(const char *state, struct mayfly_error *error);

/* These two also find a node that is retired. */
struct peer *roster_find(const char *name);
struct peer *roster_named_by(const char *id);

/* Shows or hides the peer that stands in for an address or a DNS name. `why` is NULL to hide it. */
void roster_stand_in(struct peer **stand_in, const char *label, const char *why);

/* After a place has changed: works out again which nodes there are, and which are up. */
void roster_settle(void);

void roster_retire(struct peer *peer);

/* Nodes that are found through DNS tell each other whom they know. */
const char *roster_version(void);
void roster_write(struct buffer *text);
bool roster_merge(struct mayfly_bytes text);

/* Sleeps while what has changed is written to the state folder. */
bool roster_save(struct mayfly_error *error);

/* ---- identity.c ---- */

const char *identity_instance(void);
void identity_write_proof(const char *receiver, char proof[SHA256_HEX_SIZE]);
void identity_mark(struct evkeyvalq *headers, const char *receiver);

/* ---- watch.c ---- */

/* Has a node asked again at once. The second also sleeps until it has been, for 2 s at most. */
void peer_hurry(struct peer *peer);
void peer_ask_again(struct peer *peer);

/* As peer_check, but also gives a node that has been silent a moment to answer. */
bool peer_await(struct peer *peer, struct mayfly_error *error);

#endif
