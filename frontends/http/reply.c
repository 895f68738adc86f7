/* Writes a request's reply, whole or as a stream, into its connection's queue. */
#include "common/result.h"
#include "frontends/http/budget.h"
#include "frontends/http/connection.h"
#include "frontends/http/wire.h"
#include "service/runtime/work.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    BACKLOG_BYTES_MAX = 256 << 20,        /* of a stream: a client that is further behind is cut off */
    CROWDED_BACKLOG_BYTES_MAX = 16 << 20, /* the same, while all replies together are over their budget */
};

static size_t all_reserved_bytes; /* the part of the budget that is for replies yet to be made */

void request_add_header(struct request *request, const char *name, const char *value)
{
    buffer_printf(&request->reply_headers, "%s: %s\r\n", name, value);
}

static const char *date_now(void)
{
    static char date[40];
    static time_t made;
    struct tm parts;
    time_t now = time(NULL);
    if (now != made)
        strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    made = now;
    return date;
}

static const char *reason_of(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {422, "Unprocessable Content"},
        {429, "Too Many Requests"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
    };
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return status < HTTP_INTERNAL ? "Client Error" : "Server Error";
}

/* A message may quote what a client sent, and a status line may hold only plain characters. */
static void append_reason(struct buffer *head, const struct request *request, int status)
{
    buffer_append_string(head, reason_of(status));
    if (!request->error_is_reason || status < HTTP_BADREQUEST)
        return;
    buffer_append_string(head, ": ");
    for (const char *at = request->error.message; *at; at++)
        buffer_append(head, *at >= ' ' && *at <= '~' ? at : "?", 1);
}

static void send_head(struct request *request, int status, const char *content_type)
{
    struct incoming *incoming = &request->incoming;
    incoming->keeps_alive &= incoming->is_whole;
    if (content_type)
        request_add_header(request, "Content-Type", content_type);
    if (!incoming->keeps_alive || incoming->is_http_1_0)
        request_add_header(request, "Connection", incoming->keeps_alive ? "keep-alive" : "close");
    if (request->caller.trace_id[0])
        request_add_header(request, "X-Trace-Id", request->caller.trace_id);
    struct buffer head = {0};
    buffer_printf(&head, "HTTP/1.%d %d ", !incoming->is_http_1_0, status);
    append_reason(&head, request, status);
    buffer_printf(&head, "\r\nDate: %s\r\nX-Content-Type-Options: nosniff\r\n%s\r\n", date_now(),
                  buffer_data(&request->reply_headers));
    wire_take(connection_wire(request->connection), &head);
}

bool request_reserve_reply(struct request *request, size_t size)
{
    if (size <= REQUEST_SMALL_REPLY_BYTES)
        return true;
    if (!budget_await(BUDGET_REPLIES, request->payer, request->reply_by_s, &request->error))
        return false;
    budget_charge(BUDGET_REPLIES, request->payer, size);
    request->reserved_bytes += size;
    all_reserved_bytes += size;
    return true;
}

static void free_result(void *result)
{
    mayfly_result_free(result);
}

bool request_write_result(struct request *request, struct mayfly_result *result, void (*write)(void *),
                          void *argument)
{
    size_t size = result_size(result);
    bool has_room = request_reserve_reply(request, JSON_GROWTH_MAX * size);
    if (has_room)
        work_run_if_large(size, write, argument);
    work_run_if_large(size, free_result, result);
    return has_room;
}

void request_end_reply(struct request *request)
{
    if (request->connection)
        connection_end_reply(request->connection);
    budget_release(BUDGET_REPLIES, request->payer, request->reserved_bytes);
    all_reserved_bytes -= request->reserved_bytes;
    request->reserved_bytes = 0;
    request->replied = true;
}

bool request_reply(struct request *request, int status, const char *content_type, struct buffer *body)
{
    if (request->before_reply)
        request->before_reply();
    if (status != HTTP_NOCONTENT)
        buffer_printf(&request->reply_headers, "Content-Length: %zu\r\n", body->size);
    if (request->connection) {
        send_head(request, status, content_type);
        if (strcmp(request->incoming.method, "HEAD") != 0)
            wire_take(connection_wire(request->connection), body);
    }
    buffer_free(body);
    request_end_reply(request);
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

/* HTTP/1.0 has no chunks, so there the end of the connection is the end of the stream. */
void request_stream(struct request *request, const char *content_type)
{
    request->streaming = true;
    request_add_header(request, "Cache-Control", "no-store");
    if (request->incoming.is_http_1_0)
        request->incoming.keeps_alive = false;
    else
        request_add_header(request, "Transfer-Encoding", "chunked");
    if (request->connection)
        send_head(request, HTTP_OK, content_type);
}

void reply_send_piece(struct wire *wire, struct buffer *piece, bool as_chunk)
{
    char size[24];
    if (as_chunk)
        wire_copy(wire, (struct mayfly_bytes){size, snprintf(size, sizeof size, "%zx\r\n", piece->size)});
    wire_take(wire, piece);
    if (as_chunk)
        wire_copy(wire, bytes_of_string("\r\n"));
}

static void send_chunk(struct request *request, struct buffer *chunk)
{
    reply_send_piece(connection_wire(request->connection), chunk, !request->incoming.is_http_1_0);
}

void request_send(struct request *request, struct buffer *chunk)
{
    if (request->connection && chunk->size) {
        struct wire *wire = connection_wire(request->connection);
        bool crowded = budget_used(BUDGET_REPLIES) - all_reserved_bytes > BUDGET_BYTES &&
                       !owner_is_within_part(request->payer, USE_REPLY_BYTES, 0, BUDGET_BYTES);
        if (wire_unsent_bytes(wire) > (crowded ? CROWDED_BACKLOG_BYTES_MAX : BACKLOG_BYTES_MAX))
            wire_break(wire);
        else
            send_chunk(request, chunk);
    }
    buffer_free(chunk);
}

void request_break(struct request *request)
{
    if (request->connection)
        wire_break(connection_wire(request->connection));
}

int request_write_error(const struct request *request, struct buffer *body)
{
    int status = errors_send(request->write_error, body, &request->error);
    if (request->error_members.size) {
        buffer_truncate(body, body->size - 1);
        buffer_printf(body, ",%s}", request->error_members.data + 1);
    }
    return status;
}

void request_finish(struct request *request)
{
    struct buffer body = {0};
    if (request->streaming) {
        if (request->connection)
            send_chunk(request, &body);
        request_end_reply(request);
    } else if (!request->replied) {
        if (request->error.kind == SERVE_ERROR_NODE_DOWN)
            request_add_header(request, "Retry-After", "1");
        request_reply_json(request, request_write_error(request, &body), &body);
    }
    request_free(request);
}
