/*
 * print writes each value, separator and line end by itself, and each write is a packet to the host. So for
 * the length of one call stdout holds its text back. That is done only for values whose text cannot depend on
 * the job's code, which could otherwise notice, or hang with output unwritten.
 */
#include "print.h"

static PyCFunctionFastWithKeywords real_print;
static PyObject *sys_dict, *stdout_name, *flush, *first_stdout;
static char *writes_through; /* points to first_stdout's write_through flag */
static bool holding;         /* a call in progress has cleared that flag */

static bool is_plain(PyObject *value)
{
    return PyUnicode_CheckExact(value) || PyLong_CheckExact(value) || PyFloat_CheckExact(value) ||
           PyBool_Check(value) || value == Py_None;
}

static PyObject *gathering_print(PyObject *module, PyObject *const *values, Py_ssize_t count,
                                 PyObject *keywords)
{
    if (PyInterpreterState_Get() != PyInterpreterState_Main())
        return real_print(module, values, count, keywords);
    bool gathers = *writes_through && PyDict_GetItemWithError(sys_dict, stdout_name) == first_stdout;
    for (Py_ssize_t i = count + (keywords ? PyTuple_GET_SIZE(keywords) : 0); gathers && i > 0; i--)
        gathers = is_plain(values[i - 1]); /* which also rules out another `file` */
    if (!gathers && !holding)
        return real_print(module, values, count, keywords);

    /* A signal handler may print during this call and never return, so a nested call flushes as well. */
    if (gathers) {
        *writes_through = false;
        holding = true;
    }
    PyObject *printed = real_print(module, values, count, keywords);
    if (gathers) {
        *writes_through = true;
        holding = false;
    }

    PyObject *failure = printed ? NULL : PyErr_GetRaisedException();
    PyObject *flushed = PyObject_CallNoArgs(flush);
    if (failure)
        PyErr_SetRaisedException(failure);
    else if (!flushed)
        Py_CLEAR(printed);
    Py_XDECREF(flushed);
    return printed;
}

bool print_gather_writes(void)
{
    static PyMethodDef definition;
    PyObject *stream = PySys_GetObject("stdout");
    if (!stream || stream == Py_None)
        return true;
    PyObject *sys = PyImport_ImportModule("sys");
    PyObject *flag = PyObject_GetAttrString((PyObject *)Py_TYPE(stream), "write_through");
    stdout_name = PyUnicode_InternFromString("stdout");
    flush = PyObject_GetAttrString(stream, "flush");
    if (!sys || !flag || !stdout_name || !flush)
        return false;
    sys_dict = PyModule_GetDict(sys);
    first_stdout = Py_NewRef(stream);
    writes_through = (char *)stream + ((PyMemberDescrObject *)flag)->d_member->offset;

    /* The function object stays the same, with its name, its signature and its documentation. */
    PyCFunctionObject *print = (PyCFunctionObject *)PyDict_GetItemString(PyEval_GetBuiltins(), "print");
    definition = *print->m_ml;
    real_print = (PyCFunctionFastWithKeywords)(void (*)(void))definition.ml_meth;
    definition.ml_meth = _PyCFunction_CAST(gathering_print);
    print->m_ml = &definition;
    return true;
}
