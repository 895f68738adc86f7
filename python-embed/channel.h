/* Messages to and from the host. Each is a list of bytes objects, of which the first is its name. */
#ifndef RUNNER_CHANNEL_H
#define RUNNER_CHANNEL_H

#include <Python.h>
#include <stdbool.h>

/* Waits for a message, running signal handlers meanwhile. NULL with an exception; EOFError at the end. */
PyObject *channel_receive(void);

/* Sends whole, whatever other threads do. False with an exception. */
bool channel_send(PyObject *const *fields, Py_ssize_t count);
bool channel_send_text(const char *name, const char *value); /* `value` may be NULL */

/* Whether this is the process that the host started, and not a child that it forked. */
bool channel_is_ours(void);
void channel_claim(void);

#endif
