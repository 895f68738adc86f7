/* New sandboxes: from a template, an image or a snapshot, or as forks of another. */
#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/ports.h"
#include "frontends/e2b/secrets.h"
#include "service/runtime/settings.h"
#include "service/secrets/header_rules.h"
#include "service/templates/template.h"

#include <stdlib.h>
#include <string.h>

enum {
    FORKS_MAX = 100
};

/* Replaces a JSON object by one with the members of `changes` on top of its own. */
static void merge_into(char **object, yyjson_val *changes)
{
    SCOPED(document_free) yyjson_doc *old = value_revive(*object);
    yyjson_val *sources[] = {yyjson_doc_get_root(old), changes}, *name, *value;
    struct buffer merged = {0};
    buffer_append_byte(&merged, '{');
    for (size_t i = 0; i < 2; i++) {
        size_t index, count;
        yyjson_obj_foreach (sources[i], index, count, name, value) {
            if (sources[i] != changes && json_get(changes, yyjson_get_str(name)))
                continue;
            member_value(&merged, yyjson_get_str(name), value);
        }
    }
    buffer_append_byte(&merged, '}');
    free(*object);
    *object = merged.data;
}

/* The member "mayfly" holds Mayfly's own limits, which E2B has no words for. */
static bool read_limits(yyjson_val *body, struct sandbox *sandbox, const struct starter *starter,
                        struct mayfly_error *error)
{
    const struct sandbox *snapshot = starter->snapshot;
    yyjson_val *own = NULL;
    struct asked_limits asked;
    if (!field_object(body, "mayfly", &own, error) || !settings_read_limits(own, &asked, error))
        return false;
    if (asked.allow || json_get(own, "image"))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a sandbox's image is its \"templateID\", and its allowlist is in \"network\"");
    if (snapshot && yyjson_obj_size(own))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a sandbox made from a snapshot, or from a template with a start command, keeps "
                           "the limits of that");
    if (!snapshot) {
        if (starter->build && !json_get(own, "memory_mib"))
            asked.limits.memory_mib = starter->build->memory_mib;
        if (starter->build && !json_get(own, "disk_mib")) {
            asked.limits.disk_mib = starter->build->disk_mib;
            asked.has_disk = true;
        }
        uint64_t memory_mib = asked.limits.memory_mib;
        if (!field_count(body, "memoryMB", LIMIT_MEMORY_MIB_MIN, MAYFLY_MEMORY_MIB_MAX, &memory_mib, error))
            return false;
        sandbox->limits = asked.limits;
        sandbox->limits.memory_mib = memory_mib;
        settings_equip_sandbox(&sandbox->limits, sandbox->image, asked.has_disk);
    }
    return (snapshot || settings_check_limits(&sandbox->limits, error)) &&
           field_count(body, "cpuCount", 1, UINT32_MAX, &sandbox->asked_cores, error) &&
           e2b_check_size(body, sandbox->limits.memory_mib, error);
}

static bool read_lifecycle(yyjson_val *body, struct sandbox *sandbox, struct mayfly_error *error)
{
    yyjson_val *auto_resume = NULL;
    sandbox->auto_pause = sandbox->auto_resume = false;
    sandbox->retention_s = 0;
    return e2b_read_timeout(body, &sandbox->timeout_s, error) &&
           field_bool(body, "autoPause", &sandbox->auto_pause, error) &&
           e2b_require_memory(body, "autoPauseMemory", error) &&
           field_object(body, "autoResume", &auto_resume, error) &&
           field_bool(auto_resume, "enabled", &sandbox->auto_resume, error) &&
           field_number(body, "pausedRetentionSeconds", 1, UINT32_MAX, &sandbox->retention_s, error);
}

static bool read_contents(yyjson_val *body, struct sandbox *sandbox, struct mayfly_error *error)
{
    yyjson_val *metadata = NULL, *environment = NULL, *rules = NULL;
    SCOPED(buffer_free) struct buffer network = {0};
    SCOPED(buffer_free) struct buffer header_rules = {0};
    if (!field_string_map(body, "metadata", &metadata, error) ||
        !field_metadata(body, "metadata", &metadata, error) ||
        !field_environment(body, "envVars", &environment, error) ||
        !field_object(body, "network", &rules, error) || !e2b_read_network(body, rules, &network, error) ||
        !e2b_read_header_rules(rules, &header_rules, error) ||
        !e2b_read_port_rules(rules, &sandbox->ports, error) || !e2b_refuse_member(body, "mcp", error) ||
        !e2b_refuse_member(body, "iam", error) || !e2b_refuse_member(body, "volumeMounts", error))
        return false;
    free(sandbox->metadata);
    sandbox->metadata = value_keep(metadata, "{}");
    if (yyjson_obj_size(environment))
        merge_into(&sandbox->environment, environment);
    sandbox_set(&sandbox->network, network.data);
    if (json_get(rules, "rules"))
        sandbox_set(&sandbox->header_rules, header_rules.data);
    return true;
}

/* Starts the sandbox that the body describes. Returns it held. */
static struct sandbox *create(struct request *request, yyjson_val *body, const char *template)
{
    struct mayfly_error *error = &request->error;
    SCOPED(starter_free) struct starter starter = {0};
    if (!starter_find(&starter, request->caller.owner, template, error) ||
        (starter.snapshot && !sandbox_check_usable(starter.snapshot, error)))
        return NULL;
    struct sandbox *sandbox =
        starter.snapshot ? sandbox_new_like(starter.snapshot) : sandbox_new(request->caller.owner);
    /* An admin may start from another's snapshot, whose rules must not spend the admin's secrets. */
    if (!owner_has(request->caller.owner, sandbox->owner))
        sandbox_set(&sandbox->header_rules, HEADER_RULES_NONE);
    sandbox->owner = request->caller.owner;
    sandbox_set(&sandbox->name, request_header(request, "Idempotency-Key") ?: "");
    sandbox_set(&sandbox->made_from, template);
    sandbox_set(&sandbox->image, starter.image);
    if (starter.build) {
        build_equip(starter.build, sandbox);
        starter.build->template->spawn_count++;
        starter.build->template->spawned_s = sandbox->created_s;
    }
    if (!read_limits(body, sandbox, &starter, error) || !read_lifecycle(body, sandbox, error) ||
        !read_contents(body, sandbox, error) || !sandbox_start(sandbox, starter.snapshot, error))
        sandbox_drop(&sandbox);
    return sandbox;
}

bool e2b_create(struct request *request)
{
    const char *template = "base";
    yyjson_val *body = request_json(request);
    if (!body || !field_string(body, "templateID", &template, &request->error))
        return false;
    if (e2b_take_over_repeated(request) || e2b_take_over_repeatable(request))
        return request->replied;
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_find_earlier(request);
    /* A repeat may make the sandbox while this request waits for its template to be copied. */
    if (!sandbox && node_name() && request_header(request, "Idempotency-Key")) {
        SCOPED(starter_free) struct starter starter = {0};
        if (!starter_find(&starter, request->caller.owner, template, &request->error))
            return false;
        sandbox = e2b_find_earlier(request);
    }
    if (!sandbox && !(sandbox = create(request, body, template)))
        return false;
    /* Its client will never learn its id. One with a key can be asked for again, or may be another's. */
    if (!sandbox->name[0] && fiber_cancelled_by_now()) {
        sandbox_kill(sandbox);
        return error_cancelled(&request->error);
    }
    struct buffer reply = {0};
    e2b_write_access(&reply, sandbox);
    return request_reply_json(request, HTTP_CREATED, &reply);
}

/* Returns the fork held, even if it did not start. */
static struct sandbox *write_fork(struct buffer *reply, struct sandbox *snapshot, const char *template,
                                  double timeout_s)
{
    struct sandbox *fork = sandbox_new_like(snapshot);
    sandbox_set(&fork->made_from, template);
    fork->timeout_s = timeout_s;
    struct mayfly_error error;
    json_write_item(reply);
    if (sandbox_start(fork, snapshot, &error)) {
        buffer_append_string(reply, "{\"sandbox\":");
        e2b_write_access(reply, fork);
    } else {
        buffer_append_string(reply, "{\"error\":");
        errors_send(e2b_write_error, reply, &error);
    }
    buffer_append_byte(reply, '}');
    return fork;
}

bool e2b_fork(struct request *request)
{
    struct mayfly_error *error = &request->error;
    uint64_t count = 1;
    double timeout_s;
    SCOPED(sandbox_drop) struct sandbox *source = e2b_named_sandbox(request);
    yyjson_val *body = source ? request_json(request) : NULL;
    if (!body || !field_count(body, "count", 1, FORKS_MAX, &count, error) ||
        !e2b_read_timeout(body, &timeout_s, error))
        return false;
    SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_take(source, "", true, error);
    if (!snapshot)
        return false;
    SCOPED(buffer_free) struct buffer reply = {0};
    struct sandbox *forks[FORKS_MAX];
    size_t made = 0;
    buffer_append_byte(&reply, '[');
    while (made < count && !fiber_cancelled())
        forks[made++] = write_fork(&reply, snapshot, source->made_from, timeout_s);
    buffer_append_byte(&reply, ']');
    sandbox_kill(snapshot);
    bool cancelled = fiber_cancelled_by_now();
    for (size_t i = 0; i < made; i++) {
        if (cancelled && forks[i]->state != SANDBOX_NEW)
            sandbox_kill(forks[i]);
        sandbox_drop(&forks[i]);
    }
    return cancelled ? error_cancelled(&request->error) : request_reply_json(request, HTTP_CREATED, &reply);
}
