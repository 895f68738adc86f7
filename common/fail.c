/* Fills in errors. The command gets this file from libmayfly, which exports it. */
#include <mayfly.h>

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
