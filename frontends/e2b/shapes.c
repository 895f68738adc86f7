/* The objects that several of E2B's routes take or give. */
#include "common/fields.h"
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/ports.h"
#include "frontends/e2b/secrets.h"
#include "service/runtime/settings.h"
#include "service/templates/template.h"

#include <string.h>

#define DEFAULT_TIMEOUT_S 300

struct sandbox *e2b_named_sandbox(struct request *request)
{
    struct sandbox *sandbox = sandbox_find(request->caller.owner, request->parameter);
    if (!sandbox)
        mayfly_fail(&request->error, MAYFLY_ERROR_NOT_FOUND, "the sandbox %.64s was not found",
                    request->parameter);
    return sandbox;
}

void e2b_write_owner(struct buffer *text, const struct owner *owner)
{
    if (owner != &owner_default)
        member_string(text, "mayflyOwner", owner->name);
}

static void open_sandbox_object(struct buffer *text, const struct sandbox *sandbox)
{
    buffer_append_byte(text, '{');
    member_string(text, "sandboxID", sandbox->id);
    member_string(text, "templateID", sandbox->made_from);
    member_string(text, "clientID", "mayfly");
    member_string(text, "envdVersion", ENVD_VERSION);
    member_string(text, "domain", e2b_domain());
    const struct template *template = template_find(NULL, sandbox->made_from, &(struct mayfly_error){0});
    if (template && owner_sees(sandbox->owner, template->owner) &&
        strcmp(template->id, sandbox->made_from) == 0)
        member_string(text, "alias", template->name);
    member_number(text, "cpuCount", 1);
    if (sandbox->asked_cores > 1)
        member_number(text, "mayflyAskedCpuCount", sandbox->asked_cores);
    member_number(text, "memoryMB", sandbox->limits.memory_mib);
    member_bool(text, "mayflyRolledBack", sandbox->rolled_back);
}

void e2b_write_access(struct buffer *text, const struct sandbox *sandbox)
{
    open_sandbox_object(text, sandbox);
    member_string(text, "envdAccessToken", sandbox_access_token(sandbox));
    member_string(text, "trafficAccessToken", sandbox_traffic_token(sandbox));
    buffer_append_byte(text, '}');
}

static void write_network(struct buffer *text, const struct sandbox *sandbox)
{
    SCOPED(document_free) yyjson_doc *document = value_revive(sandbox->network);
    static const char *const keys[][2] = {{"allow", "allowOut"}, {"deny", "denyOut"}};
    member_json(text, "network", "{");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        yyjson_val *entries = json_get(yyjson_doc_get_root(document), keys[i][0]);
        if (entries)
            member_value(text, keys[i][1], entries);
    }
    e2b_write_header_rules(text, sandbox->header_rules);
    e2b_write_port_rules(text, &sandbox->ports);
    buffer_append_byte(text, '}');
}

void e2b_write_detail(struct buffer *text, const struct sandbox *sandbox)
{
    bool paused = sandbox->state == SANDBOX_PAUSED;
    open_sandbox_object(text, sandbox);
    e2b_write_owner(text, sandbox->owner);
    member_string(text, "state", paused ? "paused" : "running");
    member_time(text, "startedAt", sandbox->created_s);
    member_time(text, "endAt",
                paused && sandbox->pause_reason != PAUSE_IDLE ? sandbox->saved_s : sandbox->end_s);
    member_number(text, "diskSizeMB", sandbox->limits.disk_mib ?: sandbox->limits.memory_mib);
    member_json(text, "metadata", sandbox->metadata);
    member_bool(text, "mayflyHasIdempotencyKey", sandbox->name[0]);
    if (sandbox->retention_s)
        member_number(text, "pausedRetentionSeconds", sandbox->retention_s);
    else
        member_json(text, "pausedRetentionSeconds", "null");
    if (paused && sandbox->retention_s)
        member_time(text, "expiresAt", sandbox_expiry_s(sandbox));
    else
        member_json(text, "expiresAt", "null");
    write_network(text, sandbox);
    member_json(text, "lifecycle", "{");
    member_bool(text, "autoResume", sandbox->auto_resume);
    member_string(text, "onTimeout", sandbox->auto_pause ? "pause" : "kill");
    buffer_append_string(text, "}}");
}

void e2b_write_snapshot(struct buffer *text, const struct sandbox *snapshot)
{
    buffer_append_byte(text, '{');
    member_string(text, "snapshotID", snapshot->id);
    e2b_write_owner(text, snapshot->owner);
    member_json(text, "names", "[");
    if (snapshot->name[0])
        json_write_c_string(text, snapshot->name);
    buffer_append_string(text, "]}");
}

bool e2b_read_timeout(yyjson_val *body, double *timeout_s, struct mayfly_error *error)
{
    *timeout_s = DEFAULT_TIMEOUT_S < settings.max_life_s ? DEFAULT_TIMEOUT_S : settings.max_life_s;
    double asked_s = *timeout_s;
    if (!field_number(body, "timeout", 0, UINT32_MAX, &asked_s, error))
        return false;
    /* Older clients send their default themselves, and must work with a server whose limit is below it. */
    if (asked_s > settings.max_life_s && asked_s != DEFAULT_TIMEOUT_S)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a timeout of %g s is more than this server's --max-life of %g", asked_s,
                           settings.max_life_s);
    *timeout_s = asked_s;
    return true;
}

bool e2b_refuse_member(yyjson_val *object, const char *key, struct mayfly_error *error)
{
    yyjson_val *value = json_get(object, key);
    return !value || yyjson_is_false(value) || (!yyjson_is_true(value) && !yyjson_get_len(value)) ||
           mayfly_fail(error, SERVE_ERROR_UNSUPPORTED, "Mayfly does not support \"%s\"", key);
}

bool e2b_require_memory(yyjson_val *object, const char *key, struct mayfly_error *error)
{
    return !yyjson_is_false(json_get(object, key)) ||
           mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                       "Mayfly does not support keeping a sandbox's files without its memory");
}

bool e2b_check_size(yyjson_val *body, uint32_t memory_mib, struct mayfly_error *error)
{
    uint64_t cores = 1, asked_mib = memory_mib;
    if (!field_count(body, "cpuCount", 1, UINT32_MAX, &cores, error) ||
        !field_count(body, "memoryMB", 1, UINT32_MAX, &asked_mib, error))
        return false;
    return asked_mib == memory_mib ||
           mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                       "Mayfly does not support changing a sandbox's memory from %u MiB", memory_mib);
}

bool e2b_read_network(yyjson_val *body, yyjson_val *rules, struct buffer *network, struct mayfly_error *error)
{
    static const char *const unsupported[] = {"egressProxy", "dnsServers", "httpsPorts"};
    for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; i++)
        if (!e2b_refuse_member(rules, unsupported[i], error))
            return false;
    /* True, the clients' default, grants nothing: it leaves the matter to the operator's list. */
    bool allow_others = true;
    SCOPED(string_list_free) struct string_list checked = {0};
    if (!field_bool(body, "allow_internet_access", &allow_others, error) ||
        !field_strings(rules, "allowOut", &checked, error) ||
        !field_strings(rules, "denyOut", &checked, error))
        return false;
    buffer_append_string(network, "{\"allow\":");
    json_write_value(network, json_get(rules, "allowOut"), JSON_ASCII);
    member_value(network, "deny", json_get(rules, "denyOut"));
    member_bool(network, "allow_others", allow_others);
    buffer_append_byte(network, '}');
    return true;
}

int e2b_write_error(struct buffer *body, const struct mayfly_error *error)
{
    buffer_printf(body, "{\"code\":%d", error_names_of(error->kind)->status);
    member_string(body, "message", error->message);
    buffer_append_byte(body, '}');
    return error_names_of(error->kind)->status;
}

int e2b_write_connect_error(struct buffer *body, const struct mayfly_error *error)
{
    buffer_printf(body, "{\"code\":\"%s\"", error_names_of(error->kind)->connect_code);
    member_string(body, "message", error->message);
    buffer_append_byte(body, '}');
    return error_names_of(error->kind)->status;
}
