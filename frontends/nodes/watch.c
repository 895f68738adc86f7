/* Keeps asking: each DNS name of --peers for its addresses, and each address who it is. */
#include "common/fields.h"
#include "frontends/http/certificates.h"
#include "frontends/nodes/places.h"
#include "service/runtime/work.h"

#include <stdio.h>
#include <stdlib.h>

#define ROUND_S 2
#define ROUND_GAP_S 0.02 /* the least, however often a round is asked for */
#define PATIENCE_S 2     /* of a request, for a round that it asked for */
#define WAKING_S 0.5     /* the same, for a node that has been silent */

struct place_list places;
static struct fiber_condition round_ended;
static bool is_closing;

/* ---- Rounds ---- */

/* Rounds are timed from start to start, so a silent node nearly always has a question waiting for it. */
static bool begin_round(struct rounds *rounds)
{
    double soonest_s = clock_now_s() + ROUND_GAP_S, due_s = fmax(soonest_s, rounds->began_s + ROUND_S);
    while (rounds->begun && !is_closing && fiber_sleep(rounds->wanted > rounds->begun ? soonest_s : due_s))
        continue;
    rounds->began_s = clock_now_s();
    rounds->begun += !is_closing;
    return !is_closing;
}

static void end_round(struct rounds *rounds)
{
    rounds->ended = rounds->begun;
    fiber_broadcast(&round_ended);
}

static void stop_rounds(struct rounds *rounds)
{
    *rounds = (struct rounds){0};
    fiber_broadcast(&round_ended);
}

/* Asks for a round that begins after now, and returns its number. */
static uint64_t hurry(struct rounds *rounds)
{
    if (rounds->fiber)
        fiber_wake(rounds->fiber);
    return rounds->wanted = rounds->begun + 1;
}

static void await_round(struct rounds *rounds, uint64_t number, double deadline_s)
{
    while (rounds->fiber && rounds->ended < number && !fiber_cancelled() &&
           fiber_wait(&round_ended, deadline_s))
        continue;
}

/* ---- DNS ---- */

struct lookup {
    const struct source *source;
    struct addrinfo *found;
    int problem;
};

static void look_up(void *argument)
{
    struct lookup *lookup = argument;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->problem = getaddrinfo(lookup->source->host, lookup->source->port, &hints, &lookup->found);
}

static void lookup_free(struct lookup *lookup)
{
    if (lookup->found)
        freeaddrinfo(lookup->found);
}

/* ---- One address ---- */

static bool copy_member(yyjson_val *object, const char *key, char *text, size_t size)
{
    const char *value = json_get_text(object, key);
    return value[0] && snprintf(text, size, "%s", value) < (int)size;
}

static bool read_hello(struct place *place, const struct peer_call *call, struct mayfly_error *error)
{
    if (call->status != HTTP_OK)
        return peer_call_fail(call, error);
    SCOPED(document_free) yyjson_doc *document = json_parse(buffer_bytes(&call->reply), error);
    yyjson_val *root = yyjson_doc_get_root(document);
    const char *name = json_get_text(root, "node"), *expected = place->source->name;
    if (!node_check_name(name, error) ||
        !copy_member(root, "instance", place->instance, sizeof place->instance) ||
        !copy_member(root, "proof", place->proof, sizeof place->proof) ||
        !copy_member(root, "roster", place->roster, sizeof place->roster))
        return mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "what answers there is not a node of Mayfly");
    snprintf(place->name, sizeof place->name, "%s", name);
    return !expected[0] || strcmp(name, expected) == 0 ||
           mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "the server there says that its name is %s", name);
}

static bool say_hello(struct place *place, bool *is_silent, struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer target = {0};
    buffer_printf(&target, PEER_PATHS "hello?from=%s", node_name());
    SCOPED(peer_call_free) struct peer_call call = {.target = target.data, .timeout_s = NODE_SILENCE_S};
    return place_call(place, &call, is_silent, error) && read_hello(place, &call, error);
}

static void set_address(struct place *place, const struct addrinfo *address)
{
    memcpy(&place->address, address->ai_addr, place->address_size = address->ai_addrlen);
}

/* The host of a NAME=URL is looked up again only while it does not answer. */
static bool find_and_say_hello(struct place *place, bool *is_silent, struct mayfly_error *error)
{
    if (place->answers || !place->source->name[0])
        return say_hello(place, is_silent, error);
    SCOPED(lookup_free) struct lookup lookup = {.source = place->source};
    work_run(look_up, &lookup);
    if (lookup.problem)
        return mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "%s", gai_strerror(lookup.problem));
    for (const struct addrinfo *address = lookup.found; address; address = address->ai_next) {
        set_address(place, address);
        if (say_hello(place, is_silent, error))
            return true;
    }
    return false;
}

static void probe(struct place *place)
{
    struct place before = *place;
    struct mayfly_error error;
    bool is_silent = false, answers = find_and_say_hello(place, &is_silent, &error);
    if (is_closing)
        return;
    place->answers = answers;
    place->is_silent = is_silent;
    snprintf(place->why, sizeof place->why, "%.*s", (int)sizeof place->why - 1, answers ? "" : error.message);
    /* A node that refuses may be shutting down, and still finishing the calls that it has. */
    if (is_silent)
        links_cut(place);
    if (answers != before.answers || strcmp(place->why, before.why) != 0 ||
        strcmp(place->instance, before.instance) != 0)
        roster_settle();
}

static void exchange_rosters(struct place *place)
{
    char version[sizeof place->roster]; /* The place's may change while this sleeps. */
    memcpy(version, place->roster, sizeof version);
    struct mayfly_error error;
    SCOPED(peer_call_free)
    struct peer_call call = {peers_find(place->name), .target = PEER_PATHS "roster",
                             .timeout_s = NODE_SILENCE_S};
    if (sources_have_dns() && place->answers && call.peer &&
        strcmp(place->roster, place->merged_roster) != 0 &&
        place_call(place, &call, &(bool){false}, &error) && call.status == HTTP_OK &&
        roster_merge(buffer_bytes(&call.reply))) {
        memcpy(place->merged_roster, version, sizeof version);
        roster_settle();
    }
    static bool has_failed;
    bool is_saved = roster_save(&error);
    if (!is_saved && !has_failed)
        report("%s", error.message);
    has_failed = !is_saved;
}

bool peer_learn_roster(struct peer *peer)
{
    struct place *place = peer->place;
    if (place)
        exchange_rosters(place);
    return !sources_have_dns() || (place && strcmp(place->roster, place->merged_roster) == 0);
}

static void watch_place(void *argument)
{
    struct place *place = argument;
    while (begin_round(&place->rounds) && place->is_listed) {
        probe(place);
        end_round(&place->rounds);
        exchange_rosters(place);
    }
    stop_rounds(&place->rounds);
}

static struct place *list_place(const struct source *source, const char *host)
{
    char label[sizeof((struct place *)NULL)->label];
    snprintf(label, sizeof label, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, source->port);
    struct place *place = LIST_FIRST(&places);
    while (place && !(place->source == source && strcmp(place->label, label) == 0))
        place = LIST_NEXT(place, link);
    if (!place) {
        place = allocated(calloc(1, sizeof *place));
        place->source = source;
        snprintf(place->label, sizeof place->label, "%s", label);
        LIST_INSERT_HEAD(&places, place, link);
    }
    place->is_listed = true;
    if (!place->rounds.fiber) {
        place->answers = place->is_silent = false;
        place->name[0] = '\0';
        snprintf(place->why, sizeof place->why, "%s", "it has yet to answer");
        place->rounds.fiber = allocated(fiber_start(watch_place, place));
    }
    return place;
}

/* ---- A DNS name whose addresses are the nodes ---- */

/* When DNS fails, the addresses that it last gave stay: each must still say who it is. */
static void resolve(struct source *source)
{
    SCOPED(lookup_free) struct lookup lookup = {.source = source};
    work_run(look_up, &lookup);
    if (is_closing)
        return;
    if (lookup.problem) {
        SCOPED(buffer_free) struct buffer why = {0};
        buffer_printf(&why, "that DNS name gives no address: %s", gai_strerror(lookup.problem));
        if (!source->stand_in->is_retired && strcmp(why.data, source->stand_in->why) != 0) {
            report("cannot find the nodes at %s: %s", source->host, gai_strerror(lookup.problem));
            roster_stand_in(&source->stand_in, source->host, why.data);
        }
        return;
    }
    roster_stand_in(&source->stand_in, source->host, NULL);
    struct place *place;
    LIST_FOREACH (place, &places, link)
        place->is_listed &= place->source != source;
    for (const struct addrinfo *address = lookup.found; address; address = address->ai_next) {
        char host[NI_MAXHOST];
        if (getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST) ==
            0)
            set_address(list_place(source, host), address);
    }
    roster_settle();
}

static void watch_source(void *argument)
{
    struct source *source = argument;
    while (begin_round(&source->rounds)) {
        resolve(source);
        end_round(&source->rounds);
    }
    stop_rounds(&source->rounds);
}

/* ---- What the rest of the server calls ---- */

bool nodes_start(const char *url, const char *state, struct mayfly_error *error)
{
    if (!node_name())
        return true;
    if (!roster_open(state, error))
        return false;
    for (struct source *source = sources; source < sources + source_count; source++) {
        if (source->is_tls && !certificates_prepare_client(error))
            return false;
        if (!source->port[0])
            snprintf(source->port, sizeof source->port, "%s", strrchr(url, ':') + 1);
        if (source->name[0]) {
            list_place(source, source->host);
        } else {
            roster_stand_in(&source->stand_in, source->host, "that DNS name has yet to give its addresses");
            source->rounds.fiber = allocated(fiber_start(watch_source, source));
        }
    }
    roster_settle();
    return true;
}

void nodes_shut_down(void)
{
    is_closing = true;
    double deadline_s = clock_now_s() + PATIENCE_S;
    for (struct source *source = sources; source < sources + source_count; source++) {
        hurry(&source->rounds);
        await_round(&source->rounds, UINT64_MAX, deadline_s);
    }
    struct place *place;
    LIST_FOREACH (place, &places, link) {
        if (place->rounds.fiber)
            fiber_cancel(place->rounds.fiber);
        await_round(&place->rounds, UINT64_MAX, deadline_s);
    }
}

static bool is_worth_asking(const struct place *place)
{
    return place->is_listed && !place->answers && !place->is_silent;
}

/* Looks up the DNS names, and then asks each address that may have come back. */
static void look_again(double deadline_s)
{
    for (struct source *source = sources; source < sources + source_count; source++)
        await_round(&source->rounds, hurry(&source->rounds), deadline_s);
    struct place *place;
    LIST_FOREACH (place, &places, link)
        if (is_worth_asking(place))
            hurry(&place->rounds);
    LIST_FOREACH (place, &places, link)
        if (is_worth_asking(place))
            await_round(&place->rounds, place->rounds.wanted, deadline_s);
}

void peers_refresh(void)
{
    struct peer *peer = peers_first();
    while (peer && (peer->is_up || (peer->place && peer->place->is_silent)))
        peer = peers_next(peer);
    if (peer)
        look_again(clock_now_s() + PATIENCE_S);
}

bool peer_check(struct peer *peer, struct mayfly_error *error)
{
    if (!peer->is_up && !(peer->place && peer->place->is_silent))
        look_again(clock_now_s() + PATIENCE_S);
    return peer->is_up || peer_fail(peer, error);
}

static bool is_any_silent(void)
{
    struct place *place = LIST_FIRST(&places);
    while (place && !(place->is_listed && place->is_silent))
        place = LIST_NEXT(place, link);
    return place;
}

/* A node is silent while it prepares its image, and its first client may come just before its answer. */
bool peer_await(struct peer *peer, struct mayfly_error *error)
{
    if (peer_check(peer, error))
        return true;
    double deadline_s = clock_now_s() + WAKING_S;
    while (!peer->is_up && is_any_silent() && !fiber_cancelled() && fiber_wait(&round_ended, deadline_s))
        continue;
    return peer->is_up || peer_fail(peer, error);
}

void peer_hurry(struct peer *peer)
{
    if (peer && peer->place)
        hurry(&peer->place->rounds);
    for (struct source *source = sources; source < sources + source_count; source++)
        hurry(&source->rounds);
}

void peer_ask_again(struct peer *peer)
{
    double deadline_s = clock_now_s() + PATIENCE_S;
    struct place *place = peer ? peer->place : NULL;
    uint64_t number = place ? hurry(&place->rounds) : 0;
    look_again(deadline_s);
    if (place)
        await_round(&place->rounds, number, deadline_s);
}
