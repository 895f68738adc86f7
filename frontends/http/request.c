/* Reads a request's parts. libevent's helpers split its URL. */
#include "frontends/http/request.h"

#include "common/report.h"
#include "frontends/http/budget.h"
#include "frontends/http/connection.h"
#include "frontends/http/wire.h"
#include "service/runtime/work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SETTINGS_BYTES_MAX = 4 << 20
};

struct request *request_new(struct connection *connection)
{
    struct request *request = allocated(calloc(1, sizeof *request));
    request->connection = connection;
    request->reply_by_s = INFINITY;
    request->query.tqh_last = &request->query.tqh_first;
    incoming_init(&request->incoming);
    return request;
}

static void free_document(void *document)
{
    yyjson_doc_free(document);
}

static void forget_document(struct request *request)
{
    work_run_if_large(yyjson_doc_get_read_size(request->document), free_document, request->document);
    request->document = NULL;
}

void request_free(struct request *request)
{
    forget_document(request);
    incoming_free(&request->incoming);
    budget_release(BUDGET_BODIES, request->payer, request->held_bytes);
    if (request->payer)
        request->payer->uses[USE_REQUESTS]--;
    evhttp_clear_headers(&request->query);
    buffer_free(&request->reply_headers);
    buffer_free(&request->error_members);
    free(request->path);
    free(request->parameter);
    free(request->peer_mark);
    free(request);
}

void request_set_owner(struct request *request, struct owner *owner)
{
    request->caller.owner = owner;
    if (request->payer)
        return;
    request->payer = owner;
    owner->uses[USE_REQUESTS]++;
    owner->uses[USE_BODY_BYTES] += request->held_bytes;
    if (request->connection)
        wire_set_payer(connection_wire(request->connection), owner);
}

void request_hold(struct request *request, size_t size)
{
    request->held_bytes += size;
    budget_charge(BUDGET_BODIES, request->payer, size);
}

static bool read_target(struct request *request, const char *target)
{
    free(request->path);
    evhttp_clear_headers(&request->query);
    struct evhttp_uri *uri = evhttp_uri_parse_with_flags(target, EVHTTP_URI_NONCONFORMANT);
    const char *path = uri ? evhttp_uri_get_path(uri) : NULL;
    const char *query = uri ? evhttp_uri_get_query(uri) : NULL;
    request->path = allocated(strdup(path ? path : ""));
    bool parsed =
        uri && !strstr(target, "%00") && (!query || evhttp_parse_query_str(query, &request->query) == 0);
    if (uri)
        evhttp_uri_free(uri);
    return parsed || mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                                 "the URL is malformed: a query is NAME=VALUE pairs, and may not hold %%00");
}

bool request_read_url(struct request *request)
{
    return read_target(request, buffer_data(&request->incoming.target));
}

bool request_read_head(struct request *request)
{
    caller_identify(&request->caller, request_header(request, "traceparent"),
                    request_header(request, "X-Trace-Id"));
    return request->incoming.is_streamed ? read_target(request, "/") : request_read_url(request);
}

const char *request_method(const struct request *request)
{
    return strcmp(request->incoming.method, "HEAD") == 0 ? "GET" : request->incoming.method;
}

bool request_path_fits(struct request *request, const char *pattern, const char *path)
{
    struct mayfly_bytes segment = {"", 0};
    for (; *pattern && strcmp(pattern, "**") != 0; pattern++) {
        size_t size = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        if (!size)
            return false;
        if (*pattern == '*')
            segment = (struct mayfly_bytes){path, size};
        path += size;
    }
    if (*path && !*pattern)
        return false;
    char *encoded = allocated(strndup(segment.data, segment.size));
    free(request->parameter);
    request->parameter = allocated(evhttp_uridecode(encoded, false, NULL));
    free(encoded);
    return true;
}

const char *request_header(const struct request *request, const char *name)
{
    return evhttp_find_header(&request->incoming.headers, name);
}

const char *request_query(const struct request *request, const char *name)
{
    return evhttp_find_header(&request->query, name);
}

bool request_header_starts(const struct request *request, const char *name, const char *prefix)
{
    const char *value = request_header(request, name);
    return value && strncasecmp(value, prefix, strlen(prefix)) == 0;
}

struct mayfly_bytes request_body(struct request *request)
{
    return buffer_bytes(&request->incoming.body);
}

struct parsing {
    struct request *request;
    struct mayfly_bytes source;
};

static void parse(void *argument)
{
    const struct parsing *parsing = argument;
    parsing->request->document = json_parse(parsing->source, &parsing->request->error);
}

yyjson_val *request_parse_value(struct request *request, struct mayfly_bytes source)
{
    forget_document(request);
    work_run_if_large(source.size, parse, &(struct parsing){request, source});
    return yyjson_doc_get_root(request->document);
}

yyjson_val *request_parse_json(struct request *request, struct mayfly_bytes source)
{
    yyjson_val *root = request_parse_value(request, source.size ? source : bytes_of_string("{}"));
    if (yyjson_is_obj(root))
        return root;
    struct mayfly_error cause = request->error;
    mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the body must be a JSON object%s%s", root ? "" : ": ",
                root ? "" : cause.message);
    return NULL;
}

yyjson_val *request_large_json(struct request *request)
{
    if (request_header(request, "Content-Encoding") &&
        !request_header_starts(request, "Content-Encoding", "identity")) {
        mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the body may not be compressed");
        return NULL;
    }
    return request_parse_json(request, request_body(request));
}

bool request_check_small(struct request *request)
{
    return request_body(request).size <= SETTINGS_BYTES_MAX ||
           mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "the body of %s may be at most %d MiB",
                       request->caller.route, SETTINGS_BYTES_MAX >> 20);
}

yyjson_val *request_json(struct request *request)
{
    return request_check_small(request) ? request_large_json(request) : NULL;
}
