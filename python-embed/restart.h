/*
 * A few jobs cannot use the warm interpreter: those that set a variable which Python reads as it starts, and
 * those with a file named like a preloaded module. For them the runner executes itself afresh.
 */
#ifndef RUNNER_RESTART_H
#define RUNNER_RESTART_H

#include <Python.h>
#include <stdbool.h>

#define RESTART_FLAG "--restarted"

/* Takes the absolute path of this runner, which may be an image's own copy. */
void restart_set_path(const char *path);

/* Takes the set of the top-level modules that python3 would not have loaded yet. */
void restart_prepare(PyObject *preloaded_names);

/* These return if there is no need, or if the runner has restarted already. */
void restart(PyObject *message);
void restart_if_shadowed(const char *folder, PyObject *message);

/* In the new process: the message, given the argument that follows RESTART_FLAG. NULL with an exception. */
PyObject *restart_take_message(const char *argument);

#endif
