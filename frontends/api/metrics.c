/* GET /metrics, in Prometheus's text format. No label's value comes from a request unchecked. */
#include "frontends/api/api.h"
#include "frontends/http/connection.h"
#include "frontends/nodes/pass.h"
#include "languages/builds.h"
#include "service/accounting/admission.h"
#include "service/accounting/keys_file.h"
#include "service/jobs/pools.h"
#include "service/runtime/settings.h"
#include "service/sandboxes/port.h"
#include "service/sandboxes/quota.h"

#include <inttypes.h>
#include <stdio.h>

static void describe(struct buffer *text, const char *name, const char *type, const char *help)
{
    buffer_printf(text, "# HELP mayfly_%s %s\n# TYPE mayfly_%s %s\n", name, help, name, type);
}

static void write_single(struct buffer *text, const char *name, const char *type, const char *help,
                         uint64_t value)
{
    describe(text, name, type, help);
    buffer_printf(text, "mayfly_%s %" PRIu64 "\n", name, value);
}

/* `label` is "", or one such as kind="run". */
static void write_histogram(struct buffer *text, const char *name, const char *label,
                            const struct histogram *histogram)
{
    const char *comma = label[0] ? "," : "";
    uint64_t total = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        total += histogram->counts[i];
        buffer_printf(text, "mayfly_%s_bucket{%s%sle=\"%g\"} %" PRIu64 "\n", name, label, comma,
                      histogram_bounds_s[i], total);
    }
    total += histogram->counts[HISTOGRAM_BOUNDS];
    buffer_printf(text, "mayfly_%s_bucket{%s%sle=\"+Inf\"} %" PRIu64 "\n", name, label, comma, total);
    buffer_printf(text, "mayfly_%s_sum{%s} %.6f\n", name, label, histogram->sum_s);
    buffer_printf(text, "mayfly_%s_count{%s} %" PRIu64 "\n", name, label, total);
}

static void write_executions(struct buffer *text)
{
    describe(text, "executions_total", "counter", "Executions that have ended.");
    for (int kind = 0; kind < EXECUTION_KINDS; kind++)
        for (int status = 0; status < EXECUTION_STATUSES; status++)
            buffer_printf(text, "mayfly_executions_total{kind=\"%s\",status=\"%s\"} %" PRIu64 "\n",
                          execution_kind_name(kind), execution_status_name(status),
                          metrics.executions[kind][status]);

    describe(text, "execution_seconds", "histogram", "Time from an execution's arrival to its end.");
    for (int kind = 0; kind < EXECUTION_KINDS; kind++) {
        char label[32];
        snprintf(label, sizeof label, "kind=\"%s\"", execution_kind_name(kind));
        write_histogram(text, "execution_seconds", label, &metrics.durations[kind]);
    }

    write_single(text, "calls_running", "gauge", "One-shot calls that have a VM.", admission_running());
    write_single(text, "calls_queued", "gauge", "One-shot calls that wait to start.", admission_queued());
    describe(text, "queue_seconds", "histogram", "Time that one-shot calls waited to start.");
    write_histogram(text, "queue_seconds", "", &metrics.queue_wait);
}

static void write_sandboxes(struct buffer *text)
{
    unsigned paused = 0, snapshots = 0;
    const struct sandbox *sandbox;
    TAILQ_FOREACH (sandbox, &sandboxes, link) {
        snapshots += sandbox->is_snapshot;
        paused += !sandbox->is_snapshot && sandbox->state == SANDBOX_PAUSED;
    }
    static const char *const steps[SANDBOX_STEPS] = {"step=\"create\"", "step=\"restore\"", "step=\"save\""};
    describe(text, "sandboxes", "gauge", "Sandboxes, by state.");
    buffer_printf(text, "mayfly_sandboxes{state=\"running\"} %u\n", sandboxes_live());
    buffer_printf(text, "mayfly_sandboxes{state=\"paused\"} %u\n", paused);
    write_single(text, "snapshots", "gauge", "Snapshots of sandboxes.", snapshots);
    write_single(text, "paused_bytes", "gauge", "Disk that paused sandboxes and snapshots take.",
                 quota_used_bytes());
    if (settings.max_paused_mib != UINT64_MAX)
        write_single(text, "paused_limit_bytes", "gauge", "The server's quota of that disk.",
                     settings.max_paused_mib << 20);
    write_single(text, "pauses_refused_total", "counter",
                 "Pauses and snapshots that a quota of disk refused.", metrics.saves_refused);
    describe(text, "sandbox_seconds", "histogram",
             "Time to give a sandbox a new or restored VM, or to save it.");
    for (int step = 0; step < SANDBOX_STEPS; step++)
        write_histogram(text, "sandbox_seconds", steps[step], &metrics.sandbox_steps[step]);
}

static void write_ports(struct buffer *text)
{
    write_single(text, "port_requests_total", "counter", "Requests admitted to sandboxes' ports.",
                 metrics.port_requests);
    write_single(text, "port_connections", "gauge", "Open connections to sandboxes' ports.", ports_in_use());
    describe(text, "port_bytes_total", "counter", "Bytes passed into and out of sandboxes' ports.");
    buffer_printf(text, "mayfly_port_bytes_total{direction=\"in\"} %" PRIu64 "\n", metrics.port_bytes_in);
    buffer_printf(text, "mayfly_port_bytes_total{direction=\"out\"} %" PRIu64 "\n", metrics.port_bytes_out);
}

static void write_nodes(struct buffer *text)
{
    unsigned up = 1, down = 0;
    for (struct peer *peer = peers_first(); peer; peer = peers_next(peer))
        ++*(peer->is_up ? &up : &down);
    describe(text, "nodes", "gauge", "The nodes of the group as this one sees them, with itself.");
    buffer_printf(text, "mayfly_nodes{state=\"up\"} %u\nmayfly_nodes{state=\"down\"} %u\n", up, down);
    write_single(text, "passed_requests_total", "counter", "Requests passed on to other nodes.",
                 nodes_passed.requests);
    write_single(text, "passed_bytes_total", "counter", "Bytes of those requests and of their replies.",
                 nodes_passed.bytes);
}

/* The lines of one metric must be together, whichever pool they come from. */
struct pool_lines {
    struct buffer vms, started, reused, discarded;
};

static void add_pool(void *context, const char *image, const struct mayfly_pool_stats *stats)
{
    struct pool_lines *lines = context;
    buffer_printf(&lines->vms, "mayfly_pool_vms{image=\"%s\",state=\"idle\"} %u\n", image, stats->idle);
    buffer_printf(&lines->vms, "mayfly_pool_vms{image=\"%s\",state=\"busy\"} %u\n", image, stats->busy);
    buffer_printf(&lines->started, "mayfly_cold_starts_total{image=\"%s\"} %" PRIu64 "\n", image,
                  stats->started);
    buffer_printf(&lines->reused, "mayfly_vms_reused_total{image=\"%s\"} %" PRIu64 "\n", image,
                  stats->reused);
    buffer_printf(&lines->discarded, "mayfly_vms_discarded_total{image=\"%s\"} %" PRIu64 "\n", image,
                  stats->discarded);
}

static void take_lines(struct buffer *text, const char *name, const char *type, const char *help,
                       struct buffer *lines)
{
    describe(text, name, type, help);
    buffer_append(text, lines->data, lines->size);
    buffer_free(lines);
}

static void write_pools(struct buffer *text)
{
    struct pool_lines lines = {0};
    pools_visit(add_pool, &lines);
    take_lines(text, "pool_vms", "gauge", "VMs in each image's pool.", &lines.vms);
    take_lines(text, "cold_starts_total", "counter", "New VMs started.", &lines.started);
    take_lines(text, "vms_reused_total", "counter", "Jobs that had a VM that was reset.", &lines.reused);
    take_lines(text, "vms_discarded_total", "counter", "VMs ended rather than reset.", &lines.discarded);
}

static void write_server(struct buffer *text)
{
    write_executions(text);
    write_sandboxes(text);
    write_ports(text);
    if (node_name())
        write_nodes(text);
    write_pools(text);
    write_single(text, "compilations_total", "counter",
                 "Programs compiled for one-shot calls or as checkers.", builds_compiled());
    write_single(text, "compilations_saved_total", "counter",
                 "Times that an earlier compilation was used instead.", builds_shared());

    describe(text, "request_errors_total", "counter", "Requests answered with an error.");
    for (unsigned kind = MAYFLY_ERROR_INTERNAL; kind < SERVE_ERROR_KINDS_END; kind++)
        if (kind == MAYFLY_ERROR_INTERNAL || error_names_of(kind) != error_names_of(MAYFLY_ERROR_INTERNAL))
            buffer_printf(text, "mayfly_request_errors_total{code=\"%s\"} %" PRIu64 "\n",
                          error_names_of(kind)->code, errors_sent(kind));
    write_single(text, "http_connections", "gauge", "Open HTTP connections.", connection_count());
    write_single(text, "denied_connections_total", "counter",
                 "Connections and name look-ups that the allowlist refused to a guest.",
                 metrics.denied_connections);
    write_single(text, "audit_failures_total", "counter", "Audit lines that could not be written.",
                 metrics.audit_failures);
    write_single(text, "keys_file_broken", "gauge",
                 "1 while the keys file cannot be used, so older keys are.", keys_file_state.is_broken);
    write_single(text, "keys_file_reloads_total", "counter", "Times that the keys were replaced.",
                 keys_file_state.reloads);
    write_single(text, "keys_file_failures_total", "counter", "Times that the keys file could not be used.",
                 keys_file_state.failures);
}

/* A name that runs nothing has no series. */
static bool has_series(const struct owner *owner)
{
    return (owner->has_key && owner->grant.role != ROLE_METRICS) || owner->metrics ||
           owner->uses[USE_SAVED_BYTES];
}

static bool is_shown(const struct owner *caller, const struct owner *owner)
{
    return caller->grant.role == ROLE_METRICS || owner_sees(caller, owner);
}

static struct owner *next_shown(const struct owner *caller, const struct owner *last)
{
    struct owner *owner = last ? last->next : &owner_default;
    while (owner && !(has_series(owner) && is_shown(caller, owner)))
        owner = owner->next;
    return owner;
}

static void write_key_executions(struct buffer *text, const struct owner *caller)
{
    describe(text, "key_executions_total", "counter", "Each key's executions that have ended.");
    for (struct owner *owner = NULL; (owner = next_shown(caller, owner));) {
        for (int kind = 0; kind < EXECUTION_KINDS; kind++)
            for (int status = 0; status < EXECUTION_STATUSES; status++)
                buffer_printf(
                    text, "mayfly_key_executions_total{key=\"%s\",kind=\"%s\",status=\"%s\"} %" PRIu64 "\n",
                    owner->name, execution_kind_name(kind), execution_status_name(status),
                    metrics_of(owner)->executions[kind][status]);
    }
    describe(text, "key_execution_seconds_total", "counter", "Time that each key's executions took.");
    for (struct owner *owner = NULL; (owner = next_shown(caller, owner));) {
        for (int kind = 0; kind < EXECUTION_KINDS; kind++)
            buffer_printf(text, "mayfly_key_execution_seconds_total{key=\"%s\",kind=\"%s\"} %.6f\n",
                          owner->name, execution_kind_name(kind), metrics_of(owner)->execution_s[kind]);
    }
    describe(text, "key_denied_connections_total", "counter",
             "What the allowlist refused to each key's guests.");
    for (struct owner *owner = NULL; (owner = next_shown(caller, owner));) {
        buffer_printf(text, "mayfly_key_denied_connections_total{key=\"%s\"} %" PRIu64 "\n", owner->name,
                      metrics_of(owner)->denied_connections);
    }
}

static void write_key_uses(struct buffer *text, const struct owner *caller)
{
    static const struct {
        const char *name, *help;
        enum owner_use use;
    } gauges[] = {
        {"key_calls_running", "Each key's one-shot calls that have a VM.", USE_CALLS},
        {"key_calls_queued", "Each key's one-shot calls that wait to start.", USE_QUEUE},
        {"key_sandboxes_running", "Each key's sandboxes that have a VM.", USE_SANDBOXES},
        {"key_paused_bytes", "Disk that each key's paused sandboxes and snapshots take.", USE_SAVED_BYTES},
    };
    for (size_t i = 0; i < sizeof gauges / sizeof *gauges; i++) {
        describe(text, gauges[i].name, "gauge", gauges[i].help);
        for (struct owner *owner = NULL; (owner = next_shown(caller, owner));) {
            buffer_printf(text, "mayfly_%s{key=\"%s\"} %" PRIu64 "\n", gauges[i].name, owner->name,
                          owner->uses[gauges[i].use]);
        }
    }
}

/* The server's totals would tell one key what the others do. */
bool api_metrics(struct request *request)
{
    const struct owner *caller = request->caller.owner, *hidden = &owner_default;
    while (hidden && (!has_series(hidden) || is_shown(caller, hidden)))
        hidden = hidden->next;
    struct buffer text = {0};
    if (!hidden)
        write_server(&text);
    write_key_executions(&text, caller);
    write_key_uses(&text, caller);
    return request_reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &text);
}
