/* Reads a request's parts and sends its reply, through libevent. */
#include "frontends/http/request.h"

#include "common/fields.h"
#include "common/report.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

bool request_parse_target(struct request *request, const char *target)
{
    request->query = (struct evkeyvalq){.tqh_last = &request->query.tqh_first};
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

void request_clear(struct request *request)
{
    evhttp_clear_headers(&request->query);
    free(request->path);
    free(request->parameter);
    yyjson_doc_free(request->document);
}

const char *request_header(const struct request *request, const char *name)
{
    return evhttp_find_header(request->headers, name);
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
    struct evbuffer *body = evhttp_request_get_input_buffer(request->http);
    size_t size = evbuffer_get_length(body);
    return (struct mayfly_bytes){size ? allocated(evbuffer_pullup(body, -1)) : "", size};
}

yyjson_val *request_parse_json(struct request *request, struct mayfly_bytes source)
{
    struct mayfly_error cause;
    yyjson_doc_free(request->document);
    request->document = json_parse(source.size ? source : bytes_of_string("{}"), &cause);
    yyjson_val *root = yyjson_doc_get_root(request->document);
    if (yyjson_is_obj(root))
        return root;
    mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the body must be a JSON object%s%s", root ? "" : ": ",
                root ? "" : cause.message);
    return NULL;
}

yyjson_val *request_json(struct request *request)
{
    if (request_header(request, "Content-Encoding") &&
        !request_header_starts(request, "Content-Encoding", "identity")) {
        mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the body may not be compressed");
        return NULL;
    }
    return request_parse_json(request, request_body(request));
}

void request_add_header(struct request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request->http), name, value);
}

static void add_usual_headers(struct request *request, const char *content_type)
{
    if (content_type)
        request_add_header(request, "Content-Type", content_type);
    request_add_header(request, "X-Content-Type-Options", "nosniff");
    request_add_header(request, "X-Trace-Id", request->caller.trace_id);
}

static void free_sent(const void *data, size_t size, void *unused)
{
    (void)size, (void)unused;
    free((void *)data);
}

static void move_into(struct evbuffer *buffer, struct buffer *text)
{
    enum {
        COPY_BYTES_MAX = 65536
    };
    if (text->size > COPY_BYTES_MAX &&
        evbuffer_add_reference(buffer, text->data, text->size, free_sent, NULL) == 0)
        *text = (struct buffer){0};
    else if (text->size && evbuffer_add(buffer, text->data, text->size) != 0)
        report_exhausted();
    buffer_free(text);
}

bool request_reply(struct request *request, int status, const char *content_type, struct buffer *body)
{
    add_usual_headers(request, content_type);
    if (strcmp(request->method, "HEAD") == 0)
        buffer_free(body);
    move_into(evhttp_request_get_output_buffer(request->http), body);
    evhttp_send_reply(request->http, status, NULL, NULL);
    request->http = NULL;
    return true;
}

bool request_reply_json(struct request *request, int status, struct buffer *body)
{
    return request_reply(request, status, "application/json", body);
}

bool request_reply_string(struct request *request, int status, const char *content_type, const char *body)
{
    struct buffer text = {0};
    buffer_append_string(&text, body);
    return request_reply(request, status, content_type, &text);
}

bool request_reply_empty(struct request *request, int status)
{
    return request_reply(request, status, NULL, &(struct buffer){0});
}

void request_stream(struct request *request, const char *content_type)
{
    add_usual_headers(request, content_type);
    request_add_header(request, "Cache-Control", "no-store");
    request->streaming = true;
    if (evhttp_request_get_connection(request->http))
        evhttp_send_reply_start(request->http, HTTP_OK, NULL);
}

/* libevent calls it again once all is written, unless the stream or the connection has ended by then. */
static void send_backlog(struct evhttp_connection *unused, void *argument)
{
    (void)unused;
    struct request *request = argument;
    request->writing = request->backlog.size;
    struct evbuffer *buffer = allocated(evbuffer_new());
    move_into(buffer, &request->backlog);
    evhttp_send_reply_chunk_with_cb(request->http, buffer, send_backlog, request);
    evbuffer_free(buffer);
}

/* A chunk that waits in libevent takes a kilobyte however small it is, so pieces wait here, joined. */
void request_send(struct request *request, struct buffer *chunk)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request->http);
    if (connection && request->backlog.size > REQUEST_BACKLOG_BYTES_MAX)
        shutdown(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), SHUT_RDWR);
    else if (connection)
        buffer_append(&request->backlog, chunk->data, chunk->size);
    buffer_free(chunk);
    if (!request->writing)
        send_backlog(NULL, request);
}

int request_write_error(const struct request *request, struct buffer *body)
{
    return errors_send(request->write_error, body, &request->error);
}

void request_finish(struct request *request)
{
    if (request->streaming) {
        send_backlog(NULL, request);
        evhttp_send_reply_end(request->http);
    } else if (request->http) {
        struct buffer body = {0};
        int status = request_write_error(request, &body);
        request_reply_json(request, status, &body);
    }
    request->http = NULL;
}
