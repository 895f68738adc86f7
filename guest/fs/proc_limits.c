/* /proc/PID/limits. */
#include "fs/proc.h"
#include "task/task.h"

static const struct {
    const char *name, *unit;
} resources[RLIM_NLIMITS] = {
    [RLIMIT_CPU] = {"cpu time", "seconds"},         [RLIMIT_FSIZE] = {"file size", "bytes"},
    [RLIMIT_DATA] = {"data size", "bytes"},         [RLIMIT_STACK] = {"stack size", "bytes"},
    [RLIMIT_CORE] = {"core file size", "bytes"},    [RLIMIT_RSS] = {"resident set", "bytes"},
    [RLIMIT_NPROC] = {"processes", "processes"},    [RLIMIT_NOFILE] = {"open files", "files"},
    [RLIMIT_MEMLOCK] = {"locked memory", "bytes"},  [RLIMIT_AS] = {"address space", "bytes"},
    [RLIMIT_LOCKS] = {"file locks", "locks"},       [RLIMIT_SIGPENDING] = {"pending signals", "signals"},
    [RLIMIT_MSGQUEUE] = {"msgqueue size", "bytes"}, [RLIMIT_NICE] = {"nice priority", ""},
    [RLIMIT_RTPRIO] = {"realtime priority", ""},    [RLIMIT_RTTIME] = {"realtime timeout", "us"},
};

static void print_limit(struct text *text, uint64_t limit)
{
    if (limit == RLIM_INFINITY)
        text_print(text, "%-20s ", "unlimited");
    else
        text_print(text, "%-20lu ", limit);
}

void proc_print_limits(struct text *text, const struct inode *inode)
{
    const struct rlimit *limits = process_find(inode->process_id)->limits;

    text_print(text, "%-25s %-20s %-20s %-10s\n", "Limit", "Soft Limit", "Hard Limit", "Units");
    for (size_t i = 0; i < RLIM_NLIMITS; i++) {
        text_print(text, "Max %-21s ", resources[i].name);
        print_limit(text, limits[i].rlim_cur);
        print_limit(text, limits[i].rlim_max);
        text_print(text, *resources[i].unit ? "%-10s\n" : "%s\n", resources[i].unit);
    }
}
