/* How each kind of error is told to a client. */
#ifndef HTTP_ERRORS_H
#define HTTP_ERRORS_H

#include "common/buffer.h"
#include "service/runtime/errors.h"

struct error_names {
    int status;
    const char *code; /* on /v1 and in the metrics */
    const char *connect_code;
};

const struct error_names *error_names_of(enum mayfly_error_kind kind);

/* Each dialect has one of these. It appends the body of a reply, and returns the reply's HTTP status. */
typedef int error_writer(struct buffer *body, const struct mayfly_error *error);

/* Mayfly's own form, which is also that of a request whose route is not known. */
error_writer errors_write_plain;

/* Calls the writer, or the plain one if it is NULL, and counts the error for the metrics. */
int errors_send(error_writer *writer, struct buffer *body, const struct mayfly_error *error);
uint64_t errors_sent(enum mayfly_error_kind kind);

#endif
