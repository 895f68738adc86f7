/*
 * The child is parquet.py. The end of its output proves nothing, since it may have been killed: the file is
 * whole only if the child has also reported "done".
 */
#include "grader/formats/parquet.h"

#include "common/files.h"
#include "common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define REPORT_BYTES_MAX 300

/* The child's descriptors, by number. */
enum {
    CHILD_INPUT = STDIN_FILENO,
    CHILD_OUTPUT = STDOUT_FILENO,
    CHILD_REPORT = 3
};

/* They are tried in this order. A wheel installs the command into the environment that has its extras. */
enum python {
    PYTHON_BESIDE_COMMAND,
    PYTHON_ON_PATH,
    PYTHON_COUNT
};

struct parquet {
    int fd, output_fd, report_fd;
    pid_t child; /* 0 if there is none */
    enum python next_python;
};

struct parquet *parquet_open(int fd)
{
    struct parquet *parquet = allocated(malloc(sizeof *parquet));
    *parquet = (struct parquet){.fd = fd, .output_fd = -1, .report_fd = -1};
    return parquet;
}

/* Gives what the child reported, which is empty if it was killed. */
static void end_child(struct parquet *parquet, char report[REPORT_BYTES_MAX])
{
    if (parquet->child)
        TEMP_FAILURE_RETRY(waitpid(parquet->child, NULL, 0));
    ssize_t size = pread(parquet->report_fd, report, REPORT_BYTES_MAX - 1, 0);
    report[size > 0 ? size : 0] = '\0';
    if (parquet->output_fd >= 0)
        close(parquet->output_fd);
    if (parquet->report_fd >= 0)
        close(parquet->report_fd);
    parquet->output_fd = parquet->report_fd = -1;
    parquet->child = 0;
}

void parquet_close(struct parquet *parquet)
{
    if (parquet->child)
        kill(parquet->child, SIGKILL);
    char report[REPORT_BYTES_MAX];
    end_child(parquet, report);
    if (parquet->fd >= 0)
        close(parquet->fd);
    free(parquet);
}

/*
 * The child blocks the signals that interrupt a run, so that Ctrl-C does not leave a result that calls the
 * file broken. It ends when its output is closed. Returns 0 or an errno.
 */
static int spawn(struct parquet *parquet, char *python, int output_fd)
{
    sigset_t interrupts;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &interrupts);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    char program[PATH_MAX];
    path_format(program, "%s/libexec/mayfly/parquet.py", mayfly_prefix());
    int failure = posix_spawn_file_actions_adddup2(&actions, parquet->fd, CHILD_INPUT)
                      ?: posix_spawn_file_actions_adddup2(&actions, output_fd, CHILD_OUTPUT)
                      ?: posix_spawn_file_actions_adddup2(&actions, parquet->report_fd, CHILD_REPORT)
                      ?: posix_spawnp(&parquet->child, python, &actions, &attributes, (char *[]){python, program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool start_child(struct parquet *parquet, struct mayfly_error *error)
{
    int ends[2], failure = ENOENT;
    parquet->report_fd = memfd_create("report", MFD_CLOEXEC);
    if (parquet->report_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot read Parquet: %s", strerror(errno));
    parquet->output_fd = ends[0];
    while (failure == ENOENT && parquet->next_python < PYTHON_COUNT) {
        char python[PATH_MAX] = "python3";
        if (parquet->next_python++ == PYTHON_BESIDE_COMMAND)
            path_format(python, "%s/bin/python3", mayfly_prefix());
        failure = spawn(parquet, python, ends[1]);
    }
    close(ends[1]);
    if (failure == ENOENT)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "the file is Parquet, and reading it needs a python3 that has pyarrow: run "
                           "`pip install pyarrow`, or install mayfly-sandbox[parquet]");
    return !failure || mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot run Python to read Parquet: %s",
                                   strerror(failure));
}

bool parquet_read(struct parquet *parquet, struct buffer *text, struct mayfly_error *error)
{
    char report[REPORT_BYTES_MAX];
    do {
        if (!parquet->child && !start_child(parquet, error))
            return false;
        ssize_t size =
            TEMP_FAILURE_RETRY(read(parquet->output_fd, buffer_reserve(text, CHUNK_BYTES), CHUNK_BYTES));
        if (size > 0) {
            buffer_commit(text, size);
            return true;
        }
        end_child(parquet, report);
    } while (strcmp(report, "absent") == 0);
    if (strcmp(report, "done") != 0)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read the Parquet file: %s",
                    *report ? report : "the Python that reads it crashed or was killed");
    return false;
}
