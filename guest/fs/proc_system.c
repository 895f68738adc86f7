/* The parts of /proc that describe the machine: those that libraries and shell tools read. */
#include "fs/proc.h"
#include "task/task.h"

#include <cpuid.h>

#define CPUID_BRAND 0x80000002

enum cpuid_register {
    EAX,
    EBX,
    ECX,
    EDX
};

static const struct cpu_flag {
    const char *name;
    uint8_t leaf, holder, bit;
} cpu_flags[] = {
    {"fpu", 1, EDX, 0},       {"tsc", 1, EDX, 4},     {"cmov", 1, EDX, 15},     {"mmx", 1, EDX, 23},
    {"sse", 1, EDX, 25},      {"sse2", 1, EDX, 26},   {"pni", 1, ECX, 0},       {"pclmulqdq", 1, ECX, 1},
    {"ssse3", 1, ECX, 9},     {"fma", 1, ECX, 12},    {"cx16", 1, ECX, 13},     {"sse4_1", 1, ECX, 19},
    {"sse4_2", 1, ECX, 20},   {"movbe", 1, ECX, 22},  {"popcnt", 1, ECX, 23},   {"aes", 1, ECX, 25},
    {"xsave", 1, ECX, 26},    {"avx", 1, ECX, 28},    {"f16c", 1, ECX, 29},     {"bmi1", 7, EBX, 3},
    {"avx2", 7, EBX, 5},      {"bmi2", 7, EBX, 8},    {"avx512f", 7, EBX, 16},  {"avx512dq", 7, EBX, 17},
    {"avx512cd", 7, EBX, 28}, {"sha_ni", 7, EBX, 29}, {"avx512bw", 7, EBX, 30}, {"avx512vl", 7, EBX, 31},
};

static void read_cpuid(uint32_t leaf, uint32_t *values)
{
    __cpuid_count(leaf, 0, values[EAX], values[EBX], values[ECX], values[EDX]);
}

static void print_cpuinfo(struct text *text, const struct inode *inode)
{
    const struct machine_page *machine = physical_pointer(MACHINE_SHARED_PAGE);
    uint32_t identity[4], basic[4], extended[4], brand[13] = {0};

    (void)inode;
    read_cpuid(0, identity);
    read_cpuid(1, basic);
    read_cpuid(7, extended);
    for (size_t part = 0; part < 3; part++)
        read_cpuid(CPUID_BRAND + part, brand + 4 * part);

    uint32_t vendor[] = {identity[EBX], identity[EDX], identity[ECX], 0};
    text_print(text, "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: %s\n",
               (char *)vendor, (basic[EAX] >> 8 & 0xf) + (basic[EAX] >> 20 & 0xff),
               (basic[EAX] >> 4 & 0xf) | (basic[EAX] >> 12 & 0xf0), brand[0] ? (char *)brand : "x86-64");
    text_print(text,
               "cpu MHz\t\t: %lu.%03lu\nphysical id\t: 0\nsiblings\t: 1\ncore id\t\t: 0\ncpu cores\t: 1\n",
               machine->tsc_khz / 1000, machine->tsc_khz % 1000);
    text_print(text, "flags\t\t:");
    for (const struct cpu_flag *flag = cpu_flags; flag < cpu_flags + ARRAY_SIZE(cpu_flags); flag++) {
        if ((flag->leaf == 1 ? basic : extended)[flag->holder] >> flag->bit & 1)
            text_print(text, " %s", flag->name);
    }
    text_print(text, " lm\n\n");
}

static void print_meminfo(struct text *text, const struct inode *inode)
{
    static const char *const unused[] = {
        "Buffers:",   "Cached:",   "SwapCached:", "Active:", "Inactive:",
        "SwapTotal:", "SwapFree:", "Shmem:",      "Slab:",   "SReclaimable:"};
    uint64_t free_kib = page_free_bytes() / 1024;

    (void)inode;
    text_print(text, "MemTotal:       %8lu kB\nMemFree:        %8lu kB\nMemAvailable:   %8lu kB\n",
               page_total_bytes() / 1024, free_kib, free_kib);
    for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
        text_print(text, "%-16s%8d kB\n", unused[i], 0);
}

static void print_vmstat(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "nr_free_pages %lu\npgpgin 0\npgpgout 0\npswpin 0\npswpout 0\npgmajfault 0\n",
               page_free_bytes() / PAGE_SIZE);
}

struct activity {
    uint64_t up_ticks, busy_ticks;
    unsigned tasks, running;
    int last_id;
};

uint64_t proc_busy_ns(void)
{
    uint64_t busy_ns = 0;

    list_for_each (process, &process_list, struct process, link)
        busy_ns += process_cpu_ns(process) + process->children_cpu_ns;
    return busy_ns;
}

static struct activity measure_activity(void)
{
    struct activity activity = {.up_ticks = clock_monotonic_ns() / NS_PER_TICK};

    list_for_each (process, &process_list, struct process, link) {
        list_for_each (task, &process->tasks, struct task, link) {
            activity.tasks++;
            activity.running += !task->blocked;
            activity.last_id = MAX(activity.last_id, task->id);
        }
    }
    activity.busy_ticks = MIN(proc_busy_ns() / NS_PER_TICK, activity.up_ticks);
    return activity;
}

static void print_stat(struct text *text, const struct inode *inode)
{
    struct activity activity = measure_activity();
    uint64_t idle_ticks = activity.up_ticks - activity.busy_ticks;

    (void)inode;
    text_print(text, "cpu  %lu 0 0 %lu 0 0 0 0 0 0\ncpu0 %lu 0 0 %lu 0 0 0 0 0 0\n", activity.busy_ticks,
               idle_ticks, activity.busy_ticks, idle_ticks);
    text_print(
        text, "intr 0\nctxt 0\nbtime %lu\nprocesses %d\nprocs_running %u\nprocs_blocked 0\nsoftirq 0\n",
        (clock_realtime_ns() - clock_monotonic_ns()) / NS_PER_SECOND, activity.last_id, activity.running);
}

static void print_uptime(struct text *text, const struct inode *inode)
{
    struct activity activity = measure_activity();
    uint64_t idle_ticks = activity.up_ticks - activity.busy_ticks;

    (void)inode;
    text_print(text, "%lu.%02lu %lu.%02lu\n", activity.up_ticks / 100, activity.up_ticks % 100,
               idle_ticks / 100, idle_ticks % 100);
}

static void print_loadavg(struct text *text, const struct inode *inode)
{
    struct activity activity = measure_activity();

    (void)inode;
    text_print(text, "0.00 0.00 0.00 %u/%u %d\n", activity.running, activity.tasks, activity.last_id);
}

static void print_version(struct text *text, const struct inode *inode)
{
    struct utsname names;

    (void)inode;
    sys_uname(&names);
    text_print(text, "%s version %s %s\n", names.sysname, names.release, names.version);
}

static void print_self(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%d", current->process->id);
}

static void print_thread_self(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%d/task/%d", current->process->id, current->id);
}

/* Moves the place to a name in its directory. */
static int descend(struct place *place, const char *name)
{
    int error = entry_find(place->entry, name, strlen(name), &place->entry);

    return error || place->entry ? error : -ENOENT;
}

static int descend_to_number(struct place *place, int number)
{
    char name[12];

    format(name, sizeof(name), "%d", number);
    return descend(place, name);
}

static int follow_self(struct entry *link, struct place *place)
{
    place->entry = link->parent;
    return descend_to_number(place, current->process->id);
}

static int follow_thread_self(struct entry *link, struct place *place)
{
    int error = follow_self(link, place);

    if (!error)
        error = descend(place, "task");
    return error ? error : descend_to_number(place, current->id);
}

static int next_process(const struct inode *directory, int from)
{
    int lowest = -1;

    (void)directory;
    list_for_each (process, &process_list, struct process, link) {
        if (process->id >= MAX(from, 1) && (lowest < 0 || process->id < lowest))
            lowest = process->id;
    }
    return lowest;
}

/* Java takes the hierarchy 0 in every line to mean cgroup v2. */
static const char controllers[] = "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"
                                  "cpuset\t0\t1\t1\ncpu\t0\t1\t1\ncpuacct\t0\t1\t1\nblkio\t0\t1\t1\n"
                                  "memory\t0\t1\t1\npids\t0\t1\t1\n";

static const struct generator proc_members[] = {
    {"self", S_IFLNK | 0777, .print = print_self, .follow = follow_self},
    {"thread-self", S_IFLNK | 0777, .print = print_thread_self, .follow = follow_thread_self},
    {"cpuinfo", READ_ONLY, .print = print_cpuinfo},
    {"meminfo", READ_ONLY, .print = print_meminfo},
    {"vmstat", READ_ONLY, .print = print_vmstat},
    {"swaps", READ_ONLY, .constant = "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n"},
    {"diskstats", READ_ONLY, .constant = ""},
    {"partitions", READ_ONLY, .constant = "major minor  #blocks  name\n\n"},
    {"cmdline", READ_ONLY, .constant = "\n"},
    {"net", DIRECTORY, .members = proc_network_members},
    {"stat", READ_ONLY, .print = print_stat},
    {"uptime", READ_ONLY, .print = print_uptime},
    {"loadavg", READ_ONLY, .print = print_loadavg},
    {"version", READ_ONLY, .print = print_version},
    {"mounts", READ_ONLY, .print = proc_print_mounts},
    {"cgroups", READ_ONLY, .constant = controllers},
    {"filesystems", READ_ONLY,
     .constant = "nodev\ttmpfs\nnodev\tproc\nnodev\tsysfs\nnodev\tdevpts\nnodev\tcgroup2\n"},
    {"sys", DIRECTORY, .members = proc_settings_members},
    {0},
};

const struct generator proc_generator = {
    .mode = DIRECTORY,
    .volume = VOLUME_PROC,
    .members = proc_members,
    .child = &process_generator,
    .next = next_process,
};
