/* The message channel, which the guest kernel serves by a system call of its own. */
#include "channel.h"

#include "abi/protocol.h"

#include <unistd.h>

static pid_t owner;

void channel_claim(void)
{
    owner = getpid();
}

bool channel_is_ours(void)
{
    return getpid() == owner;
}

/* Signal handlers run only between messages. One that raised later would leave half a message unread. */
static bool read_exactly(void *buffer, size_t size, bool starts_message)
{
    for (size_t done = 0; done < size;) {
        PyThreadState *thread = PyEval_SaveThread();
        long got = syscall(PROTOCOL_SYSCALL, PROTOCOL_MESSAGE_READ, (char *)buffer + done, size - done);
        PyEval_RestoreThread(thread);
        if (got > 0) {
            done += got;
        } else if (got == 0) {
            PyErr_SetString(PyExc_EOFError, "the host closed the message channel");
            return false;
        } else if (errno != EINTR) {
            PyErr_SetFromErrno(PyExc_OSError);
            return false;
        } else if (starts_message && done == 0 && PyErr_CheckSignals() < 0) {
            return false;
        }
    }
    return true;
}

PyObject *channel_receive(void)
{
    uint32_t count;
    if (!read_exactly(&count, sizeof(count), true))
        return NULL;
    uint32_t *sizes = PyMem_New(uint32_t, count);
    if (!sizes)
        return PyErr_NoMemory();
    PyObject *fields = read_exactly(sizes, count * sizeof(*sizes), false) ? PyList_New(0) : NULL;
    for (uint32_t i = 0; fields && i < count; i++) {
        PyObject *field = PyBytes_FromStringAndSize(NULL, sizes[i]);
        if (!field || !read_exactly(PyBytes_AS_STRING(field), sizes[i], false) ||
            PyList_Append(fields, field) < 0)
            Py_CLEAR(fields);
        Py_XDECREF(field);
    }
    PyMem_Free(sizes);
    return fields;
}

static bool write_exactly(const void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        long sent =
            syscall(PROTOCOL_SYSCALL, PROTOCOL_MESSAGE_WRITE, (const char *)buffer + done, size - done);
        if (sent >= 0) {
            done += sent;
        } else if (errno != EINTR) {
            PyErr_SetFromErrno(PyExc_OSError);
            return false;
        }
    }
    return true;
}

/* The GIL is held throughout, which is what keeps two threads' messages apart. */
bool channel_send(PyObject *const *fields, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyBytes_Check(fields[i]) || PyBytes_GET_SIZE(fields[i]) > UINT32_MAX) {
            PyErr_SetString(PyExc_TypeError, "a message's fields must be bytes, each under 4 GiB");
            return false;
        }
    }
    uint32_t *header = PyMem_New(uint32_t, count + 1);
    if (!header) {
        PyErr_NoMemory();
        return false;
    }
    header[0] = count;
    for (Py_ssize_t i = 0; i < count; i++)
        header[i + 1] = PyBytes_GET_SIZE(fields[i]);
    bool sent = write_exactly(header, (count + 1) * sizeof(*header));
    PyMem_Free(header);
    for (Py_ssize_t i = 0; sent && i < count; i++)
        sent = write_exactly(PyBytes_AS_STRING(fields[i]), PyBytes_GET_SIZE(fields[i]));
    return sent;
}

bool channel_send_text(const char *name, const char *value)
{
    PyObject *fields[] = {PyBytes_FromString(name), PyBytes_FromString(value ? value : "")};
    bool sent = fields[0] && fields[1] && channel_send(fields, value ? 2 : 1);
    Py_XDECREF(fields[0]);
    Py_XDECREF(fields[1]);
    return sent;
}
