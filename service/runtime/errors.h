/* The kinds of error that the service and its front ends add to libmayfly's. */
#ifndef SERVICE_RUNTIME_ERRORS_H
#define SERVICE_RUNTIME_ERRORS_H

#include "common/report.h"

#define SERVE_ERROR(number) ((enum mayfly_error_kind)(32 + (number)))
#define SERVE_ERROR_UNAUTHORIZED SERVE_ERROR(0)
#define SERVE_ERROR_FORBIDDEN SERVE_ERROR(1)
#define SERVE_ERROR_METHOD SERVE_ERROR(2)
#define SERVE_ERROR_TOO_SLOW SERVE_ERROR(3)
#define SERVE_ERROR_CONFLICT SERVE_ERROR(4)
#define SERVE_ERROR_TOO_LARGE SERVE_ERROR(5)
#define SERVE_ERROR_HEAD_TOO_LARGE SERVE_ERROR(6)
#define SERVE_ERROR_TOO_MANY SERVE_ERROR(7)
#define SERVE_ERROR_CANCELLED SERVE_ERROR(8)
#define SERVE_ERROR_UNSUPPORTED SERVE_ERROR(9)
#define SERVE_ERROR_NOT_RUNNING SERVE_ERROR(10) /* the sandbox is paused or gone */
#define SERVE_ERROR_OVERLOADED SERVE_ERROR(11)
#define SERVE_ERROR_NO_SPACE SERVE_ERROR(12)
#define SERVE_ERROR_EXPECTATION SERVE_ERROR(13)
#define SERVE_ERROR_NO_REPLY SERVE_ERROR(14)  /* from a port in a sandbox */
#define SERVE_ERROR_NODE_DOWN SERVE_ERROR(15) /* or cannot be reached: what it has may well still exist */
#define SERVE_ERROR_KINDS_END SERVE_ERROR(16)

static inline bool error_cancelled(struct mayfly_error *error)
{
    return mayfly_fail(error, SERVE_ERROR_CANCELLED, "the call was cancelled");
}

#endif
