/*
 * The nodes that this one has heard of. They are kept in the state folder, so that one which has left DNS is
 * still known to be missing after a restart. Of two accounts of a node, the later wins.
 */
#include "common/fields.h"
#include "common/files.h"
#include "frontends/nodes/places.h"
#include "service/runtime/durable.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define FORMAT_VERSION 1

static TAILQ_HEAD(, peer) roster = TAILQ_HEAD_INITIALIZER(roster);
static struct peer *twin; /* stands for another server that has this node's name */
static char version[TOKEN_SIZE], saved_version[TOKEN_SIZE];
static struct buffer path; /* empty if nothing is stored */
static struct fiber_lock saving;

static struct peer *first_serving(struct peer *peer)
{
    while (peer && peer->is_retired)
        peer = TAILQ_NEXT(peer, link);
    return peer;
}

struct peer *peers_first(void)
{
    return first_serving(TAILQ_FIRST(&roster));
}

struct peer *peers_next(struct peer *peer)
{
    return first_serving(TAILQ_NEXT(peer, link));
}

struct peer *roster_find(const char *name)
{
    struct peer *peer = TAILQ_FIRST(&roster);
    while (peer && !(peer->prefix[0] && strcmp(peer->name, name) == 0))
        peer = TAILQ_NEXT(peer, link);
    return peer;
}

struct peer *peers_find(const char *name)
{
    struct peer *peer = roster_find(name);
    return peer && !peer->is_retired ? peer : NULL;
}

struct peer *roster_named_by(const char *id)
{
    if (node_id_is_own(id))
        return twin && !twin->is_retired ? twin : NULL;
    struct peer *peer = TAILQ_FIRST(&roster);
    while (peer && !(peer->prefix[0] && strncmp(peer->prefix, id, NODE_PREFIX_SIZE - 1) == 0))
        peer = TAILQ_NEXT(peer, link);
    return peer;
}

struct peer *peers_named_by(const char *id)
{
    struct peer *peer = roster_named_by(id);
    return peer && !peer->is_retired ? peer : NULL;
}

bool peer_fail_because(const struct peer *peer, const char *cause, struct mayfly_error *error)
{
    return mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "the node %s is unavailable: %s. Try again", peer->name,
                       cause);
}

bool peer_fail(const struct peer *peer, struct mayfly_error *error)
{
    return peer_fail_because(peer, peer->why, error);
}

static struct peer *add(const char *name)
{
    struct peer *peer = allocated(calloc(1, sizeof *peer)), *later = TAILQ_FIRST(&roster);
    snprintf(peer->name, sizeof peer->name, "%s", name);
    peer->is_retired = true;
    while (later && strverscmp(later->name, name) < 0)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, peer, link);
    else
        TAILQ_INSERT_TAIL(&roster, peer, link);
    return peer;
}

void roster_stand_in(struct peer **stand_in, const char *label, const char *why)
{
    if (!*stand_in && !why)
        return;
    *stand_in = *stand_in ?: add(label);
    (*stand_in)->is_retired = !why;
    snprintf((*stand_in)->why, sizeof(*stand_in)->why, "%s", why ?: "");
}

static struct peer *find_or_add(const char *name)
{
    struct peer *peer = roster_find(name);
    if (!peer)
        node_write_prefix(name, (peer = add(name))->prefix);
    return peer;
}

static void set_retired(struct peer *peer, bool is_retired)
{
    if (peer->is_retired == is_retired)
        return;
    peer->is_retired = is_retired;
    peer->changed_s = fmax(clock_epoch_s(), peer->changed_s + 1);
    token_make(version);
}

void roster_retire(struct peer *peer)
{
    set_retired(peer, true);
}

/* The name of the node that the place stands for, or "" if that is not known yet. */
static const char *name_at(const struct place *place)
{
    return place->source->name[0] ? place->source->name : place->name;
}

static bool has_same_hash(const struct peer *peer)
{
    bool is_same = node_id_is_own(peer->prefix);
    for (struct peer *other = peers_first(); other; other = peers_next(other))
        is_same |= other != peer && strcmp(other->prefix, peer->prefix) == 0;
    return is_same;
}

static void settle_peer(struct peer *peer)
{
    struct place *best = NULL, *rival = NULL, *place;
    LIST_FOREACH (place, &places, link) {
        if (!place->is_listed || strcmp(name_at(place), peer->name) != 0)
            continue;
        if (best && best->answers && place->answers && strcmp(best->instance, place->instance) != 0)
            rival = place;
        else if (!best || (place->answers && !best->answers))
            best = place;
    }
    bool was_up = peer->is_up;
    char why[sizeof peer->why] = "";
    if (rival)
        snprintf(why, sizeof why, "two servers have that name, at %.100s and %.100s", best->label,
                 rival->label);
    else if (!best)
        snprintf(why, sizeof why, "no address in DNS answers to that name");
    else if (!best->answers)
        snprintf(why, sizeof why, "%.100s: %s", best->label, best->why);
    else if (has_same_hash(peer))
        snprintf(why, sizeof why, "another node's name has the same hash, so one of them must change");
    peer->is_up = !why[0];
    peer->place = best;
    if (peer->is_up && !was_up)
        report("the node %s is up, at %s", peer->name, best->label);
    else if (strcmp(why, peer->why) != 0 && (!best || best->rounds.begun))
        report("the node %s is down: %s", peer->name, why);
    snprintf(peer->why, sizeof peer->why, "%s", why);
}

static void settle_twin(void)
{
    struct place *place = LIST_FIRST(&places);
    while (place && !(place->is_listed && place->answers && strcmp(place->name, node_name()) == 0 &&
                      strcmp(place->instance, identity_instance()) != 0))
        place = LIST_NEXT(place, link);
    SCOPED(buffer_free) struct buffer why = {0};
    if (place)
        buffer_printf(&why, "two servers have that name, this one and that at %s", place->label);
    if (place && (!twin || twin->is_retired))
        report("the node %s is in conflict: %s", node_name(), why.data);
    roster_stand_in(&twin, node_name(), why.data);
}

void roster_settle(void)
{
    struct place *place;
    LIST_FOREACH (place, &places, link) {
        const char *name = name_at(place);
        roster_stand_in(&place->stand_in, place->label, place->is_listed && !name[0] ? place->why : NULL);
        if (place->stand_in)
            place->stand_in->place = place;
        if (place->is_listed && (place->answers || place->source->name[0]) && strcmp(name, node_name()) != 0)
            set_retired(find_or_add(name), false);
    }
    for (struct peer *peer = peers_first(); peer; peer = peers_next(peer)) {
        if (peer->prefix[0] && !sources_have_dns() && !source_named(peer->name))
            set_retired(peer, true);
        else if (peer->prefix[0])
            settle_peer(peer);
    }
    settle_twin();
}

const char *roster_version(void)
{
    return version;
}

void roster_write(struct buffer *text)
{
    buffer_append_byte(text, '{');
    member_number(text, "version", FORMAT_VERSION);
    member_json(text, "nodes", "[");
    struct peer *peer;
    TAILQ_FOREACH (peer, &roster, link) {
        if (!peer->prefix[0])
            continue;
        json_write_item(text);
        buffer_append_byte(text, '{');
        member_string(text, "name", peer->name);
        member_bool(text, "retired", peer->is_retired);
        member_number(text, "changed", peer->changed_s);
        buffer_append_byte(text, '}');
    }
    buffer_append_string(text, "]}\n");
}

bool roster_merge(struct mayfly_bytes text)
{
    struct mayfly_error error;
    SCOPED(document_free) yyjson_doc *document = json_parse(text, &error);
    yyjson_val *root = yyjson_doc_get_root(document), *nodes = json_get(root, "nodes"), *node;
    uint64_t format;
    if (!json_get_uint64(json_get(root, "version"), &format) || format != FORMAT_VERSION ||
        !yyjson_is_arr(nodes))
        return false;
    size_t index, count;
    yyjson_arr_foreach (nodes, index, count, node) {
        const char *name = json_get_text(node, "name");
        double changed_s;
        if (!node_check_name(name, &error) || !json_get_double(json_get(node, "changed"), &changed_s) ||
            !isfinite(changed_s))
            return false;
        struct peer *peer = strcmp(name, node_name()) == 0 ? NULL : find_or_add(name);
        if (peer && changed_s > peer->changed_s) {
            peer->is_retired = yyjson_is_true(json_get(node, "retired"));
            peer->changed_s = changed_s;
            token_make(version);
        }
    }
    return true;
}

bool roster_open(const char *state, struct mayfly_error *error)
{
    token_make(version);
    if (!state)
        return true;
    draft_sweep(state);
    buffer_printf(&path, "%s/nodes.json", state);
    SCOPED(buffer_free) struct buffer text = {0};
    if (!files_read_whole(&text, path.data))
        return errno == ENOENT ||
               mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "cannot read %s: %s", path.data, strerror(errno));
    return roster_merge(buffer_bytes(&text)) ||
           mayfly_fail(error, MAYFLY_ERROR_DAMAGED,
                       "%s is damaged, or from a later release; if it is removed, the nodes are learnt again",
                       path.data);
}

bool roster_save(struct mayfly_error *error)
{
    FIBER_LOCKED(&saving);
    if (!path.size || strcmp(version, saved_version) == 0)
        return true;
    SCOPED(buffer_free) struct buffer text = {0};
    roster_write(&text);
    snprintf(saved_version, sizeof saved_version, "%s", version);
    if (durable_replace(path.data, buffer_bytes(&text), error))
        return true;
    saved_version[0] = '\0';
    return false;
}
