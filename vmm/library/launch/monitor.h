/* The library's hold on one monitor process. */
#ifndef LIBRARY_LAUNCH_MONITOR_H
#define LIBRARY_LAUNCH_MONITOR_H

#include "vmm/library/store/image.h"
#include "vmm/link/link.h"

#include <sys/types.h>

#define MONITOR_PROGRAM "libexec/mayfly/mayfly-vmm" /* under the prefix */
#define MONITOR_KERNEL "share/mayfly/kernel.bin"

struct monitor {
    pid_t pid;
    int socket;
    uint32_t cgroup_memory_mib; /* the guest's limit that its cgroup is sized for */
};

/* Starts it and sends START, without waiting for it. `delta_fd` is for LINK_DELTA. */
bool monitor_start(struct monitor *monitor, struct link_start start, const struct opened_image *image,
                   int delta_fd, struct mayfly_error *error);
void monitor_kill(const struct monitor *monitor);
void monitor_set_nice(const struct monitor *monitor, int nice);

/* Kills it and closes the socket; it is reaped in the background. */
void monitor_discard(struct monitor *monitor);

/* For one that has closed its socket: "was killed by SIGKILL" or the like. */
void monitor_describe_end(const struct monitor *monitor, char *text, size_t capacity);

int64_t monitor_cpu_ms(const struct monitor *monitor);

enum monitor_state {
    MONITOR_ASLEEP,
    MONITOR_BUSY,    /* running, or waiting for a core or the disk */
    MONITOR_STOPPED, /* by a signal or a debugger, which no guest can bring about */
};
enum monitor_state monitor_state(const struct monitor *monitor);

/* Returns a descriptor for /dev/kvm, or -1 and the message that says how to get it. */
int kvm_open(struct mayfly_error *error);

/* A group of its own for each monitor, under MAYFLY_CGROUP. They do nothing when that is not set. */
bool cgroup_join(pid_t pid, struct mayfly_error *error);
bool cgroup_limit_memory(struct monitor *monitor, uint32_t memory_mib, struct mayfly_error *error);
void cgroup_remove(pid_t pid);
void cgroup_sweep(void); /* removes the groups of monitors that outlived their parents */

#endif
