/* Puts messages in Connect's envelopes, and takes them out. */
#include "frontends/e2b/stream.h"

#include "frontends/http/envelope.h"
#include "service/runtime/fiber.h"

#include <stdlib.h>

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
