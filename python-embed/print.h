/* Makes print() write once a call, though stdout is unbuffered. */
#ifndef RUNNER_PRINT_H
#define RUNNER_PRINT_H

#include <Python.h>
#include <stdbool.h>

/* Call it before anything can have replaced print or sys.stdout. False with an exception. */
bool print_gather_writes(void);

#endif
