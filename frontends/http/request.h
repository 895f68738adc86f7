/*
 * A request, as its handler sees it. The handler runs in a fiber, which is cancelled if the client leaves. It
 * either replies, or streams, or fills in `error` and returns false.
 */
#ifndef HTTP_REQUEST_H
#define HTTP_REQUEST_H

#include "frontends/http/errors.h"
#include "frontends/http/parser.h"
#include "service/accounting/audit.h"

#include <event2/http.h>
#include <sys/queue.h>

#define REQUEST_SMALL_REPLY_BYTES (1 << 20) /* such a reply never waits for the budget */

struct request {
    struct incoming incoming;
    char *path; /* not decoded */
    struct evkeyvalq query;
    yyjson_doc *document;
    size_t held_bytes; /* of the budget for bodies */

    error_writer *write_error; /* of the route's dialect; NULL until the route is known */
    char *parameter;           /* the path's variable segment, decoded */
    struct sandbox *sandbox;   /* held, on the routes that a sandbox's token opens */
    struct caller caller;
    struct owner *payer; /* whose part of the server's limits it uses; NULL until that is known */
    bool is_secure;      /* it came by TLS */
    bool is_late;        /* it came while the server was shutting down */
    char *peer_mark;     /* owned; with it, the request claims to come from another node */
    struct peer *peer;   /* that node, once it has confirmed this */
    struct fiber *fiber; /* its handler's */
    LIST_ENTRY(request) link;

    struct connection *connection; /* NULL once the connection, or the reply, has ended */
    struct buffer reply_headers;
    size_t reserved_bytes;      /* of the budget for replies */
    double reply_by_s;          /* after which it waits no longer for that budget */
    void (*before_reply)(void); /* for a reply that is sent whole, or NULL; it may sleep */
    bool streaming, replied;
    bool error_is_reason; /* an error's message goes in the status line too */
    struct mayfly_error error;
    struct buffer error_members; /* "{" and further members for an error's object, or nothing */
};

/* ---- request.c ---- */

struct request *request_new(struct connection *connection);
void request_free(struct request *request);

/* Once the head has come: fills in the path, the query and the caller. */
bool request_read_head(struct request *request);

/* That leaves the URL of a streamed request for another server to judge. This reads it after all. */
bool request_read_url(struct request *request);

/* Once a key or a token has shown whose request it is. The first owner that it is given pays for it. */
void request_set_owner(struct request *request, struct owner *owner);

/* Counts memory towards the budget for bodies, until the request ends. Any thread may call it. */
void request_hold(struct request *request, size_t size);

const char *request_method(const struct request *request); /* HEAD counts as GET */

/* In a pattern, * is one segment, and a last ** is any number. If the path fits, this sets `parameter`. */
bool request_path_fits(struct request *request, const char *pattern, const char *path);

/* Each is NULL if absent. */
const char *request_header(const struct request *request, const char *name);
const char *request_query(const struct request *request, const char *name);

/* Whether a header starts with that text, in any case. */
bool request_header_starts(const struct request *request, const char *name, const char *prefix);

struct mayfly_bytes request_body(struct request *request);

/* Reads any JSON, which lasts until the next reading or the request's end. NULL on failure. It may sleep. */
yyjson_val *request_parse_value(struct request *request, struct mayfly_bytes source);

/* The same for the body, or for `source`, which must be an object; nothing counts as {}. */
yyjson_val *request_large_json(struct request *request);
yyjson_val *request_parse_json(struct request *request, struct mayfly_bytes source);

/* A body that holds only names and settings is read on the event loop, so these two refuse a large one. */
bool request_check_small(struct request *request);
yyjson_val *request_json(struct request *request);

/* ---- reply.c ---- */

/* Before a reply of up to `size` bytes is made: if that is large, sleeps until the budget has room. */
bool request_reserve_reply(struct request *request, size_t size);

/* Reserves room for a job's result, calls `write`, on a thread if it is large, and frees it in any case. */
bool request_write_result(struct request *request, struct mayfly_result *result, void (*write)(void *),
                          void *argument);

void request_add_header(struct request *request, const char *name, const char *value);

/* These return true, so that a handler can end with one. They take the text, and leave it empty. */
bool request_reply(struct request *request, int status, const char *content_type, struct buffer *body);
bool request_reply_json(struct request *request, int status, struct buffer *body);
bool request_reply_string(struct request *request, int status, const char *content_type, const char *body);
bool request_reply_empty(struct request *request, int status);

/* A chunked reply of status 200, which ends when the handler returns. Sending leaves the text empty. */
void request_stream(struct request *request, const char *content_type);
void request_send(struct request *request, struct buffer *chunk);
void request_break(struct request *request); /* drops the connection, so that the stream has no end */

/* For a handler that writes its reply into the connection itself. An empty chunk ends a body. */
struct wire;
void reply_send_piece(struct wire *wire, struct buffer *piece, bool as_chunk);
void request_end_reply(struct request *request);

/* Counts the request's error, writes it in the request's dialect, and returns its HTTP status. */
int request_write_error(const struct request *request, struct buffer *body);

/* After the handler: ends its stream, or sends its error if it has not replied, and frees the request. */
void request_finish(struct request *request);

#endif
