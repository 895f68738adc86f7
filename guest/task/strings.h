/* The arguments and environment that exec carries from one program to the next. */
#ifndef GUEST_TASK_STRINGS_H
#define GUEST_TASK_STRINGS_H

#include "lib/kernel.h"

/* The arguments, then the environment, each ended by a NUL. */
struct strings {
    char *bytes;
    size_t size, capacity, argument_size;
    size_t count, argument_count;
};

/* These give 0, -E2BIG, -EFAULT or -ENOMEM. The caller frees `bytes` in any case. */
int strings_gather(struct strings *strings, char *const *arguments, char *const *environment);

/* Puts an argument first, in place of the old first one if `replace` is set. */
int strings_prepend(struct strings *strings, const char *argument, bool replace);

#endif
