/* GET /sandboxes/ID/metrics. Over a long span, each point has the highest values of several samples. */
#include "frontends/e2b/e2b.h"
#include "service/sandboxes/history.h"

#include <stdlib.h>
#include <string.h>

#define POINTS_MAX 720

struct series {
    const struct sandbox *sandbox;
    double start_s, end_s; /* the end is just outside it */
    double width_s;        /* of a point */
    struct sample point;   /* not yet written, unless its count is 0 */
    struct buffer text;
};

static void write_point(struct series *series)
{
    const struct sample *point = &series->point;
    const struct mayfly_limits *limits = &series->sandbox->limits;
    struct buffer *text = &series->text;
    if (!point->count)
        return;
    json_write_item(text);
    buffer_append_byte(text, '{');
    member_time(text, "timestamp", point->at_s);
    member_number(text, "timestampUnix", floor(point->at_s));
    member_number(text, "cpuCount", 1);
    member_number(text, "cpuUsedPct", floor(point->cpu_percent * 100.0 + 0.5) / 100);
    member_number(text, "memUsed", point->memory_kib * 1024.0);
    member_number(text, "memTotal", limits->memory_mib * 1048576.0);
    member_number(text, "memCache", 0);
    member_number(text, "diskUsed", point->disk_kib * 1024.0);
    member_number(text, "diskTotal", (limits->disk_mib ?: limits->memory_mib) * 1048576.0);
    buffer_append_byte(text, '}');
    series->point.count = 0;
}

static void add_sample(struct series *series, struct sample sample)
{
    struct sample *point = &series->point;
    if (sample.at_s < series->start_s || sample.at_s >= series->end_s)
        return;
    if (sample.at_s - point->at_s > series->width_s - HISTORY_STEP_S / 2.0)
        write_point(series);
    if (!point->count)
        *point = sample;
    if (sample.cpu_percent > point->cpu_percent)
        point->cpu_percent = sample.cpu_percent;
    point->memory_kib = fmax(point->memory_kib, sample.memory_kib);
    point->disk_kib = fmax(point->disk_kib, sample.disk_kib);
}

static void add_history(struct series *series)
{
    size_t count;
    const struct sample *samples = history_samples(series->sandbox, &count);
    if (!count)
        return;
    const struct sample *last = &samples[count - 1];
    double span_s =
        fmin(series->end_s, last->at_s + last->count * HISTORY_STEP_S) - fmax(series->start_s, samples->at_s);
    series->width_s = HISTORY_STEP_S * ceil(span_s / HISTORY_STEP_S / POINTS_MAX);
    for (size_t i = 0; i < count; i++)
        for (struct sample each = samples[i]; each.count; each.count--, each.at_s += HISTORY_STEP_S)
            add_sample(series, each);
    write_point(series);
}

static bool read_time(struct request *request, const char *name, double *time_s)
{
    const char *text = request_query(request, name);
    if (text && (!text[0] || text[strspn(text, "0123456789")]))
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "\"%s\" must be whole seconds since 1970",
                           name);
    *time_s = text ? strtod(text, NULL) : *time_s;
    return true;
}

/* The last point of a running sandbox is taken now. */
bool e2b_usage(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    struct series series = {.sandbox = sandbox, .end_s = INFINITY};
    if (!sandbox || !read_time(request, "start", &series.start_s) ||
        !read_time(request, "end", &series.end_s))
        return false;
    if (series.start_s > series.end_s)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "\"start\" is later than \"end\"");
    series.end_s += 1;
    struct sample present = {0};
    if (sandbox->state == SANDBOX_RUNNING && clock_epoch_s() < series.end_s &&
        !history_measure(sandbox, &present, &request->error) && sandbox->state != SANDBOX_PAUSED)
        return false;
    buffer_append_byte(&series.text, '[');
    add_history(&series);
    add_sample(&series, present);
    write_point(&series);
    buffer_append_byte(&series.text, ']');
    return request_reply_json(request, HTTP_OK, &series.text);
}
