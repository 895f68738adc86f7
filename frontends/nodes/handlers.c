/* The routes by which nodes learn of each other, and those by which an operator sees and retires them. */
#include "common/json.h"
#include "frontends/nodes/places.h"
#include "service/runtime/owner.h"

static bool check_is_node(struct request *request)
{
    return node_name() ||
           mayfly_fail(&request->error, MAYFLY_ERROR_NOT_FOUND, "the server was started without --node");
}

bool nodes_hello(struct request *request)
{
    if (!check_is_node(request))
        return false;
    const char *asker = request_query(request, "from") ?: "";
    struct peer *peer = peers_find(asker);
    /* It has come back. Two nodes that each find fault with the other must not hurry each other for ever. */
    static double hurried_s = -INFINITY;
    if (!(peer && peer->is_up) && strcmp(asker, node_name()) != 0 && clock_now_s() > hurried_s + 0.5) {
        hurried_s = clock_now_s();
        peer_hurry(peer);
    }
    char proof[SHA256_HEX_SIZE];
    identity_write_proof(asker, proof);
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "node", node_name());
    member_string(&reply, "instance", identity_instance());
    member_string(&reply, "proof", proof);
    member_string(&reply, "roster", roster_version());
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool nodes_send_roster(struct request *request)
{
    struct buffer reply = {0};
    roster_write(&reply);
    return request_reply_json(request, HTTP_OK, &reply);
}

static void write_node(struct buffer *text, const char *name, const char *prefix, const char *why)
{
    json_write_item(text);
    buffer_append_byte(text, '{');
    member_string(text, "name", name);
    member_string(text, "id_prefix", prefix[0] ? prefix : NULL);
    member_bool(text, "up", !why);
    member_string(text, "error", why);
    buffer_append_byte(text, '}');
}

bool nodes_list(struct request *request)
{
    peers_refresh();
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "node", node_name());
    member_json(&reply, "nodes", "[");
    if (node_name()) {
        char prefix[NODE_PREFIX_SIZE];
        node_write_prefix(node_name(), prefix);
        write_node(&reply, node_name(), prefix, NULL);
    }
    for (struct peer *peer = peers_first(); peer; peer = peers_next(peer))
        write_node(&reply, peer->name, peer->prefix, peer->is_up ? NULL : peer->why);
    buffer_append_string(&reply, "]}");
    return request_reply_json(request, HTTP_OK, &reply);
}

bool nodes_retire(struct request *request)
{
    struct mayfly_error *error = &request->error;
    const char *name = request->parameter;
    if (!check_is_node(request))
        return false;
    if (request->caller.owner->grant.role != ROLE_ADMIN && owners_sharing > 1)
        return mayfly_fail(error, SERVE_ERROR_FORBIDDEN, "only an admin's key may retire a node");
    struct peer *peer = roster_find(name);
    if (peer && !peer->is_retired)
        peer_ask_again(peer);
    if (strcmp(name, node_name()) == 0 || (peer && !peer->is_retired && peer->place && peer->place->answers))
        return mayfly_fail(error, SERVE_ERROR_CONFLICT, "the node %s is up: stop it first", name);
    if (!peer)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "there is no node %.64s", name);
    if (source_named(name))
        return mayfly_fail(error, SERVE_ERROR_CONFLICT, "--peers names the node %s: take it out of that",
                           name);
    roster_retire(peer);
    return roster_save(error) && request_reply_empty(request, HTTP_NOCONTENT);
}
