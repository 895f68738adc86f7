/* Reports uncaught exceptions, even where the job has left no memory or has broken the traceback module. */
#include "failure.h"

#include "channel.h"
#include "finish.h"
#include "messages.h"
#include "module.h"

/* Returns its name, its value and its traceback as three strings, or NULL. */
static PyObject *describe(PyObject *exception)
{
    PyObject *description = module_call("mayfly_guest.failure", "describe", exception);
    if (description && (!PyTuple_Check(description) || PyTuple_GET_SIZE(description) != 3))
        Py_CLEAR(description);
    PyErr_Clear();
    return description;
}

static void send_description(PyObject *exception, PyObject *description)
{
    bool is_memory = PyErr_GivenExceptionMatches(exception, PyExc_MemoryError);
    PyObject *fields[] = {PyBytes_FromString(MESSAGE_EXCEPTION), NULL, NULL, NULL};
    for (int i = 1; i < 4; i++) {
        if (description)
            fields[i] =
                PyUnicode_AsEncodedString(PyTuple_GET_ITEM(description, i - 1), "utf-8", "backslashreplace");
        if (!fields[i])
            fields[i] = PyBytes_FromString(i > 1       ? ""
                                           : is_memory ? "MemoryError"
                                                       : _PyType_Name(Py_TYPE(exception)));
        PyErr_Clear();
    }
    if (fields[0] && fields[1] && channel_is_ours())
        channel_send(fields, 4);
    PyErr_Clear();
    for (int i = 0; i < 4; i++)
        Py_XDECREF(fields[i]);
}

void failure_send(void)
{
    PyObject *exception = PyErr_GetRaisedException();
    PyObject *description = describe(exception);
    send_description(exception, description);
    Py_XDECREF(description);
    Py_DECREF(exception);
}

static int status_of_system_exit(PyObject *exception)
{
    PyObject *code = PyObject_GetAttrString(exception, "code");
    PyErr_Clear();
    int status = 1;
    if (code == Py_None) {
        status = 0;
    } else if (code && PyLong_Check(code)) {
        status = (int)(PyLong_AsLongLong(code) & 0xff);
    } else {
        PySys_FormatStderr("%S", code ? code : exception);
        PySys_WriteStderr("\n");
    }
    PyErr_Clear();
    Py_XDECREF(code);
    return status;
}

/* Formatting a traceback is slow, so if sys.excepthook is the default one, the host's copy is printed. */
static bool print_as_default_hook(PyObject *exception, PyObject *description)
{
    PyObject *hook = PySys_GetObject("excepthook"), *stream = PySys_GetObject("stderr");
    bool printed = description && hook && PyCFunction_Check(hook) &&
                   hook == PySys_GetObject("__excepthook__") && stream &&
                   PySys_SetObject("last_exc", exception) == 0 &&
                   PySys_SetObject("last_value", exception) == 0 &&
                   PyFile_WriteObject(PyTuple_GET_ITEM(description, 2), stream, Py_PRINT_RAW) == 0;
    PyErr_Clear();
    return printed;
}

int failure_handle(void)
{
    PyObject *exception = PyErr_GetRaisedException();
    if (PyErr_GivenExceptionMatches(exception, PyExc_SystemExit)) {
        int status = status_of_system_exit(exception);
        Py_DECREF(exception);
        return status;
    }

    int status = Py_IS_TYPE(exception, (PyTypeObject *)PyExc_KeyboardInterrupt) ? FINISH_INTERRUPTED : 1;
    PyObject *description = describe(exception);
    send_description(exception, description);
    if (!print_as_default_hook(exception, description)) {
        PyErr_SetRaisedException(Py_NewRef(exception));
        PyErr_Print();
    }
    Py_XDECREF(description);
    Py_DECREF(exception);
    return status;
}
