/* How the runner's C calls its Python, and is called by it. */
#ifndef RUNNER_MODULE_H
#define RUNNER_MODULE_H

#include <Python.h>
#include <stdbool.h>

/* Makes the built-in module _mayfly, which stubs/_mayfly.pyi describes. */
PyObject *module_create(void);

/* Calls a module's function with one argument, or with none if that is NULL. NULL with an exception. */
PyObject *module_call(const char *module, const char *function, PyObject *argument);

/* The same for a call whose value is not wanted. */
bool module_run(const char *module, const char *function, PyObject *argument);

#endif
