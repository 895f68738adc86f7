/*
 * print writes each value, separator and line end by itself, and stdout has no buffer, so each is a system
 * call. Here they are joined and written once. That is done only for values whose text cannot depend on the
 * job's code, which could otherwise notice, or hang with output unwritten. Anything that is unusual, or that
 * fails before the write, is left to the real print.
 */
#include "print.h"

#define LINE_USUAL_CHARACTERS 64
#define LINE_MAX_CHARACTERS 8192

struct options {
    PyObject *separator, *end;
    bool flushes;
};

static PyCFunctionFastWithKeywords real_print;
static PyObject *sys_dict, *first_stdout, *stdout_dict, *stdout_write;
static struct {
    PyObject *stream, *write, *flush, *separator, *end;
} names;
static struct options usual_options;

static bool stdout_is_unchanged(void)
{
    return PyInterpreterState_Get() == PyInterpreterState_Main() &&
           PyDict_GetItemWithError(sys_dict, names.stream) == first_stdout &&
           !PyDict_Contains(stdout_dict, names.write);
}

static bool read_options(PyObject *keywords, PyObject *const *values, struct options *options)
{
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, i), *value = values[i];
        if (name == names.separator && PyUnicode_CheckExact(value))
            options->separator = value;
        else if (name == names.end && PyUnicode_CheckExact(value))
            options->end = value;
        else if (name == names.flush && PyBool_Check(value))
            options->flushes = value == Py_True;
        else
            return false;
    }
    return true;
}

static bool add_text(_PyUnicodeWriter *line, PyObject *text)
{
    return line->pos + PyUnicode_GET_LENGTH(text) <= LINE_MAX_CHARACTERS &&
           _PyUnicodeWriter_WriteStr(line, text) == 0;
}

/* An int's own repr is not used, because it runs signal handlers. */
static bool add_integer(_PyUnicodeWriter *line, PyObject *integer)
{
    int overflows;
    long value = PyLong_AsLongAndOverflow(integer, &overflows);
    if (overflows || line->pos > LINE_MAX_CHARACTERS)
        return false;
    char text[sizeof("-9223372036854775808")], *end = text + sizeof(text), *start = end;
    unsigned long rest = value < 0 ? -(unsigned long)value : (unsigned long)value;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--start = '-';
    return _PyUnicodeWriter_WriteASCIIString(line, start, end - start) == 0;
}

static bool add_value(_PyUnicodeWriter *line, PyObject *value)
{
    if (PyUnicode_CheckExact(value))
        return add_text(line, value);
    if (PyLong_CheckExact(value))
        return add_integer(line, value);
    if (!PyFloat_CheckExact(value) && !PyBool_Check(value) && value != Py_None)
        return false;
    PyObject *text = Py_TYPE(value)->tp_repr(value);
    bool added = text && add_text(line, text);
    Py_XDECREF(text);
    return added;
}

/* NULL, perhaps with an exception, if the line cannot be made here. */
static PyObject *make_line(PyObject *const *values, Py_ssize_t count, const struct options *options)
{
    _PyUnicodeWriter line;
    _PyUnicodeWriter_Init(&line);
    line.min_length = LINE_USUAL_CHARACTERS;
    line.overallocate = true;
    bool made = true;
    for (Py_ssize_t i = 0; made && i < count; i++)
        made = (i == 0 || add_text(&line, options->separator)) && add_value(&line, values[i]);
    if (made && add_text(&line, options->end))
        return _PyUnicodeWriter_Finish(&line);
    _PyUnicodeWriter_Dealloc(&line);
    return NULL;
}

static PyObject *gathering_print(PyObject *module, PyObject *const *values, Py_ssize_t count,
                                 PyObject *keywords)
{
    /* The real print runs the handlers of pending signals before it writes. */
    if (PyErr_CheckSignals() < 0)
        return NULL;
    struct options options = usual_options;
    if (!stdout_is_unchanged() || !read_options(keywords, values + count, &options))
        return real_print(module, values, count, keywords);
    PyObject *line = make_line(values, count, &options);
    PyObject *result = line ? PyObject_CallOneArg(stdout_write, line) : NULL;
    Py_XDECREF(line);
    if (!result && (!line || PyErr_ExceptionMatches(PyExc_UnicodeEncodeError))) {
        PyErr_Clear();
        return real_print(module, values, count, keywords);
    }
    if (result && options.flushes)
        Py_SETREF(result, PyObject_CallMethodNoArgs(first_stdout, names.flush));
    if (result)
        Py_SETREF(result, Py_None);
    return result;
}

bool print_gather_writes(void)
{
    static PyMethodDef definition;
    PyObject *stream = PySys_GetObject("stdout");
    if (!stream || stream == Py_None)
        return true;
    PyObject *sys = PyImport_ImportModule("sys");
    if (!sys || !(stdout_dict = PyObject_GenericGetDict(stream, NULL)) ||
        !(stdout_write = PyObject_GetAttrString(stream, "write")) ||
        !(names.stream = PyUnicode_InternFromString("stdout")) ||
        !(names.write = PyUnicode_InternFromString("write")) ||
        !(names.flush = PyUnicode_InternFromString("flush")) ||
        !(names.separator = PyUnicode_InternFromString("sep")) ||
        !(names.end = PyUnicode_InternFromString("end")))
        return false;
    usual_options = (struct options){PyUnicode_FromOrdinal(' '), PyUnicode_FromOrdinal('\n'), false};
    sys_dict = PyModule_GetDict(sys);
    first_stdout = Py_NewRef(stream);

    /* The function object stays the same, with its name, its signature and its documentation. */
    PyCFunctionObject *print = (PyCFunctionObject *)PyDict_GetItemString(PyEval_GetBuiltins(), "print");
    definition = *print->m_ml;
    real_print = (PyCFunctionFastWithKeywords)(void (*)(void))definition.ml_meth;
    definition.ml_meth = _PyCFunction_CAST(gathering_print);
    print->m_ml = &definition;
    return true;
}
