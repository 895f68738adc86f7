/* The streams of the Connect protocol. As it requires, a stream reports a failure in its last frame. */
#ifndef E2B_STREAM_H
#define E2B_STREAM_H

#include "frontends/http/request.h"

/* Takes the next message of a request's stream off `frames`. NULL on failure. It may sleep. */
yyjson_val *stream_take_message(struct request *request, struct mayfly_bytes *frames);

/* The same for a request to a sandbox whose body may still be arriving. A zeroed reader is at its start. */
struct stream_reader {
    struct buffer frames;
    size_t charged_bytes; /* of the budget for bodies */
    struct owner *payer;
    bool has_begun;
};

/* Sleeps until the next message has come. That is NULL after the last. */
bool stream_await_message(struct request *request, struct stream_reader *reader, yyjson_val **message);
void stream_reader_end(struct stream_reader *reader);

/* How much of what has been sent the client has yet to take. */
size_t stream_backlog_bytes(const struct request *request);

/* Sends a message of JSON, and leaves it empty. */
void stream_send(struct request *request, struct buffer *message);

/*
 * Ends the stream, with the request's error unless it succeeded, and returns true. If `status` is not NULL it
 * goes in a trailer, which Connect's clients accept without knowing it.
 */
bool stream_end(struct request *request, const char *status, bool succeeded);

/* When a stream that has been silent from now on owes its client a sign of life. */
double stream_keep_alive_at_s(const struct request *request);

/* How long the client lets the call take; 0 is for ever. */
double stream_timeout_s(const struct request *request);

#endif
