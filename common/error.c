/* Turns a failed system call into an error for the user. */
#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
    mayfly_fail(error, kind_of(number), "%.440s: %s", action, strerror(number));
    errno = number;
    return false;
}

bool error_out_of_memory(struct mayfly_error *error)
{
    return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "the host is out of memory");
}
