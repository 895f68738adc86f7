/*
 * The child is parquet.py or kattis_package. The end of its output proves nothing, since it may have been
 * killed: the file is whole only if the child has also reported "done".
 */
#include "grader/formats/converter.h"

#include "common/files.h"
#include "common/report.h"
#include "grader/formats/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

struct conversion {
    const char *program, *subject, *lack;
};

static const struct conversion of_parquet = {
    "parquet.py", "the Parquet file",
    "the file is Parquet, and reading it needs a python3 that has pyarrow: run `pip install pyarrow`, or "
    "install mayfly-sandbox[parquet]"};
static const struct conversion of_packages = {
    "kattis_package", "it as Kattis's problem packages",
    "reading a Kattis package needs a python3 that has PyYAML: run `pip install pyyaml`, or install "
    "mayfly-sandbox[kattis]"};

struct converter {
    const struct conversion *conversion;
    const char *path; /* the child's argument, or NULL */
    int fd, output_fd, report_fd;
    pid_t child; /* 0 if there is none */
    enum python next_python;
};

static struct converter *create(const struct conversion *conversion, int fd, const char *path)
{
    struct converter *converter = allocated(malloc(sizeof *converter));
    *converter = (struct converter){conversion, path, .fd = fd, .output_fd = -1, .report_fd = -1};
    return converter;
}

struct converter *converter_open_parquet(int fd)
{
    return create(&of_parquet, fd, NULL);
}

/* Gives what the child reported, which is empty if it was killed. */
static void end_child(struct converter *converter, char report[REPORT_BYTES_MAX])
{
    if (converter->child)
        TEMP_FAILURE_RETRY(waitpid(converter->child, NULL, 0));
    ssize_t size = pread(converter->report_fd, report, REPORT_BYTES_MAX - 1, 0);
    report[size > 0 ? size : 0] = '\0';
    if (converter->output_fd >= 0)
        close(converter->output_fd);
    if (converter->report_fd >= 0)
        close(converter->report_fd);
    converter->output_fd = converter->report_fd = -1;
    converter->child = 0;
}

void converter_close(struct converter *converter)
{
    if (converter->child)
        kill(converter->child, SIGKILL);
    char report[REPORT_BYTES_MAX];
    end_child(converter, report);
    if (converter->fd >= 0)
        close(converter->fd);
    free(converter);
}

/*
 * The child blocks the signals that interrupt a run, so that Ctrl-C does not leave a result that calls the
 * file broken. It ends when its output is closed. Returns 0 or an errno.
 */
static int spawn(struct converter *converter, char *python, int output_fd)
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
    path_format(program, "%s/libexec/mayfly/%s", mayfly_prefix(), converter->conversion->program);
    char *arguments[] = {python, "-B", program, (char *)converter->path, NULL};
    int failure = posix_spawn_file_actions_adddup2(&actions, converter->fd, CHILD_INPUT)
                      ?: posix_spawn_file_actions_adddup2(&actions, output_fd, CHILD_OUTPUT)
                      ?: posix_spawn_file_actions_adddup2(&actions, converter->report_fd, CHILD_REPORT)
                      ?: posix_spawnp(&converter->child, python, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool start_child(struct converter *converter, struct mayfly_error *error)
{
    int ends[2], failure = ENOENT;
    converter->report_fd = memfd_create("report", MFD_CLOEXEC);
    if (converter->report_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot read %s: %s",
                           converter->conversion->subject, strerror(errno));
    converter->output_fd = ends[0];
    while (failure == ENOENT && converter->next_python < PYTHON_COUNT) {
        char python[PATH_MAX] = "python3";
        if (converter->next_python++ == PYTHON_BESIDE_COMMAND)
            path_format(python, "%s/bin/python3", mayfly_prefix());
        failure = spawn(converter, python, ends[1]);
    }
    close(ends[1]);
    if (failure == ENOENT)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s", converter->conversion->lack);
    return !failure || mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot run Python to read %s: %s",
                                   converter->conversion->subject, strerror(failure));
}

bool converter_read(struct converter *converter, struct buffer *text, struct mayfly_error *error)
{
    char report[REPORT_BYTES_MAX];
    do {
        if (!converter->child && !start_child(converter, error))
            return false;
        ssize_t size =
            TEMP_FAILURE_RETRY(read(converter->output_fd, buffer_reserve(text, CHUNK_BYTES), CHUNK_BYTES));
        if (size > 0) {
            buffer_commit(text, size);
            return true;
        }
        end_child(converter, report);
    } while (strcmp(report, "absent") == 0);
    if (strcmp(report, "done") != 0)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s: %s", converter->conversion->subject,
                    *report ? report : "the Python that reads it crashed or was killed");
    return false;
}

bool converter_takes_as_packages(const char *path)
{
    struct stat status;
    const char *ending = strrchr(path, '.') ?: "";
    return stat(path, &status) == 0 &&
           (S_ISDIR(status.st_mode) || strcasecmp(ending, ".zip") == 0 || strcasecmp(ending, ".kpp") == 0);
}

bool converter_read_packages(const char *path, int *fd, struct mayfly_error *error)
{
    struct converter *converter = create(&of_packages, open("/dev/null", O_RDONLY | O_CLOEXEC), path);
    struct mayfly_error cause = {0};
    struct buffer text = {0};
    *fd = -1;
    while (converter_read(converter, &text, &cause) && spool_write(fd, buffer_bytes(&text), &cause))
        buffer_truncate(&text, 0);
    buffer_free(&text);
    converter_close(converter);
    if (*cause.message)
        return mayfly_fail(error, cause.kind, "cannot use %s: %s", path, cause.message);
    lseek(*fd, 0, SEEK_SET);
    return true;
}
