/* Puts messages in Connect's envelopes, and takes them out. */
#include "frontends/e2b/stream.h"

#include "frontends/http/budget.h"
#include "frontends/http/connection.h"
#include "frontends/http/envelope.h"
#include "frontends/http/wire.h"
#include "service/sandboxes/sandbox.h"

#include <stdlib.h>
#include <string.h>

#define STREAM_TYPE "application/connect+json"
#define KEEP_ALIVE_S 50

yyjson_val *stream_take_message(struct request *request, struct mayfly_bytes *frames)
{
    struct mayfly_bytes message;
    const char *problem = envelope_take(frames, &message);
    if (!problem)
        return request_parse_json(request, message);
    mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the body is not " STREAM_TYPE ": %s", problem);
    return NULL;
}

static void charge(struct stream_reader *reader)
{
    budget_charge(BUDGET_BODIES, reader->payer, reader->frames.size);
    budget_release(BUDGET_BODIES, reader->payer, reader->charged_bytes);
    reader->charged_bytes = reader->frames.size;
}

/* Between two messages a client may be silent for as long as its sandbox is there, but not within one. */
static bool read_more(struct request *request, struct stream_reader *reader)
{
    struct mayfly_error *error = &request->error;
    struct incoming *incoming = &request->incoming;
    double deadline_s = reader->frames.size ? clock_now_s() + WIRE_STALL_S : FIBER_NEVER;
    while (!incoming->body.size && !incoming->is_whole) {
        if (fiber_cancelled())
            return error_cancelled(error);
        if (incoming->is_malformed)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the request's body is not valid HTTP");
        if (request->sandbox->state == SANDBOX_GONE)
            return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING, "the sandbox was not found");
        if (!fiber_wait(&request->sandbox->changed, deadline_s))
            return mayfly_fail(error, SERVE_ERROR_TOO_SLOW, "a message stalled for %d s", WIRE_STALL_S);
    }
    buffer_append(&reader->frames, incoming->body.data, incoming->body.size);
    buffer_clear(&incoming->body);
    if (request->connection)
        connection_want_body(request->connection);
    reader->payer = request->payer;
    charge(reader);
    return reader->frames.size <= REQUEST_SMALL_REPLY_BYTES ||
           budget_check(BUDGET_BODIES, request->payer, error);
}

bool stream_await_message(struct request *request, struct stream_reader *reader, yyjson_val **message)
{
    struct buffer *frames = &reader->frames;
    if (!reader->has_begun && request->incoming.is_streamed && request->connection &&
        !connection_meet_expectation(request->connection))
        return false;
    reader->has_begun = true;
    for (size_t size; frames->size < (size = envelope_size(buffer_bytes(frames)));) {
        if (request->incoming.is_whole && !request->incoming.body.size)
            break;
        if (size > REQUEST_BODY_BYTES_MAX)
            return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "a message may be at most %d MiB",
                               REQUEST_BODY_BYTES_MAX >> 20);
        if (!read_more(request, reader))
            return false;
    }
    struct mayfly_bytes rest = buffer_bytes(frames);
    *message = NULL;
    if (rest.size && !(*message = stream_take_message(request, &rest)))
        return false;
    buffer_consume(frames, frames->size - rest.size);
    buffer_trim(frames);
    charge(reader);
    return true;
}

void stream_reader_end(struct stream_reader *reader)
{
    buffer_free(&reader->frames);
    charge(reader);
}

size_t stream_backlog_bytes(const struct request *request)
{
    return request->connection ? wire_unsent_bytes(connection_wire(request->connection)) : 0;
}

static void send_frame(struct request *request, uint8_t flags, struct buffer *message)
{
    if (!request->streaming)
        request_stream(request, STREAM_TYPE);
    uint8_t header[ENVELOPE_HEADER_BYTES];
    envelope_header(header, flags, message->size);
    struct buffer frame = {0};
    buffer_append(&frame, header, sizeof header);
    buffer_append(&frame, message->data, message->size);
    buffer_free(message);
    request_send(request, &frame);
}

void stream_send(struct request *request, struct buffer *message)
{
    send_frame(request, 0, message);
}

bool stream_end(struct request *request, const char *status, bool succeeded)
{
    struct buffer message = {0};
    buffer_append_byte(&message, '{');
    if (status)
        buffer_printf(&message, "\"metadata\":{\"mayfly-status\":[\"%s\"]}", status);
    if (!succeeded && request->error.kind == SERVE_ERROR_NOT_RUNNING &&
        request->sandbox->state == SANDBOX_GONE &&
        strstr(request->error.message, "was killed")) /* E2B's clients have their own words for that */
        mayfly_fail(&request->error, SERVE_ERROR_NOT_RUNNING,
                    "the sandbox was killed or reached its end of life");
    if (!succeeded) {
        json_write_key(&message, "error");
        request_write_error(request, &message);
    }
    buffer_append_byte(&message, '}');
    send_frame(request, ENVELOPE_END_OF_STREAM, &message);
    return true;
}

static double header_number(const struct request *request, const char *name)
{
    const char *text = request_header(request, name);
    return text ? (double)strtoull(text, NULL, 10) : 0;
}

double stream_keep_alive_at_s(const struct request *request)
{
    double interval_s = header_number(request, "Keepalive-Ping-Interval");
    return clock_now_s() + (interval_s ? interval_s : KEEP_ALIVE_S);
}

double stream_timeout_s(const struct request *request)
{
    return header_number(request, "Connect-Timeout-Ms") / 1000;
}
