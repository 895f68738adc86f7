/* How the mayfly command tells its user of a failure. libmayfly uses none of this: it never prints or exits.
 */
#ifndef COMMON_REPORT_H
#define COMMON_REPORT_H

#include <mayfly.h>

#define EXIT_USAGE 2
#define EXIT_INTERNAL 125

/* Frees a local variable when it goes out of scope, as in `SCOPED(buffer_free) struct buffer line = {0};`. */
#define SCOPED(function) __attribute__((cleanup(function)))

/* Prints "mayfly: MESSAGE" on stderr, with control characters made harmless. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports the error, and returns the exit status: EXIT_USAGE if it was the user's, else EXIT_INTERNAL. */
int report_error(const struct mayfly_error *error);

/* Says that the host has no memory left, and exits. */
_Noreturn void report_exhausted(void);

/* Returns the result of an allocation, or calls report_exhausted if it is NULL. */
void *allocated(void *memory) __attribute__((returns_nonnull));

#endif
