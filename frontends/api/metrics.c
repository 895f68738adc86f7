/* GET /metrics, in Prometheus's text format. No label's value comes from a request unchecked. */
#include "frontends/api/api.h"
#include "frontends/http/connection.h"
#include "languages/builds.h"
#include "service/accounting/admission.h"
#include "service/jobs/pools.h"
#include "service/sandboxes/port.h"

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

bool api_metrics(struct request *request)
{
    struct buffer reply = {0}, *text = &reply;
    write_executions(text);
    write_sandboxes(text);
    write_ports(text);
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
    return request_reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}
