/*
 * A request, as its handler sees it. The handler runs in a fiber, which is cancelled if the client leaves. It
 * either replies, or streams, or fills in `error` and returns false.
 */
#ifndef HTTP_REQUEST_H
#define HTTP_REQUEST_H

#include "frontends/http/errors.h"
#include "service/accounting/audit.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>

enum {
    REQUEST_HEAD_BYTES_MAX = 64 * 1024,
    REQUEST_BODY_BYTES_MAX = 256 << 20,
    REQUEST_BACKLOG_BYTES_MAX = 256 << 20, /* of a stream; a client that is further behind is cut off */
};

struct request {
    struct evhttp_request *http; /* NULL once the reply is complete; the headers and body go with it */
    const char *method;
    char *path; /* not decoded */
    struct evkeyvalq query;
    struct evkeyvalq *headers;

    error_writer *write_error; /* of the route's dialect; NULL until the route is known */
    char *parameter;           /* the path's variable segment, decoded */
    struct sandbox *sandbox;   /* held, on the routes that a sandbox's token opens */
    struct caller caller;
    yyjson_doc *document;
    bool streaming;
    bool writing;          /* a chunk of the stream is on its way */
    struct buffer backlog; /* what will follow it, as one chunk */
    struct mayfly_error error;
};

/* Fills in the path and the query. Whatever it returns, `path` is set and request_clear must follow. */
bool request_parse_target(struct request *request, const char *target);
void request_clear(struct request *request);

/* Each is NULL if absent. */
const char *request_header(const struct request *request, const char *name);
const char *request_query(const struct request *request, const char *name);

/* Whether a header starts with that text, in any case. */
bool request_header_starts(const struct request *request, const char *name, const char *prefix);

struct mayfly_bytes request_body(struct request *request);

/* The body, or `source`, which must be a JSON object; nothing counts as {}. NULL on failure. */
yyjson_val *request_json(struct request *request);
yyjson_val *request_parse_json(struct request *request, struct mayfly_bytes source);

void request_add_header(struct request *request, const char *name, const char *value);

/* These return true, so that a handler can end with one. They take the text, and leave it empty. */
bool request_reply(struct request *request, int status, const char *content_type, struct buffer *body);
bool request_reply_json(struct request *request, int status, struct buffer *body);
bool request_reply_string(struct request *request, int status, const char *content_type, const char *body);
bool request_reply_empty(struct request *request, int status);

/* A chunked reply of status 200, which ends when the handler returns. Sending leaves the text empty. */
void request_stream(struct request *request, const char *content_type);
void request_send(struct request *request, struct buffer *chunk);

/* Counts the request's error, writes it in the request's dialect, and returns its HTTP status. */
int request_write_error(const struct request *request, struct buffer *body);

/* After the handler: ends its stream, or sends its error if it has not replied. */
void request_finish(struct request *request);

#endif
