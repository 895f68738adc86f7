/*
 * The other nodes of this server's group, and whether each answers. There is no leader and no vote: each node
 * goes by its own --peers, and by what it has itself been told at those addresses.
 */
#ifndef NODES_PEERS_H
#define NODES_PEERS_H

#include "common/string_list.h"
#include "frontends/http/request.h"
#include "service/runtime/node.h"

#define PEER_PATHS "/peer/"       /* starts the routes that are only for other nodes */
#define PEER_HEADER "Mayfly-Peer" /* marks a request as another node's */

/*
 * It is never freed. An address or a DNS name that has yet to give a node's name also has one of these, which
 * is down, so that no node is passed over in silence. So has a second node with this one's name.
 */
struct peer {
    char name[272];
    bool is_up;
    char why[512]; /* it is down */

    /* For this folder. */
    char prefix[NODE_PREFIX_SIZE]; /* of its ids; "" for one that has no name yet */
    bool is_retired;
    double changed_s;    /* since the epoch: when it joined or was retired */
    struct place *place; /* where it last answered or should answer; or NULL */
    TAILQ_ENTRY(peer) link;
};

/* ---- flags.c ---- */

/* Takes --node, which may be NULL, --founder and --peers. */
bool nodes_read_flags(const char *name, const struct string_list *founders, const struct string_list *peers,
                      struct mayfly_error *error);

/* ---- watch.c ---- */

/* Once the server listens at `url`. `state` is the folder in which nodes are remembered, or NULL. */
bool nodes_start(const char *url, const char *state, struct mayfly_error *error);
void nodes_shut_down(void);

/* Sleeps, for 2 s at most, while the nodes that are down are looked for again. */
void peers_refresh(void);

/* Fails with SERVE_ERROR_NODE_DOWN unless it is up, after looking for it again. */
bool peer_check(struct peer *peer, struct mayfly_error *error);

/* Whether this node knows of all that the peer last said it knows of. It may sleep to ask for them. */
bool peer_learn_roster(struct peer *peer);

/* ---- roster.c ---- */

/* These leave out this node and those that are retired. A lone server has no peers. */
struct peer *peers_first(void);
struct peer *peers_next(struct peer *peer);
struct peer *peers_find(const char *name);
struct peer *peers_named_by(const char *id);

bool peer_fail(const struct peer *peer, struct mayfly_error *error); /* as one that is down */

/* ---- identity.c ---- */

/* Takes the mark out of the headers of a request that a node has sent. Fails if it was meant for another. */
bool peer_take_mark(struct request *request);

/*
 * Sets the request's `peer` if another node sent it, and such a request must not be passed on again. Fails if
 * it has a mark that its supposed sender does not confirm. It may sleep.
 */
bool peer_identify(struct request *request);
bool peer_require(struct request *request); /* also fails for a client's own request */

/*
 * Once its key has been checked: notes in the request's headers whose that is, for any node that it goes on
 * to. Fails if the node that it came from noted something else, as happens while the keys are being changed.
 */
bool peer_agree_on_caller(struct request *request);

/* ---- handlers.c ---- */

bool nodes_hello(struct request *request);
bool nodes_send_roster(struct request *request);
bool nodes_list(struct request *request);
bool nodes_retire(struct request *request);

#endif
