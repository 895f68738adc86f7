/*
 * The runner that embeds CPython. It starts an interpreter, warms it up, says that it is ready and waits for
 * the host's message. The template is taken during that wait, so each job is the first that this process
 * sees. messages.h is its contract with the host.
 */
#include "channel.h"
#include "entropy.h"
#include "failure.h"
#include "finish.h"
#include "heap.h"
#include "messages.h"
#include "module.h"
#include "print.h"
#include "restart.h"
#include "script.h"

#define PYTHON_PATH L"/usr/bin/python3"

static void start_interpreter(void)
{
    setenv("MPLBACKEND", "module://mayfly_guest.matplotlib_backend", false);
    PyImport_AppendInittab("_mayfly", module_create);

    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.parse_argv = false;
    config.buffered_stdio = false; /* so that a job that is killed loses no output */
    if (!getenv("PYTHONHASHSEED")) {
        config.use_hash_seed = true;
        config.hash_seed = 0;
    }
    wchar_t *words[] = {PYTHON_PATH, L"-c"};
    PyStatus status = PyConfig_SetWideStringList(&config, &config.orig_argv, 2, words);
    if (!PyStatus_Exception(status))
        status = PyConfig_SetArgv(&config, 1, words + 1);
    if (!PyStatus_Exception(status))
        status = PyConfig_SetString(&config, &config.program_name, PYTHON_PATH);
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status))
        Py_ExitStatusException(status);
    PyConfig_Clear(&config);
}

static bool add_display(void)
{
    PyObject *module = PyImport_ImportModule("_mayfly");
    PyObject *display = module ? PyObject_GetAttrString(module, "display") : NULL;
    return display && PyDict_SetItemString(PyEval_GetBuiltins(), "display", display) == 0;
}

static bool warm_up(char **modules)
{
    PyObject *names = PyList_New(0);
    for (; names && *modules; modules++) {
        PyObject *name = PyUnicode_DecodeFSDefault(*modules);
        if (!name || PyList_Append(names, name) < 0)
            return false;
    }
    PyObject *found = names ? module_call("mayfly_guest.warm", "warm_up", names) : NULL;
    PyObject *preloaded_names, *twisters;
    int has_other_generators;
    if (!found || !PyArg_ParseTuple(found, "OOp", &preloaded_names, &twisters, &has_other_generators))
        return false;
    restart_prepare(preloaded_names);
    entropy_prepare(twisters, has_other_generators);
    return entropy_refresh() && heap_immortalize();
}

static bool is_named(PyObject *message, const char *name, Py_ssize_t field_count)
{
    return PyList_GET_SIZE(message) == field_count &&
           strcmp(PyBytes_AS_STRING(PyList_GET_ITEM(message, 0)), name) == 0;
}

static bool call_handler(PyObject *message)
{
    const char *name = PyList_GET_SIZE(message) ? PyBytes_AS_STRING(PyList_GET_ITEM(message, 0)) : "";
    char module[64] = "mayfly_guest.";
    size_t room = sizeof(module) - strlen(module) - 1;
    strncat(module, name, Py_MIN(strcspn(name, "."), room));
    return module_run(module, "handle", message);
}

/* "done" is sent from here, where no KeyboardInterrupt can come between a cell and its answer. */
static void run_cell(PyObject *message)
{
    /* An interrupt that is already here was meant for a cell that is over. */
    while (PyErr_CheckSignals() < 0)
        PyErr_Clear();
    bool succeeded = call_handler(message);
    if (!channel_is_ours())
        finish_process(succeeded ? 0 : failure_handle(), false);
    if (!succeeded)
        failure_send();
    if (!module_run("mayfly_guest.cell", "clean_up", NULL))
        failure_send();
    finish_flush_streams();
    if (!channel_send_text(MESSAGE_DONE, NULL))
        PyErr_Clear();
}

/* No cell is running, so an exception that a signal handler raises during the wait is dropped. */
static PyObject *wait_for_message(void)
{
    for (;;) {
        PyObject *message = channel_receive();
        if (message)
            return message;
        if (PyErr_ExceptionMatches(PyExc_EOFError)) {
            PyErr_Clear();
            finish_process(0, false);
        }
        if (PyErr_ExceptionMatches(PyExc_MemoryError))
            finish_process(failure_handle(), false);
        PyErr_Clear();
    }
}

static _Noreturn void serve(PyObject *message)
{
    if (!message || !entropy_refresh())
        finish_process(failure_handle(), false);
    while (is_named(message, MESSAGE_CELL, 3)) {
        run_cell(message);
        Py_DECREF(message);
        message = wait_for_message();
    }
    bool is_script = is_named(message, MESSAGE_RUN, SCRIPT_FIELD_COUNT);
    bool succeeded = is_script ? script_run(message) : call_handler(message);
    finish_process(succeeded ? 0 : failure_handle(), is_script);
}

int main(int argc, char **argv)
{
    bool restarted = argc == 3 && strcmp(argv[1], RESTART_FLAG) == 0;
    bool plain = restarted || (argc > 1 && strcmp(argv[1], MESSAGES_PLAIN_FLAG) == 0);
    channel_claim();
    restart_set_path(argv[0]);
    if (!plain) /* an image's setting would take the assertions out of graded tests */
        unsetenv("PYTHONOPTIMIZE");
    start_interpreter();
    if (!add_display() || !print_gather_writes() || (!plain && !warm_up(argv + 1)) ||
        !module_run("gc", "freeze", NULL) || !script_prepare()) {
        PyErr_Print();
        _exit(1);
    }
    finish_prepare();
    if (restarted)
        serve(restart_take_message(argv[2]));

    if (!plain)
        heap_settle();
    if (!channel_send_text(MESSAGE_READY, MESSAGES_VERSION)) {
        PyErr_Print();
        _exit(1);
    }
    serve(wait_for_message());
}
