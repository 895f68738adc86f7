/*
 * Starts and ends monitor processes. A monitor inherits nothing but the descriptors of link.h, and has its
 * own process group so that a signal from the terminal reaches only the caller.
 */
#include "monitor.h"
#include "common/error.h"
#include "common/thread.h"
#include "vmm/library/places.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DESCRIPTORS_MAX (LINK_FD_LAYERS + MACHINE_LAYER_COUNT_MAX)
#define REAPER_STACK_SIZE (256 * 1024)

static atomic_bool exits_soon;

void mayfly_exit_soon(void)
{
    exits_soon = true;
}

static bool is_source(const int *sources, int count, int fd)
{
    for (int target = 0; target < count; target++)
        if (sources[target] == fd)
            return true;
    return false;
}

/* Has the child get sources[n] as descriptor n. Those that would be overwritten first move out of the way. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const int *sources, int count)
{
    int moved[DESCRIPTORS_MAX], spare = count, failure = 0;
    for (int target = 0; target < count && !failure; target++) {
        moved[target] = sources[target];
        if (sources[target] >= target)
            continue;
        while (is_source(sources, count, spare))
            spare++;
        moved[target] = spare++;
        failure = posix_spawn_file_actions_adddup2(actions, sources[target], moved[target]);
    }
    for (int target = 0; target < count && !failure; target++)
        failure = posix_spawn_file_actions_adddup2(actions, moved[target], target);
    return failure ? failure : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

static bool spawn(pid_t *pid, const int *sources, int count, struct mayfly_error *error)
{
    char program[PATH_MAX];
    path_format(program, "%s/" MONITOR_PROGRAM, mayfly_prefix());
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);

    char *arguments[] = {"mayfly-vmm", NULL}, *environment[] = {NULL};
    int failure = arrange_descriptors(&actions, sources, count);
    if (!failure)
        failure = posix_spawn(pid, program, &actions, &attributes, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!failure)
        return true;
    errno = failure == EBADF ? EMFILE : failure; /* a spare number was over the limit */
    error_from_errno(error, "cannot start %s", program);
    if (error->kind == MAYFLY_ERROR_NOT_FOUND)
        error->kind = MAYFLY_ERROR_INTERNAL;
    return false;
}

static bool open_for_monitor(int *fd, const char *path, int access, struct mayfly_error *error)
{
    *fd = open(path, access | O_CLOEXEC);
    return *fd >= 0 || error_from_errno(error, "cannot open %s", path);
}

/* The file has no name, so its blocks are freed however the monitor ends. */
static bool create_disk(int *fd, struct mayfly_error *error)
{
    char directory[PATH_MAX];
    if (!path_format(directory, "%s/disks", places_cache_directory()) ||
        !files_make_directories(directory, 0700))
        return error_from_errno(error, "cannot make the folder %s", directory);
    *fd = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (*fd >= 0 || errno != EOPNOTSUPP)
        return *fd >= 0 || error_from_errno(error, "cannot create a disk in %s", directory);

    struct draft draft;
    if (!draft_create(&draft, directory, error))
        return false;
    unlink(draft.path);
    *fd = draft.fd;
    return true;
}

static bool spawn_with_files(pid_t *pid, int socket, struct link_start start,
                             const struct opened_image *image, int delta_fd, struct mayfly_error *error)
{
    char kernel_path[PATH_MAX];
    path_format(kernel_path, "%s/" MONITOR_KERNEL, mayfly_prefix());
    int null = -1, kernel = -1, disk = -1, kvm = kvm_open(error);
    bool ok = kvm >= 0 && open_for_monitor(&null, "/dev/null", O_RDWR, error) &&
              (start.mode != LINK_BOOT || open_for_monitor(&kernel, kernel_path, O_RDONLY, error)) &&
              (!start.disk_mib || create_disk(&disk, error));
    if (ok) {
        int sources[DESCRIPTORS_MAX] = {null, null, null};
        sources[LINK_FD_SOCKET] = socket;
        sources[LINK_FD_KVM] = kvm;
        sources[LINK_FD_BASE] = start.mode == LINK_BOOT ? kernel : image->template.fd;
        sources[LINK_FD_DELTA] = start.mode == LINK_DELTA ? delta_fd : null;
        sources[LINK_FD_DISK] = start.disk_mib ? disk : null;
        for (uint32_t i = 0; i < image->layer_count; i++)
            sources[LINK_FD_LAYERS + i] = image->layers[i].fd;
        ok = spawn(pid, sources, LINK_FD_LAYERS + image->layer_count, error);
    }
    const int opened[] = {null, kernel, disk, kvm};
    for (size_t i = 0; i < sizeof opened / sizeof *opened; i++)
        if (opened[i] >= 0)
            close(opened[i]);
    return ok;
}

bool monitor_start(struct monitor *monitor, struct link_start start, const struct opened_image *image,
                   int delta_fd, struct mayfly_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, "cannot make a socket for a VM");
    *monitor = (struct monitor){.socket = ends[0]};
    start.layer_count = image->layer_count;
    struct {
        struct link_header header;
        struct link_start start;
    } message = {{LINK_START, sizeof start}, start};

    bool ok = send(ends[0], &message, sizeof message, MSG_NOSIGNAL) == sizeof message ||
              error_from_errno(error, "cannot write to a VM");
    ok = ok && spawn_with_files(&monitor->pid, ends[1], start, image, delta_fd, error);
    close(ends[1]);
    if (!ok) {
        close(ends[0]);
        return false;
    }
    if (cgroup_join(monitor->pid, error))
        return true;
    monitor_discard(monitor);
    return false;
}

/* A program that reaps all its children may have freed the number for some other process. */
static bool is_running_child(pid_t pid)
{
    siginfo_t end = {0};
    return waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid;
}

void monitor_kill(const struct monitor *monitor)
{
    if (is_running_child(monitor->pid))
        kill(monitor->pid, SIGKILL);
}

void monitor_set_nice(const struct monitor *monitor, int nice)
{
    if (is_running_child(monitor->pid))
        setpriority(PRIO_PROCESS, monitor->pid, nice);
}

static void *reap(void *argument)
{
    pid_t pid = (pid_t)(intptr_t)argument;
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    cgroup_remove(pid);
    return NULL;
}

/* Tearing a VM down takes milliseconds, so a short-lived thread waits for it. */
void monitor_discard(struct monitor *monitor)
{
    monitor_kill(monitor);
    close(monitor->socket);
    void *argument = (void *)(intptr_t)monitor->pid;
    if (!exits_soon && thread_start(reap, argument, REAPER_STACK_SIZE))
        reap(argument);
}

void monitor_describe_end(const struct monitor *monitor, char *text, size_t capacity)
{
    /* Its socket closes a little before it can be waited for. */
    for (int waited_ms = 0; waited_ms < 50 && is_running_child(monitor->pid); waited_ms++)
        usleep(1000);
    siginfo_t end = {0};
    if (waitid(P_PID, monitor->pid, &end, WEXITED | WNOHANG | WNOWAIT) < 0 || !end.si_pid)
        snprintf(text, capacity, "ended");
    else if (end.si_code == CLD_EXITED)
        snprintf(text, capacity, "exited with status %d", end.si_status);
    else
        snprintf(text, capacity, "was killed by signal %d (%s)", end.si_status, strsignal(end.si_status));
}

int64_t monitor_cpu_ms(const struct monitor *monitor)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(monitor->pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return 0;
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

enum monitor_state monitor_state(const struct monitor *monitor)
{
    char path[PATH_MAX], text[2048];
    path_format(path, "/proc/%d/stat", monitor->pid);
    if (files_read_text(path, text, sizeof text) < 0)
        return errno == EMFILE || errno == ENFILE ? MONITOR_BUSY : MONITOR_ASLEEP;
    const char *name_end = strrchr(text, ')');
    int letter = name_end && name_end[1] ? name_end[2] : 0;
    if (letter == 'T' || letter == 't')
        return MONITOR_STOPPED;
    return letter == 'R' || letter == 'D' ? MONITOR_BUSY : MONITOR_ASLEEP;
}
