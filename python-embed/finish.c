/*
 * Py_FinalizeEx frees every module, which writes to most pages of the template. Here nothing is freed: the
 * job's own objects are those that the collector has not frozen, and their finalizers are called in place.
 *
 * That needs CPython's internal structures, whose offsets are compiled in and can differ from one build to
 * the next. An image with a version 1 manifest gets the installed runner whatever libpython it holds. So the
 * internals are touched only if libpython_fits, and otherwise the process ends by Py_FinalizeEx after all.
 */
#define Py_BUILD_CORE_MODULE
#include "finish.h"

#include "channel.h"
#include "module.h"

#include <internal/pycore_gc.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_pystate.h>
#include <signal.h>
#include <unistd.h>

#define STATUS_FLUSH_FAILED 120

/* The order of finalizers: each kind may write to the kinds after it. */
enum rank {
    RANK_OBJECT,
    RANK_GENERATOR,
    RANK_TEXT_FILE,
    RANK_OTHER_FILE, /* such as a GzipFile */
    RANK_BUFFERED_FILE,
    RANK_COUNT
};

static struct {
    bool libpython_fits;
    PyGC_Head *last_frozen;
    PyObject *thread_exit_functions;
    Py_ssize_t thread_exit_function_count;
    PyObject *figures_module_name;
    PyObject *sys_dict, *stdout_name, *stderr_name, *closed_name, *flush_name;
    PyObject *streams[2];
    PyTypeObject *any_file, *text_file, *buffered_file;
} before;

static PyTypeObject *io_type(const char *name)
{
    PyObject *io = PyDict_GetItemString(PyImport_GetModuleDict(), "_io");
    return (PyTypeObject *)PyObject_GetAttrString(io, name);
}

/* libpython publishes its layout for debuggers, at the very start of _PyRuntime. */
static bool libpython_fits(void)
{
    const _Py_DebugOffsets *layout = &_PyRuntime.debug_offsets;
    return Py_Version == PY_VERSION_HEX && layout->runtime_state.size == sizeof(_PyRuntimeState) &&
           layout->runtime_state.finalizing == offsetof(_PyRuntimeState, _finalizing) &&
           layout->interpreter_state.size == sizeof(PyInterpreterState) &&
           layout->interpreter_state.gc == offsetof(PyInterpreterState, gc) &&
           layout->gc.size == sizeof(struct _gc_runtime_state);
}

static PyGC_Head *last_frozen(void)
{
    return _PyGCHead_PREV(&PyInterpreterState_Main()->gc.permanent_generation.head);
}

/* A collection freezes each immortal object that it meets, which is not the job's doing. */
static bool job_has_frozen_objects(void)
{
    const PyGC_Head *head = &PyInterpreterState_Main()->gc.permanent_generation.head;
    PyGC_Head *node = last_frozen();
    while (node != before.last_frozen && node != head && _Py_IsImmortal(_Py_FROM_GC(node)))
        node = _PyGCHead_PREV(node);
    return node != before.last_frozen;
}

void finish_prepare(void)
{
    PyObject *threading = PyDict_GetItemString(PyImport_GetModuleDict(), "threading");
    if (threading) {
        before.thread_exit_functions = PyObject_GetAttrString(threading, "_threading_atexits");
        before.thread_exit_function_count = PyList_Size(before.thread_exit_functions);
    }
    before.figures_module_name = PyUnicode_InternFromString("matplotlib._pylab_helpers");
    before.sys_dict = PyModule_GetDict(PyDict_GetItemString(PyImport_GetModuleDict(), "sys"));
    before.stdout_name = PyUnicode_InternFromString("stdout");
    before.stderr_name = PyUnicode_InternFromString("stderr");
    before.closed_name = PyUnicode_InternFromString("closed");
    before.flush_name = PyUnicode_InternFromString("flush");
    before.streams[0] = Py_XNewRef(PySys_GetObject("stdout"));
    before.streams[1] = Py_XNewRef(PySys_GetObject("stderr"));
    before.any_file = io_type("_IOBase");
    before.text_file = io_type("_TextIOBase");
    before.buffered_file = io_type("_BufferedIOBase");
    before.libpython_fits = libpython_fits();
    before.last_frozen = before.libpython_fits ? last_frozen() : NULL;
}

static bool has_other_threads(void)
{
    PyThreadState *thread = PyThreadState_Get();
    return thread->prev || thread->next;
}

static void run_or_complain(const char *module, const char *function, const char *complaint)
{
    if (!module_run(module, function, NULL))
        PyErr_FormatUnraisable("%s", complaint);
}

static void join_threads(void)
{
    bool idle = before.thread_exit_functions && !has_other_threads() &&
                PyList_GET_SIZE(before.thread_exit_functions) == before.thread_exit_function_count;
    if (!idle && PyDict_GetItemString(PyImport_GetModuleDict(), "threading"))
        run_or_complain("threading", "_shutdown", "Exception ignored on threading shutdown");
}

static bool flush_stream(PyObject *stream)
{
    if (!stream || stream == Py_None)
        return true;
    PyObject *closed = PyObject_GetAttr(stream, before.closed_name);
    bool is_closed = closed && PyObject_IsTrue(closed) > 0;
    Py_XDECREF(closed);
    PyErr_Clear();
    PyObject *flushed = is_closed ? Py_NewRef(Py_None) : PyObject_CallMethodNoArgs(stream, before.flush_name);
    Py_XDECREF(flushed);
    return flushed != NULL;
}

bool finish_flush_streams(void)
{
    bool flushed = flush_stream(PyDict_GetItem(before.sys_dict, before.stdout_name));
    if (!flushed)
        PyErr_FormatUnraisable("Exception ignored on flushing sys.stdout");
    flushed = flush_stream(PyDict_GetItem(before.sys_dict, before.stderr_name)) && flushed;
    PyErr_Clear();
    return flushed;
}

static enum rank rank_of(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (PyGen_CheckExact(object) || PyCoro_CheckExact(object) || PyAsyncGen_CheckExact(object))
        return RANK_GENERATOR;
    if (!PyType_IsSubtype(type, before.any_file))
        return RANK_OBJECT;
    if (PyType_IsSubtype(type, before.text_file))
        return RANK_TEXT_FILE;
    return type->tp_base == before.buffered_file && (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)
               ? RANK_BUFFERED_FILE
               : RANK_OTHER_FILE;
}

/* Returns a list of the job's objects that have a finalizer still to run, or NULL if there are none. */
static PyObject *find_unfinalized(void)
{
    PyObject *found = NULL;
    for (int generation = NUM_GENERATIONS - 1; generation >= 0; generation--) {
        PyGC_Head *head = &PyInterpreterState_Main()->gc.generations[generation].head;
        for (PyGC_Head *node = _PyGCHead_NEXT(head); node != head; node = _PyGCHead_NEXT(node)) {
            PyObject *object = _Py_FROM_GC(node);
            if (!Py_TYPE(object)->tp_finalize || _PyGC_FINALIZED(object))
                continue;
            if ((!found && !(found = PyList_New(0))) || PyList_Append(found, object) < 0)
                PyErr_Clear();
        }
    }
    return found;
}

static bool any_has_rank(PyObject *objects, enum rank rank)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(objects); i++) {
        if (rank_of(PyList_GET_ITEM(objects, i)) == rank)
            return true;
    }
    return false;
}

/* Returns whether there was any finalizer to run. */
static bool run_finalizers(void)
{
    PyObject *objects = find_unfinalized();
    if (objects && any_has_rank(objects, RANK_OBJECT)) {
        /* As in a real shutdown, a collection puts each object ahead of those that it holds. */
        Py_DECREF(objects);
        PyGC_Collect();
        objects = find_unfinalized();
    }
    if (!objects)
        return false;

    PyThreadState *thread = PyThreadState_Get();
    _PyInterpreterState_SetFinalizing(thread->interp, thread);
    _PyRuntimeState_SetFinalizing(&_PyRuntime, thread);
    PySys_SetObject("stdout", PySys_GetObject("__stdout__"));
    PySys_SetObject("stderr", PySys_GetObject("__stderr__"));
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(objects); i++) {
            if (rank_of(PyList_GET_ITEM(objects, i)) == rank)
                PyObject_CallFinalizer(PyList_GET_ITEM(objects, i));
        }
    }
    return true;
}

static bool shut_down(void)
{
    if (!before.libpython_fits)
        return Py_FinalizeEx() == 0;
    if (PyInterpreterState_Main()->atexit.ncallbacks)
        run_or_complain("atexit", "_run_exitfuncs", "Exception ignored in atexit");

    /* Only Py_FinalizeEx stops daemon threads, and finds the objects that a job has frozen itself. */
    if (has_other_threads() || job_has_frozen_objects())
        return Py_FinalizeEx() == 0;

    bool flushed = finish_flush_streams();
    bool ran = run_finalizers();
    /* The first streams are frozen, and the job may have given them a buffer and then replaced them. */
    if (ran || PyDict_GetItem(before.sys_dict, before.stdout_name) != before.streams[0] ||
        PyDict_GetItem(before.sys_dict, before.stderr_name) != before.streams[1]) {
        flush_stream(before.streams[0]);
        flush_stream(before.streams[1]);
    }
    return flushed;
}

void finish_process(int status, bool show_figures)
{
    join_threads();
    if (show_figures && PyDict_GetItem(PyImport_GetModuleDict(), before.figures_module_name) &&
        channel_is_ours())
        run_or_complain("mayfly_guest.figures", "show_open", "Exception ignored on drawing an open figure");
    if (!shut_down() && status != FINISH_INTERRUPTED)
        status = STATUS_FLUSH_FAILED;
    fflush(NULL);
    if (status == FINISH_INTERRUPTED) {
        signal(SIGINT, SIG_DFL);
        kill(getpid(), SIGINT);
        status = 128 + SIGINT;
    }
    _exit(status);
}
