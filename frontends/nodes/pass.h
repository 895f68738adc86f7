/* Passes a client's request on to the node that has what it names. That node checks the client's rights. */
#ifndef NODES_PASS_H
#define NODES_PASS_H

#include "frontends/nodes/call.h"

#define NODES_MISSING_HEADER "Mayfly-Missing-Nodes"

struct passing_counts {
    uint64_t requests, bytes;
};

extern struct passing_counts nodes_passed;

/* Relays the request and its reply, each as it arrives. */
bool nodes_pass_on(struct request *request, struct peer *peer);

/* For a node that is shutting down: has any other deal with the request, as if its client had sent it there.
 */
bool nodes_hand_over(struct request *request);
struct peer *nodes_any_up(void);
bool nodes_fail_stopping(struct mayfly_error *error, bool has_begun);

/*
 * For something that is not on this node: finds the one that has it. That is the node which `id` names. If it
 * names none or is NULL, each is asked `question`, a target under PEER_PATHS whose status is 204 on the right
 * one; that may be NULL too. `owner` is NULL only if the thing is surely nowhere, or if the request came from
 * a node.
 */
bool nodes_find_owner(struct request *request, const char *id, const char *question, struct peer **owner);

bool nodes_answer(struct request *request, bool is_here); /* replies to such a question */

/* Both together. False if the request is left to its handler here, and true if it has its reply or its error.
 */
bool nodes_take_over(struct request *request, const char *id, const char *question);

/* The same for a sandbox, or false at once if it is here. */
bool nodes_take_over_sandbox(struct request *request, const char *id);

/* False if the sandbox is here, or could be nowhere else. */
bool nodes_may_have_sandbox(const char *id);

bool nodes_have_sandbox(struct request *request); /* answers the question that this asks */

/* Every node that knows of the same nodes gives the same one for the same text. NULL is this one. */
struct peer *nodes_choose(const char *text);

/* Has the reply say that a list lacks what that node has. */
void nodes_note_missing(struct request *request, const struct peer *peer);

#endif
