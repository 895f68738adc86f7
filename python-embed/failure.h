/* Uncaught exceptions. Each function takes the one that is raised, and clears it. */
#ifndef RUNNER_FAILURE_H
#define RUNNER_FAILURE_H

#include <Python.h>
#include <stdbool.h>

/* Treats it as python3 does, tells the host of it, and returns the status for finish_process. */
int failure_handle(void);

/* Only tells the host. */
void failure_send(void);

#endif
