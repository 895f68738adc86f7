/* Runs a program as __main__. That is done from C, so its tracebacks show no frame of the runner's. */
#include "script.h"

#include "module.h"
#include "restart.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    PyObject *globals, *arguments, *original_arguments, *path;
    PyObject *command_filename, *register_source;
} scene;

static const char *field(PyObject *message, enum script_field index)
{
    return PyBytes_AS_STRING(PyList_GET_ITEM(message, index));
}

static Py_ssize_t field_size(PyObject *message, enum script_field index)
{
    return PyBytes_GET_SIZE(PyList_GET_ITEM(message, index));
}

/* These two take over the reference to `value`, which may be NULL with an exception. */
static bool set_global(const char *name, PyObject *value)
{
    bool done = value && PyDict_SetItemString(scene.globals, name, value) == 0;
    Py_XDECREF(value);
    return done;
}

static bool append(PyObject *list, PyObject *value)
{
    bool done = value && PyList_Append(list, value) == 0;
    Py_XDECREF(value);
    return done;
}

bool script_prepare(void)
{
    /* A new module, since the first one is frozen and the collector would never look at what it holds. */
    PyObject *first = PyImport_AddModuleRef("__main__"), *module = PyModule_New("__main__");
    PyObject *linecache = PyImport_ImportModule("linecache");
    if (!first || !module || !linecache)
        return false;
    scene.globals = PyModule_GetDict(module);
    scene.arguments = Py_NewRef(PySys_GetObject("argv"));
    scene.original_arguments = Py_NewRef(PySys_GetObject("orig_argv"));
    scene.path = Py_NewRef(PySys_GetObject("path"));
    scene.command_filename = PyUnicode_InternFromString("<string>");
    scene.register_source = PyObject_GetAttrString(linecache, "_register_code");
    bool done = scene.register_source && PyDict_Update(scene.globals, PyModule_GetDict(first)) == 0 &&
                PyDict_SetItemString(PyImport_GetModuleDict(), "__main__", module) == 0 &&
                PyList_Insert(scene.path, 0, Py_GetConstantBorrowed(Py_CONSTANT_EMPTY_STR)) == 0;
    Py_DECREF(module);
    return done;
}

static bool add_arguments(PyObject *message)
{
    const char *argument = field(message, SCRIPT_ARGUMENTS);
    const char *end = argument + field_size(message, SCRIPT_ARGUMENTS);
    for (; argument < end; argument += strlen(argument) + 1) {
        PyObject *decoded = PyUnicode_DecodeFSDefault(argument);
        if (!append(scene.arguments, Py_XNewRef(decoded)) || !append(scene.original_arguments, decoded))
            return false;
    }
    return true;
}

static bool run_command(PyObject *message)
{
    const char *code = field(message, SCRIPT_CODE);
    Py_ssize_t size = field_size(message, SCRIPT_CODE);
    if (memchr(code, '\0', size)) {
        PyErr_SetString(PyExc_SyntaxError, "source code cannot contain null bytes");
        return false;
    }
    PyObject *source = PyUnicode_DecodeUTF8(code, size, NULL);
    if (!append(scene.original_arguments, source) || !add_arguments(message))
        return false;

    PyCompilerFlags flags = {.cf_flags = PyCF_IGNORE_COOKIE, .cf_feature_version = PY_MINOR_VERSION};
    PyObject *compiled = Py_CompileStringObject(code, scene.command_filename, Py_file_input, &flags, -1);
    PyObject *arguments[] = {compiled, source, scene.command_filename};
    return compiled && PyObject_Vectorcall(scene.register_source, arguments, 3, NULL) &&
           PyEval_EvalCode(compiled, scene.globals, scene.globals);
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* Returns the saved file, ready to be read from its start. */
static FILE *save_script(char *path, const char *code, size_t size)
{
    FILE *file = fopen(path, "w+e");
    if (!file && errno == ENOENT) {
        make_parents(path);
        file = fopen(path, "w+e");
    }
    if (file && fwrite(code, 1, size, file) == size && fseek(file, 0, SEEK_SET) == 0)
        return file;
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    if (file)
        fclose(file);
    return NULL;
}

static bool describe_script(const char *path, const char *folder, PyObject *message)
{
    PyObject *given = PyUnicode_DecodeFSDefault(field(message, SCRIPT_FILENAME));
    PyObject *absolute = PyUnicode_DecodeFSDefault(path), *first_path = PyUnicode_DecodeFSDefault(folder);
    PyObject *loaders = PyDict_GetItemString(PyImport_GetModuleDict(), "_frozen_importlib_external");
    return given && absolute && first_path && PyList_SetItem(scene.path, 0, first_path) == 0 &&
           PyList_SetItem(scene.arguments, 0, Py_NewRef(given)) == 0 &&
           PyList_SetItem(scene.original_arguments, 1, given) == 0 && add_arguments(message) &&
           set_global("__loader__",
                      PyObject_CallMethod(loaders, "SourceFileLoader", "sO", "__main__", absolute)) &&
           set_global("__file__", absolute) && set_global("__cached__", Py_NewRef(Py_None));
}

/* Its buffers are large. If it were inlined, a job without a file would write more pages of the stack. */
static Py_NO_INLINE bool run_file(PyObject *message)
{
    const char *name = field(message, SCRIPT_FILENAME);
    char path[PATH_MAX], folder[PATH_MAX] = "";
    if (name[0] != '/' && !getcwd(folder, sizeof(folder)))
        return PyErr_SetFromErrno(PyExc_OSError);
    if (snprintf(path, sizeof(path), "%s%s%s", folder, name[0] == '/' ? "" : "/", name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return PyErr_SetFromErrnoWithFilename(PyExc_OSError, name);
    }
    FILE *file = save_script(path, field(message, SCRIPT_CODE), field_size(message, SCRIPT_CODE));
    if (!file)
        return false;

    if (strchr(name, '/') && realpath(path, folder)) {
        char *slash = strrchr(folder, '/');
        slash[slash == folder] = '\0';
    }
    restart_if_shadowed(folder, message);
    if (!describe_script(path, folder, message)) {
        fclose(file);
        return false;
    }
    return PyRun_FileExFlags(file, path, Py_file_input, scene.globals, scene.globals, true, NULL);
}

bool script_run(PyObject *message)
{
    if (field_size(message, SCRIPT_ENVIRONMENT)) {
        PyObject *needs_restart =
            module_call("mayfly_guest.environment", "apply", PyList_GET_ITEM(message, SCRIPT_ENVIRONMENT));
        if (!needs_restart)
            return false;
        if (needs_restart == Py_True)
            restart(message);
    }
    if (field_size(message, SCRIPT_FILENAME))
        return run_file(message);
    restart_if_shadowed(".", message);
    return run_command(message);
}
