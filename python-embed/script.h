/* The "run" message: one program, started as `python3 FILE` or `python3 -c` would start it. */
#ifndef RUNNER_SCRIPT_H
#define RUNNER_SCRIPT_H

#include <Python.h>
#include <stdbool.h>

enum script_field {
    SCRIPT_CODE = 1,
    SCRIPT_FILENAME,
    SCRIPT_ARGUMENTS,
    SCRIPT_ENVIRONMENT,
    SCRIPT_FIELD_COUNT
};

/* Does beforehand all that does not depend on the job: an empty __main__, and sys.path[0] as for -c. */
bool script_prepare(void);

/* Returns false with an exception, which is usually one that the program did not catch. */
bool script_run(PyObject *message);

#endif
