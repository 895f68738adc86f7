/* Fills in errors, and names statuses. */
#include "error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool mayfly_fail(struct mayfly_error *error, enum mayfly_error_kind kind, const char *format, ...)
{
    char message[sizeof error->message]; /* an argument may be the error's previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->kind = kind;
    memcpy(error->message, message, strlen(message) + 1);
    return false;
}

static enum mayfly_error_kind kind_of(int number)
{
    switch (number) {
    case EAGAIN:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ENOMEM:
    case ENOSPC:
        return MAYFLY_ERROR_EXHAUSTED;
    case ENOENT:
        return MAYFLY_ERROR_NOT_FOUND;
    default:
        return MAYFLY_ERROR_INTERNAL;
    }
}

bool error_from_errno(struct mayfly_error *error, const char *format, ...)
{
    int number = errno;
    char action[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    return mayfly_fail(error, kind_of(number), "%.440s: %s", action, strerror(number));
}

bool error_out_of_memory(struct mayfly_error *error)
{
    return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "the host is out of memory");
}

const char *mayfly_status_name(enum mayfly_status status)
{
    static const char *const names[] = {
        [MAYFLY_OK] = "ok",
        [MAYFLY_ERROR] = "error",
        [MAYFLY_TIMEOUT] = "timeout",
        [MAYFLY_MEMORY_LIMIT] = "memory_limit",
        [MAYFLY_OUTPUT_LIMIT] = "output_limit",
        [MAYFLY_CRASHED] = "crashed",
        [MAYFLY_INTERNAL_ERROR] = "internal_error",
    };
    return names[status <= MAYFLY_INTERNAL_ERROR ? status : MAYFLY_INTERNAL_ERROR];
}
