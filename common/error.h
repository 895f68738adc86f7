/* Errors that come from a failed system call. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include "mayfly.h"

/* Like mayfly_fail, with the text of errno added after a colon, and the kind that errno implies. Keeps errno.
 */
bool error_from_errno(struct mayfly_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool error_out_of_memory(struct mayfly_error *error);

#endif
