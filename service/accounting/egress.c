/* Narrows the operator's allowlist, and counts connections by destination. Any thread may report one. */
#include "service/accounting/egress.h"

#include "common/report.h"
#include "service/accounting/metrics.h"
#include "service/runtime/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    DESTINATIONS_MAX = 64,
    RULES_MAX = 256,
};

struct destination {
    struct buffer members; /* of its JSON object */
    uint64_t count;
};

struct egress {
    struct mayfly_network *network;
    struct owner_metrics *metrics;
    pthread_mutex_t lock;
    struct destination *destinations;
    size_t count;
    uint64_t unlisted, denied;
};

static void on_attempt(void *context, const struct mayfly_network_attempt *attempt)
{
    struct egress *egress = context;
    struct buffer members = {0};
    buffer_append_byte(&members, '{');
    member_string(&members, "name", attempt->name[0] ? attempt->name : NULL);
    member_string(&members, "address", attempt->address[0] ? attempt->address : NULL);
    member_number(&members, "port", attempt->port);
    member_string(&members, "denied", attempt->denial);
    metrics.denied_connections += attempt->denial != NULL;
    egress->metrics->denied_connections += attempt->denial != NULL;

    pthread_mutex_lock(&egress->lock);
    egress->denied += attempt->denial != NULL;
    size_t place = 0;
    while (place < egress->count && strcmp(egress->destinations[place].members.data, members.data) != 0)
        place++;
    if (place < egress->count) {
        egress->destinations[place].count++;
    } else if (place == DESTINATIONS_MAX) {
        egress->unlisted++;
    } else {
        egress->destinations =
            allocated(reallocarray(egress->destinations, place + 1, sizeof(struct destination)));
        egress->destinations[egress->count++] = (struct destination){members, 1};
        members = (struct buffer){0};
    }
    pthread_mutex_unlock(&egress->lock);
    buffer_free(&members);
}

static bool is_within_operators_list(const char *entry)
{
    struct mayfly_error error;
    struct mayfly_network_request request = {.allow = (const char *[]){entry, NULL}};
    struct mayfly_network *network =
        mayfly_network_narrow(settings.defaults.limits.network, &request, &error);
    if (network)
        mayfly_network_free(network);
    return network;
}

static void list_entries(struct string_list *list, yyjson_val *entries, bool drop_outsiders)
{
    size_t index, count;
    yyjson_val *entry;
    yyjson_arr_foreach (entries, index, count, entry) {
        if (yyjson_is_str(entry) && (!drop_outsiders || is_within_operators_list(yyjson_get_str(entry))))
            string_list_add(list, yyjson_get_str(entry));
    }
}

struct egress *egress_open(struct egress_rules rules, struct mayfly_error *error)
{
    if (yyjson_arr_size(rules.allow) + yyjson_arr_size(rules.deny) > RULES_MAX) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "a request may have at most %d network rules", RULES_MAX);
        return NULL;
    }
    SCOPED(string_list_free) struct string_list allow = {0};
    SCOPED(string_list_free) struct string_list deny = {0};
    list_entries(&allow, rules.allow, rules.drop_outsiders);
    list_entries(&deny, rules.deny, false);

    struct egress *egress = allocated(malloc(sizeof *egress));
    *egress = (struct egress){.metrics = metrics_of(rules.owner), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!settings.defaults.limits.network && !allow.count && !deny.count)
        return egress;
    struct mayfly_network_request request = {.allow = allow.items,
                                             .deny = deny.items,
                                             .allow_others = rules.allow_others,
                                             .on_attempt = on_attempt,
                                             .context = egress};
    egress->network = mayfly_network_narrow(settings.defaults.limits.network, &request, error);
    if (egress->network)
        return egress;
    free(egress);
    return NULL;
}

static void forget_destinations(struct egress *egress)
{
    for (size_t i = 0; i < egress->count; i++)
        buffer_free(&egress->destinations[i].members);
    egress->count = egress->unlisted = egress->denied = 0;
}

void egress_close(struct egress *egress)
{
    if (!egress)
        return;
    if (egress->network)
        mayfly_network_free(egress->network);
    forget_destinations(egress);
    free(egress->destinations);
    free(egress);
}

const struct mayfly_network *egress_network(const struct egress *egress)
{
    return settings.defaults.limits.network ? egress->network : NULL;
}

void egress_divert(struct egress *egress, struct mayfly_network_diverter diverter)
{
    mayfly_network_divert(egress->network, diverter);
}

bool egress_has_destinations(const struct egress *egress)
{
    return egress->count;
}

void egress_take_destinations(struct egress *egress, struct buffer *line)
{
    static struct egress none = {.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!egress)
        egress = &none;
    pthread_mutex_lock(&egress->lock);
    member_json(line, "destinations", "[");
    for (size_t i = 0; i < egress->count; i++) {
        json_write_item(line);
        buffer_append_string(line, egress->destinations[i].members.data);
        member_number(line, "count", egress->destinations[i].count);
        buffer_append_byte(line, '}');
    }
    buffer_append_byte(line, ']');
    member_number(line, "unlisted_attempts", egress->unlisted);
    member_number(line, "denied_attempts", egress->denied);
    forget_destinations(egress);
    pthread_mutex_unlock(&egress->lock);
}

void egress_move_destinations(struct egress *to, struct egress *from)
{
    to->destinations = from->destinations;
    to->count = from->count;
    to->unlisted = from->unlisted;
    to->denied = from->denied;
    from->destinations = NULL;
    from->count = 0;
}
