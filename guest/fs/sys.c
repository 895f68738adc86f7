/* /sys: the one CPU, and a cgroup that stands for the whole VM, from which runtimes learn their limits. */
#include "fs/proc.h"
#include "fs/room.h"
#include "memory/disk.h"
#include "task/task.h"

static uint64_t used_bytes(void)
{
    return page_total_bytes() - page_free_bytes();
}

static void print_memory_limit(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%lu\n", page_total_bytes());
}

static void print_memory_used(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%lu\n", used_bytes());
}

/* Files count as those of a tmpfs do. None of their memory can be taken back. */
static void print_memory_kinds(struct text *text, const struct inode *inode)
{
    uint64_t files = MIN(room_used_bytes(), used_bytes());

    (void)inode;
    text_print(text, "anon %lu\nfile %lu\nshmem %lu\ninactive_file 0\nactive_file 0\n", used_bytes() - files,
               files, files);
}

static void print_process_limit(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%u\n", process_limit);
}

static void print_process_count(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%u\n", process_count);
}

static void print_processes(struct text *text, const struct inode *inode)
{
    (void)inode;
    list_for_each (process, &process_list, struct process, link) {
        if (!process->zombie)
            text_print(text, "%d\n", process->id);
    }
}

static void print_cpu_used(struct text *text, const struct inode *inode)
{
    uint64_t busy_us = proc_busy_ns() / 1000;

    (void)inode;
    text_print(text,
               "usage_usec %lu\nuser_usec %lu\nsystem_usec 0\n"
               "nr_periods 0\nnr_throttled 0\nthrottled_usec 0\n",
               busy_us, busy_us);
}

/* The server reads this for a sandbox's metrics. */
static void print_disk_used(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%lu\n",
               disk_total_bytes() ? disk_total_bytes() - disk_free_bytes() : room_used_bytes());
}

static const struct generator cgroup[] = {
    {"cgroup.controllers", READ_ONLY, .constant = "cpuset cpu memory pids\n"},
    {"cgroup.procs", READ_ONLY, .print = print_processes},
    {"cpu.max", READ_ONLY, .constant = "max 100000\n"},
    {"cpu.stat", READ_ONLY, .print = print_cpu_used},
    {"cpu.weight", READ_ONLY, .constant = "100\n"},
    {"cpuset.cpus.effective", READ_ONLY, .constant = "0\n"},
    {"cpuset.mems.effective", READ_ONLY, .constant = "0\n"},
    {"memory.current", READ_ONLY, .print = print_memory_used},
    {"memory.high", READ_ONLY, .constant = "max\n"},
    {"memory.low", READ_ONLY, .constant = "0\n"},
    {"memory.max", READ_ONLY, .print = print_memory_limit},
    {"memory.stat", READ_ONLY, .print = print_memory_kinds},
    {"memory.swap.current", READ_ONLY, .constant = "0\n"},
    {"memory.swap.max", READ_ONLY, .constant = "0\n"},
    {"pids.current", READ_ONLY, .print = print_process_count},
    {"pids.max", READ_ONLY, .print = print_process_limit},
    {0},
};

static const struct generator topology[] = {
    {"core_id", READ_ONLY, .constant = "0\n"},
    {"physical_package_id", READ_ONLY, .constant = "0\n"},
    {"core_cpus_list", READ_ONLY, .constant = "0\n"},
    {"core_siblings_list", READ_ONLY, .constant = "0\n"},
    {"thread_siblings_list", READ_ONLY, .constant = "0\n"},
    {0},
};

static const struct generator cpus[] = {
    {"online", READ_ONLY, .constant = "0\n"},
    {"possible", READ_ONLY, .constant = "0\n"},
    {"present", READ_ONLY, .constant = "0\n"},
    {"kernel_max", READ_ONLY, .constant = "0\n"},
    {"cpu0", DIRECTORY, MEMBERS({"topology", DIRECTORY, .members = topology})},
    {0},
};

static const struct generator file_systems[] = {
    {"cgroup", DIRECTORY, VOLUME_CGROUP, .members = cgroup},
    {"mayfly", DIRECTORY, MEMBERS({"disk_used_bytes", READ_ONLY, .print = print_disk_used})},
    {0},
};

static const struct generator sys_members[] = {
    {"devices", DIRECTORY, MEMBERS({"system", DIRECTORY, MEMBERS({"cpu", DIRECTORY, .members = cpus})})},
    {"fs", DIRECTORY, .members = file_systems},
    {0},
};

const struct generator sys_generator = {.mode = DIRECTORY, .volume = VOLUME_SYS, .members = sys_members};
