/*
 * How a node knows that a request comes from another, with no secret that they share.
 *
 * Each node has a token for each other, made afresh when it starts, and marks its requests with it. It tells
 * the token's hash to whoever asks. The receiver asks at the address that its own --peers gives for the
 * sender, so only the server at that address can make a mark that is believed.
 */
#include "frontends/http/forward.h"
#include "frontends/nodes/places.h"
#include "service/runtime/owner.h"

#include <stdio.h>

#define CALLER_HEADER "Mayfly-Caller"

struct mark {
    char sender[NODE_NAME_SIZE], receiver[NODE_NAME_SIZE], token[SHA256_HEX_SIZE];
};

static char instance[TOKEN_SIZE], seed[TOKEN_SIZE];

const char *identity_instance(void)
{
    if (!instance[0])
        token_make(instance);
    return instance;
}

static void write_token(const char *receiver, char token[SHA256_HEX_SIZE])
{
    if (!seed[0])
        token_make(seed);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%s %s", receiver, seed);
    sha256_hex(buffer_bytes(&text), token);
}

void identity_write_proof(const char *receiver, char proof[SHA256_HEX_SIZE])
{
    char token[SHA256_HEX_SIZE];
    write_token(receiver, token);
    sha256_hex(bytes_of_string(token), proof);
}

void identity_mark(struct evkeyvalq *headers, const char *receiver)
{
    char token[SHA256_HEX_SIZE];
    write_token(receiver, token);
    SCOPED(buffer_free) struct buffer mark = {0};
    buffer_printf(&mark, "%s %s %s", node_name(), receiver, token);
    forward_remove_header(headers, "Connection"); /* which could name the mark, and so take it away */
    evhttp_add_header(headers, PEER_HEADER, mark.data);
}

static bool read_mark(struct request *request, struct mark *mark)
{
    return sscanf(request->peer_mark, "%63s %63s %64s", mark->sender, mark->receiver, mark->token) == 3 ||
           mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN,
                       "only a node may send the header " PEER_HEADER);
}

bool peer_take_mark(struct request *request)
{
    const char *value = request_header(request, PEER_HEADER);
    if (!value)
        return true;
    request->peer_mark = allocated(strdup(value));
    forward_remove_header(&request->incoming.headers, PEER_HEADER);
    struct mark mark;
    return read_mark(request, &mark) &&
           (strcmp(mark.receiver, node_name() ?: "") == 0 ||
            mayfly_fail(&request->error, SERVE_ERROR_NODE_DOWN,
                        "the node %s is unavailable: another server now has its address. Try again",
                        mark.receiver));
}

static struct peer *confirmed_sender(const struct mark *mark)
{
    char proof[SHA256_HEX_SIZE];
    sha256_hex(bytes_of_string(mark->token), proof);
    struct peer *peer = peers_find(mark->sender);
    return peer && peer->place && strcmp(peer->place->name, peer->name) == 0 &&
                   strcmp(peer->place->proof, proof) == 0
               ? peer
               : NULL;
}

bool peer_identify(struct request *request)
{
    struct mark mark;
    if (!request->peer_mark || request->peer)
        return true;
    if (!read_mark(request, &mark))
        return false;
    if ((request->peer = confirmed_sender(&mark)))
        return true;
    peer_ask_again(peers_find(mark.sender)); /* it may have just started */
    if ((request->peer = confirmed_sender(&mark)))
        return true;
    const struct peer *sender = peers_find(mark.sender);
    if (sender && sender->is_up)
        return mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN,
                           "the node %s does not confirm that it sent this request", sender->name);
    return mayfly_fail(&request->error, SERVE_ERROR_NODE_DOWN,
                       "the node %s cannot reach a node %s through its --peers, and so does not believe it",
                       node_name(), mark.sender);
}

bool peer_require(struct request *request)
{
    return peer_identify(request) && (request->peer || mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN,
                                                                   "this route is only for the other nodes"));
}

bool peer_agree_on_caller(struct request *request)
{
    if (!node_name())
        return true;
    const struct owner *owner = request->caller.owner;
    SCOPED(buffer_free) struct buffer ours = {0};
    buffer_printf(&ours, "%s%s", owner->name, owner->grant.role == ROLE_ADMIN ? " admin" : "");
    const char *theirs = request->peer_mark ? request_header(request, CALLER_HEADER) : NULL;
    if (theirs && strcmp(theirs, ours.data) != 0)
        return mayfly_fail(&request->error, SERVE_ERROR_NODE_DOWN,
                           "the nodes' keys differ: the node %s gives this key another name or role than the "
                           "node that passed the call on. Try again",
                           node_name());
    forward_remove_header(&request->incoming.headers, CALLER_HEADER);
    evhttp_add_header(&request->incoming.headers, CALLER_HEADER, ours.data);
    return true;
}
