#include "frontends/nodes/pass.h"

#include "frontends/http/relay.h"
#include "frontends/nodes/places.h"
#include "service/sandboxes/sandbox.h"

#include <errno.h>

struct passing_counts nodes_passed;

static bool relay_to(struct request *request, struct peer *peer)
{
    struct mayfly_error *error = &request->error;
    SCOPED(link_end) struct link link = {0};
    struct far_end node = {
        .fd = link_open(&link, peer->place, clock_now_s() + NODE_SILENCE_S),
        .is_cut = &link.is_cut,
        .sent_bytes = &nodes_passed.bytes,
        .received_bytes = &nodes_passed.bytes,
        .prepare = link_secure,
        .context = &link,
        .is_patient = true,
    };
    if (node.fd < 0 && errno == ECANCELED)
        return error_cancelled(error);
    if (node.fd < 0) {
        peer_fail_because(peer, strerror(errno), error);
        peer_hurry(peer);
        return false;
    }
    nodes_passed.requests++;
    request->incoming.is_streamed = true; /* so that this fiber is woken as the client takes the reply */
    if (relay_exchange(request, &node))
        return true;
    if (error->kind != SERVE_ERROR_NO_REPLY && !link.is_cut)
        return false;
    peer_hurry(peer);
    return peer_fail_because(peer, "no whole reply came, though it may have carried out the call", error);
}

bool nodes_pass_on(struct request *request, struct peer *peer)
{
    if (!peer_await(peer, &request->error))
        return false;
    identity_mark(&request->incoming.headers, peer->name);
    return relay_to(request, peer);
}

struct peer *nodes_any_up(void)
{
    struct peer *peer = peers_first();
    while (peer && !peer->is_up)
        peer = peers_next(peer);
    return peer;
}

/* This makes no loop, since a node that is shutting down takes no new connection. */
bool nodes_hand_over(struct request *request)
{
    struct peer *peer = nodes_any_up();
    return peer ? relay_to(request, peer) : nodes_fail_stopping(&request->error, false);
}

bool nodes_fail_stopping(struct mayfly_error *error, bool has_begun)
{
    return mayfly_fail(error, SERVE_ERROR_NODE_DOWN,
                       "the node %s is unavailable: it is shutting down%s. Try again", node_name(),
                       has_begun ? ", though the call may have been carried out" : "");
}

static bool search(struct request *request, const char *question, struct peer **owner)
{
    SCOPED(peer_calls_free) struct peer_calls all;
    peers_call_all(&all, &(struct peer_call){.target = question}, HTTP_NOCONTENT);
    const struct peer_call *failed = NULL;
    for (const struct peer_call *call = all.calls; call < all.calls + all.count; call++) {
        if (call->status == HTTP_NOCONTENT)
            *owner = call->peer;
        else if (call->status != HTTP_NOTFOUND)
            failed = call;
    }
    if (*owner || !failed)
        return true;
    struct mayfly_error cause = failed->error;
    if (!failed->status) {
        request->error = cause;
        return false;
    }
    peer_call_fail(failed, &cause);
    return peer_fail_because(failed->peer, cause.message, &request->error);
}

bool nodes_find_owner(struct request *request, const char *id, const char *question, struct peer **owner)
{
    *owner = NULL;
    if (!node_name() || (id && (!token_is_well_formed(id) || (node_id_is_own(id) && !peers_named_by(id)))))
        return true;
    if (!peer_identify(request))
        return false;
    if (request->peer && !(id && node_id_is_own(id)))
        return true;
    bool is_marked = id && node_id_is_marked(id);
    if (is_marked && !roster_named_by(id))
        peer_ask_again(NULL); /* its node may have just joined */
    if (is_marked && (*owner = peers_named_by(id)))
        return true;
    /* The files of a node that was retired or renamed may be on another now. */
    if (question && !search(request, question, owner))
        return false;
    return *owner || !is_marked || roster_named_by(id) ||
           mayfly_fail(&request->error, SERVE_ERROR_NODE_DOWN,
                       "the id names a node that %s has not heard of through its --peers. Try again",
                       node_name());
}

bool nodes_answer(struct request *request, bool is_here)
{
    return request_reply_empty(request, is_here ? HTTP_NOCONTENT : HTTP_NOTFOUND);
}

bool nodes_take_over(struct request *request, const char *id, const char *question)
{
    struct peer *owner;
    if (!nodes_find_owner(request, id, question, &owner))
        return true;
    if (owner)
        nodes_pass_on(request, owner);
    return owner;
}

static bool is_here(const char *id)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_find(NULL, id);
    return sandbox;
}

bool nodes_may_have_sandbox(const char *id)
{
    return node_name() && token_is_well_formed(id) && !is_here(id);
}

bool nodes_take_over_sandbox(struct request *request, const char *id)
{
    if (!nodes_may_have_sandbox(id))
        return false;
    SCOPED(buffer_free) struct buffer question = {0};
    buffer_printf(&question, PEER_PATHS "sandboxes/%.32s", id);
    return nodes_take_over(request, id, question.data);
}

bool nodes_have_sandbox(struct request *request)
{
    return nodes_answer(request, is_here(request->parameter));
}

struct peer *nodes_choose(const char *text)
{
    struct peer *chosen = NULL;
    for (struct peer *peer = peers_first(); peer; peer = peers_next(peer))
        if (node_weight(peer->name, text) > node_weight(chosen ? chosen->name : node_name(), text))
            chosen = peer;
    return chosen;
}

void nodes_note_missing(struct request *request, const struct peer *peer)
{
    struct buffer *headers = &request->reply_headers;
    const char *earlier = strstr(buffer_data(headers), NODES_MISSING_HEADER ": ");
    if (!earlier) {
        request_add_header(request, NODES_MISSING_HEADER, peer->name);
        return;
    }
    const char *end = strchr(earlier, '\r');
    struct buffer joined = {0};
    buffer_printf(&joined, "%.*s, %s%s", (int)(end - headers->data), headers->data, peer->name, end);
    buffer_free(headers);
    *headers = joined;
}
