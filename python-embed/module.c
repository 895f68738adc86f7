/* The built-in module _mayfly. */
#include "module.h"

#include "channel.h"
#include "entropy.h"

PyObject *module_call(const char *module, const char *function, PyObject *argument)
{
    /* Looked up first, because an import goes through __import__, which the job may have replaced. */
    PyObject *found = Py_XNewRef(PyDict_GetItemString(PyImport_GetModuleDict(), module));
    if (!found)
        found = PyImport_ImportModule(module);
    PyObject *name = found ? PyUnicode_InternFromString(function) : NULL;
    PyObject *value = name ? PyObject_CallMethodObjArgs(found, name, argument, NULL) : NULL;
    Py_XDECREF(name);
    Py_XDECREF(found);
    return value;
}

bool module_run(const char *module, const char *function, PyObject *argument)
{
    PyObject *value = module_call(module, function, argument);
    Py_XDECREF(value);
    return value != NULL;
}

static PyObject *send_message(PyObject *Py_UNUSED(module), PyObject *const *fields, Py_ssize_t count)
{
    return channel_send(fields, count) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *receive_message(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return channel_receive();
}

static PyObject *is_connected(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(channel_is_ours());
}

static PyObject *reseed_native(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    entropy_reseed_twisters();
    entropy_find_libraries();
    entropy_reseed_libraries();
    Py_RETURN_NONE;
}

/* This is in C so that a job which never calls it does not import mayfly_guest.rich. */
static PyObject *display(PyObject *Py_UNUSED(module), PyObject *objects, PyObject *options)
{
    PyObject *rich = PyImport_ImportModule("mayfly_guest.rich");
    PyObject *function = rich ? PyObject_GetAttrString(rich, "display") : NULL;
    PyObject *value = function ? PyObject_Call(function, objects, options) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(rich);
    return value;
}

static PyMethodDef functions[] = {
    {"send", _PyCFunction_CAST(send_message), METH_FASTCALL, "Send the host a message of these fields."},
    {"receive", receive_message, METH_NOARGS, "Wait for the host's next message."},
    {"is_connected", is_connected, METH_NOARGS, "Whether messages can be sent: not from a forked child."},
    {"reseed_native", reseed_native, METH_NOARGS, "Reseed the generators that are reached from C."},
    {"display", _PyCFunction_CAST(display), METH_VARARGS | METH_KEYWORDS,
     "display($module, /, *objects, raw=False, **ignored)\n--\n\nAdd objects to the job's results."},
    {0},
};

PyObject *module_create(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_mayfly", .m_methods = functions};
    return PyModuleDef_Init(&definition);
}
