/* The table of errors, and the count of those that were sent. */
#include "frontends/http/errors.h"

#include "common/json.h"

static const struct error_names names[SERVE_ERROR_KINDS_END] = {
    [MAYFLY_ERROR_INTERNAL] = {500, "internal_error", "internal"},
    [MAYFLY_ERROR_INVALID] = {400, "invalid_request", "invalid_argument"},
    [MAYFLY_ERROR_NOT_FOUND] = {404, "not_found", "not_found"},
    [MAYFLY_ERROR_DAMAGED] = {500, "damaged", "data_loss"},
    [MAYFLY_ERROR_NO_KVM] = {500, "no_kvm", "internal"},
    [MAYFLY_ERROR_EXHAUSTED] = {503, "host_exhausted", "resource_exhausted"},
    [SERVE_ERROR_UNAUTHORIZED] = {401, "unauthorized", "unauthenticated"},
    [SERVE_ERROR_FORBIDDEN] = {403, "forbidden", "permission_denied"},
    [SERVE_ERROR_METHOD] = {405, "method_not_allowed", "unimplemented"},
    [SERVE_ERROR_TOO_SLOW] = {408, "request_too_slow", "deadline_exceeded"},
    [SERVE_ERROR_CONFLICT] = {409, "conflict", "already_exists"},
    [SERVE_ERROR_TOO_LARGE] = {413, "too_large", "resource_exhausted"},
    [SERVE_ERROR_EXPECTATION] = {417, "expectation_failed", "invalid_argument"},
    [SERVE_ERROR_HEAD_TOO_LARGE] = {431, "headers_too_large", "resource_exhausted"},
    [SERVE_ERROR_TOO_MANY] = {429, "too_many", "resource_exhausted"},
    [SERVE_ERROR_CANCELLED] = {499, "cancelled", "canceled"},
    [SERVE_ERROR_UNSUPPORTED] = {501, "unsupported", "unimplemented"},
    [SERVE_ERROR_NOT_RUNNING] = {502, "sandbox_not_running", "unavailable"},
    [SERVE_ERROR_NO_REPLY] = {502, "port_gave_no_reply", "unavailable"},
    [SERVE_ERROR_OVERLOADED] = {503, "overloaded", "resource_exhausted"},
    [SERVE_ERROR_NODE_DOWN] = {503, "node_unavailable", "unavailable"},
    [SERVE_ERROR_NO_SPACE] = {507, "no_space", "resource_exhausted"},
};

static uint64_t counts[SERVE_ERROR_KINDS_END];

const struct error_names *error_names_of(enum mayfly_error_kind kind)
{
    return &names[kind < SERVE_ERROR_KINDS_END && names[kind].status ? kind : MAYFLY_ERROR_INTERNAL];
}

int errors_write_plain(struct buffer *body, const struct mayfly_error *error)
{
    buffer_append_string(body, "{\"error\":{");
    member_string(body, "code", error_names_of(error->kind)->code);
    member_string(body, "message", error->message);
    buffer_append_string(body, "}}");
    return error_names_of(error->kind)->status;
}

int errors_send(error_writer *writer, struct buffer *body, const struct mayfly_error *error)
{
    counts[error_names_of(error->kind) - names]++;
    return (writer ?: errors_write_plain)(body, error);
}

uint64_t errors_sent(enum mayfly_error_kind kind)
{
    return counts[kind];
}
