/*
 * Optional cgroup v2 limits, which hold even for a monitor that a guest has taken over. MAYFLY_CGROUP names a
 * delegated group that has no processes of its own, and the memory and pids controllers on for its children.
 */
#include "common/error.h"
#include "monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP_PREFIX "mayfly-vmm-"
#define TASKS_MAX 8    /* KVM starts workers of its own in the monitor's process */
#define MARGIN_MIB 512 /* for written pages of the template, and the host's page tables */

static const char *parent_group(void)
{
    const char *path = secure_getenv("MAYFLY_CGROUP");
    return path && *path ? path : NULL;
}

static bool group_path(char path[PATH_MAX], pid_t pid, const char *file)
{
    return path_format(path, "%s/" GROUP_PREFIX "%d/%s", parent_group(), pid, file);
}

static bool set(pid_t pid, const char *file, uint64_t value, struct mayfly_error *error)
{
    char path[PATH_MAX];
    group_path(path, pid, file);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    bool ok = fd >= 0 && dprintf(fd, "%lu\n", value) > 0;
    if (!ok)
        error_from_errno(error,
                         "MAYFLY_CGROUP must be a delegated group with \"+memory +pids\" in its "
                         "cgroup.subtree_control; cannot write %s",
                         path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool cgroup_join(pid_t pid, struct mayfly_error *error)
{
    if (!parent_group())
        return true;
    char path[PATH_MAX];
    if (!path_format(path, "%s/cgroup.controllers", parent_group()) || access(path, F_OK) < 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "MAYFLY_CGROUP is %s, which is not a cgroup v2 folder", parent_group());
    if (!group_path(path, pid, "") || (mkdir(path, 0755) < 0 && errno != EEXIST))
        return error_from_errno(error, "cannot make a group in MAYFLY_CGROUP, %s", parent_group());
    return set(pid, "pids.max", TASKS_MAX, error) && set(pid, "cgroup.procs", pid, error);
}

bool cgroup_limit_memory(struct monitor *monitor, uint32_t memory_mib, struct mayfly_error *error)
{
    if (monitor->cgroup_memory_mib == memory_mib)
        return true;
    if (parent_group() && !set(monitor->pid, "memory.max", (uint64_t)(memory_mib + MARGIN_MIB) << 20, error))
        return false;
    monitor->cgroup_memory_mib = memory_mib;
    return true;
}

void cgroup_remove(pid_t pid)
{
    char path[PATH_MAX];
    if (parent_group() && group_path(path, pid, ""))
        rmdir(path);
}

static bool sweep_one(void *context, int directory_fd, const char *name)
{
    (void)context;
    if (strncmp(name, GROUP_PREFIX, strlen(GROUP_PREFIX)) != 0)
        return true;
    pid_t pid = (pid_t)strtol(name + strlen(GROUP_PREFIX), NULL, 10);
    if (pid > 0 && kill(pid, 0) < 0 && errno == ESRCH)
        unlinkat(directory_fd, name, AT_REMOVEDIR);
    return true;
}

void cgroup_sweep(void)
{
    if (parent_group())
        files_visit(parent_group(), sweep_one, NULL);
}
