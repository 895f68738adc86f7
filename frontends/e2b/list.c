/*
 * Lists of sandboxes and of snapshots. The token for the next page is a time of creation and not a position,
 * so it stays right when a sandbox is deleted.
 */
#include "common/fields.h"
#include "common/report.h"
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/list_merge.h"
#include "frontends/nodes/peers.h"
#include "service/templates/template.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    PAGE_DEFAULT = 100,
    PAGE_MAX = 10000
};

struct filter {
    bool snapshots;
    const char *states, *made_from, *name; /* each may be NULL */
    const struct template *template;       /* that `made_from` names, if any */
    double started_after_s;
    struct string_list metadata; /* names and values in turn; owned */
};

static void filter_free(struct filter *filter)
{
    string_list_free_all(&filter->metadata);
}

/* The clients encode each name and value, then the pairs as a query, then that as a parameter. */
static void read_metadata_filter(struct filter *filter, const char *encoded)
{
    char *pairs = allocated(strdup(encoded ? encoded : "")), *rest = pairs;
    for (char *pair; (pair = strsep(&rest, "&")) && pair[0];) {
        const char *name = strsep(&pair, "=");
        const char *halves[] = {name, pair ? pair : ""};
        for (size_t i = 0; i < 2; i++) {
            char *once = allocated(evhttp_uridecode(halves[i], true, NULL));
            string_list_add(&filter->metadata, allocated(evhttp_uridecode(once, false, NULL)));
            free(once);
        }
    }
    free(pairs);
}

static bool read_time(const char *text, double *epoch_s)
{
    struct tm parts = {0}, zone = {0};
    char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    double fraction_s = rest && *rest == '.' ? strtod(rest, &rest) : 0;
    rest = rest ? strptime(rest, "%z", &zone) : NULL;
    *epoch_s = (double)(timegm(&parts) - zone.tm_gmtoff) + fraction_s;
    return rest && !*rest;
}

static bool matches(const struct filter *filter, const struct sandbox *sandbox)
{
    if (sandbox->is_snapshot != filter->snapshots || sandbox->temporary || sandbox->state == SANDBOX_NEW ||
        snapshot_is_of_a_template(sandbox) || sandbox->created_s < filter->started_after_s ||
        (filter->states &&
         !strstr(filter->states, sandbox->state == SANDBOX_PAUSED ? "paused" : "running")) ||
        (filter->made_from && strcmp(filter->made_from, sandbox->made_from) != 0 &&
         !(filter->template && strcmp(filter->template->id, sandbox->made_from) == 0)) ||
        (filter->name && strcmp(filter->name, sandbox->name) != 0))
        return false;
    if (!filter->metadata.count)
        return true;
    SCOPED(document_free) yyjson_doc *metadata = value_revive(sandbox->metadata);
    for (size_t i = 0; i < filter->metadata.count; i += 2)
        if (!yyjson_equals_str(json_get(yyjson_doc_get_root(metadata), filter->metadata.items[i]),
                               filter->metadata.items[i + 1]))
            return false;
    return true;
}

bool e2b_read_query_number(struct request *request, const char *name, double minimum, double maximum,
                           double *value)
{
    const char *text = request_query(request, name);
    char *end = NULL;
    if (text)
        *value = strtod(text, &end);
    return !text || (end != text && !*end && *value >= minimum && *value <= maximum) ||
           mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "%s must be a number from %.10g to %.10g", name,
                       minimum, maximum);
}

/* The token is TIME, or TIME_ID in a group of nodes, where two may have been made at the same moment. */
static bool read_next_token(struct request *request, struct list_position *from)
{
    const char *token = request_query(request, "nextToken");
    if (!token)
        return true;
    char *end;
    from->created_s = strtod(token, &end);
    from->id = *end == '_' ? end + 1 : "";
    return (end != token && from->created_s >= 0 && from->created_s <= UINT32_MAX &&
            (!*end || token_is_well_formed(from->id))) ||
           mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "nextToken must be a page's X-Next-Token");
}

static void write_item(struct buffer *text, const struct sandbox *sandbox)
{
    json_write_item(text);
    if (node_name())
        buffer_printf(text, "[%.17g,\"%s\",", sandbox->created_s, sandbox->id);
    (sandbox->is_snapshot ? e2b_write_snapshot : e2b_write_detail)(text, sandbox);
    if (node_name())
        buffer_append_byte(text, ']');
}

static bool reply_with_page(struct request *request, const struct filter *filter, double limit)
{
    const char *order = request_query(request, "order");
    bool ascending = order && strcmp(order, "asc") == 0;
    struct list_position from = {ascending ? 0 : INFINITY, ""};
    if (!e2b_read_query_number(request, "limit", 1, PAGE_MAX, &limit) || !read_next_token(request, &from))
        return false;

    SCOPED(buffer_free) struct buffer reply = {0};
    buffer_append_byte(&reply, '[');
    unsigned count = 0;
    double last_s = -1;
    for (struct sandbox *sandbox = ascending ? TAILQ_FIRST(&sandboxes) : TAILQ_LAST(&sandboxes, sandbox_list);
         sandbox; sandbox = ascending ? TAILQ_NEXT(sandbox, link) : TAILQ_PREV(sandbox, sandbox_list, link)) {
        int place = list_compare(&(struct list_position){sandbox->created_s, sandbox->id}, &from);
        if ((ascending ? place < 0 : place > 0) || !owner_sees(request->caller.owner, sandbox->owner) ||
            !matches(filter, sandbox))
            continue;
        if (++count > limit && !node_name()) {
            char token[32];
            snprintf(token, sizeof token, "%.17g", sandbox->created_s);
            request_add_header(request, "X-Next-Token", token);
            break;
        }
        /* A node also gives the first row of its next page, with any that are of the same moment. */
        if (count > limit + 1 && sandbox->created_s != last_s)
            break;
        last_s = sandbox->created_s;
        write_item(&reply, sandbox);
    }
    buffer_append_byte(&reply, ']');
    if (!peer_identify(request))
        return false;
    return node_name() && !request->peer ? list_reply_merged(request, &reply, limit, ascending)
                                         : request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_list(struct request *request)
{
    bool first_version = strcmp(request->path, "/sandboxes") == 0; /* which lists all that run, on one page */
    SCOPED(filter_free)
    struct filter filter = {
        .states = first_version ? "running" : request_query(request, "state"),
        .made_from = request_query(request, "template"),
    };
    if (filter.made_from)
        filter.template = template_find(request->caller.owner, filter.made_from, &request->error);
    const char *started_after = request_query(request, "startedAfter");
    if (started_after && !read_time(started_after, &filter.started_after_s))
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "startedAfter must be an RFC 3339 time");
    read_metadata_filter(&filter, request_query(request, "metadata"));
    return reply_with_page(request, &filter, first_version ? INFINITY : PAGE_DEFAULT);
}

bool e2b_list_snapshots(struct request *request)
{
    struct filter filter = {.snapshots = true,
                            .made_from = request_query(request, "sandboxID"),
                            .name = request_query(request, "name")};
    return reply_with_page(request, &filter, PAGE_DEFAULT);
}
