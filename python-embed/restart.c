/* Hands a message on to a new runner, in a memory file that stays open across exec. */
#include "restart.h"

#include <dirent.h>
#include <fcntl.h>
#include <marshal.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *runner_path;
static PyObject *preloaded;
static bool restarted;

void restart_set_path(const char *path)
{
    runner_path = path;
}

void restart_prepare(PyObject *preloaded_names)
{
    preloaded = Py_NewRef(preloaded_names);
}

void restart(PyObject *message)
{
    if (restarted)
        return;
    int fd = memfd_create("message", 0);
    FILE *file = fdopen(fd, "w");
    if (file) {
        char number[16];
        snprintf(number, sizeof(number), "%d", fd);
        PyMarshal_WriteObjectToFile(message, file, Py_MARSHAL_VERSION);
        if (fseek(file, 0, SEEK_SET) == 0)
            execl(runner_path, runner_path, RESTART_FLAG, number, NULL);
    }
    perror("mayfly: cannot start a fresh Python");
    _exit(1);
}

PyObject *restart_take_message(const char *argument)
{
    restarted = true;
    FILE *file = fdopen(atoi(argument), "r");
    if (!file)
        return PyErr_SetFromErrno(PyExc_OSError);
    PyObject *message = PyMarshal_ReadObjectFromFile(file);
    fclose(file);
    return message;
}

static bool shadows_module(int folder, const char *name)
{
    size_t stem_size = strcspn(name, ".");
    const char *suffix = strrchr(name, '.');
    if (!stem_size ||
        (suffix && strcmp(suffix, ".py") != 0 && strcmp(suffix, ".pyc") != 0 && strcmp(suffix, ".so") != 0))
        return false;
    PyObject *stem = PyUnicode_DecodeFSDefaultAndSize(name, stem_size);
    bool known = stem && PySet_Contains(preloaded, stem) > 0;
    Py_XDECREF(stem);
    if (!known || suffix)
        return known;
    char marker[NAME_MAX + sizeof("/__init__.py")];
    snprintf(marker, sizeof(marker), "%s/__init__.py", name);
    return faccessat(folder, marker, F_OK, 0) == 0;
}

void restart_if_shadowed(const char *folder, PyObject *message)
{
    int fd = preloaded ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    _Alignas(struct dirent) char entries[1024];
    for (int size; (size = getdents(fd, (struct dirent *)entries, sizeof(entries))) > 0;) {
        for (int at = 0; at < size; at += ((struct dirent *)(entries + at))->d_reclen) {
            if (shadows_module(fd, ((struct dirent *)(entries + at))->d_name))
                restart(message);
        }
    }
    close(fd);
}
