/* /proc/PID and /proc/PID/task/TID, in the formats of proc(5). What the kernel does not count is 0. */
#include "fs/descriptor.h"
#include "fs/proc.h"
#include "memory/space.h"
#include "task/task.h"

#include <fcntl.h>
#include <sys/mman.h>

#define KIB_PER_PAGE (PAGE_SIZE / 1024)
#define MAPS_NAME_COLUMN 73
#define BASE_PRIORITY 20
#define OOM_ADJUSTMENT_MAX 1000

/* The thread that an inode is about, or else any of the process's; NULL for a zombie. */
static struct task *task_of(const struct process *process, const struct inode *inode)
{
    struct task *task = task_find(inode->subject);

    return task && task->process == process ? task : list_first(&process->tasks, struct task, link);
}

static const char *name_of(const struct process *process, const struct task *task)
{
    return task ? task->name : process->last_name;
}

static const char *state_of(const struct process *process, const struct task *task)
{
    if (process->zombie || !task)
        return "Z (zombie)";
    if (process->stopped)
        return "T (stopped)";
    return task->blocked ? "S (sleeping)" : "R (running)";
}

struct totals {
    uint64_t mapped_pages, data_pages, resident_pages, peak_resident_pages;
    unsigned tasks;
    int parent_id;
};

static struct totals totals_of(const struct process *process)
{
    struct totals totals = {.parent_id = process->parent ? process->parent->id : process->id != 1};

    list_for_each (task, &process->tasks, struct task, link)
        totals.tasks++;
    if (process->zombie || !process->space)
        return totals;
    list_for_each (region, &process->space->regions, struct region, link) {
        uint64_t pages = (region->end - region->start) / PAGE_SIZE;

        totals.mapped_pages += pages;
        if (region->protection & PROT_WRITE && !region->shared && !region->stack)
            totals.data_pages += pages;
    }
    totals.resident_pages = process->space->resident_pages;
    totals.peak_resident_pages = MAX(process->space->peak_resident_pages, totals.resident_pages);
    return totals;
}

static void print_stat(struct text *text, const struct inode *inode)
{
    const struct process *process = process_find(inode->process_id);
    const struct task *task = task_of(process, inode);
    struct totals totals = totals_of(process);
    uint64_t cpu_ns = task && inode->subject != process->id ? task->cpu_ns : process_cpu_ns(process);

    text_print(text, "%d (%s) %c %d %d %d 0 -1 0 0 0 0 0 ", inode->subject, name_of(process, task),
               state_of(process, task)[0], totals.parent_id, process->group_id, process->session_id);
    text_print(text, "%lu 0 %lu 0 %d %d %u 0 %lu ", cpu_ns / NS_PER_TICK,
               process->children_cpu_ns / NS_PER_TICK, BASE_PRIORITY + process->nice, process->nice,
               totals.tasks, process->started_ns / NS_PER_TICK);
    text_print(text, "%lu %lu %lu 0 0 0 0 0 0 0 0 0 0 0 0 %d 0 0 0 0 0 0 0 0 0 ",
               totals.mapped_pages * PAGE_SIZE, totals.resident_pages, process->limits[RLIMIT_RSS].rlim_cur,
               process->exit_signal);
    text_print(text, "%lu %lu %lu %lu %d\n", process->arguments_start, process->arguments_end,
               process->arguments_end, process->environment_end, process->exit_status);
}

static void print_statm(struct text *text, const struct inode *inode)
{
    struct totals totals = totals_of(process_find(inode->process_id));

    text_print(text, "%lu %lu 0 0 0 %lu 0\n", totals.mapped_pages, totals.resident_pages, totals.data_pages);
}

/* Pages that processes share are not told apart, so each is counted as this process's own. */
static void print_rollup(struct text *text, const struct inode *inode)
{
    uint64_t kib = totals_of(process_find(inode->process_id)).resident_pages * KIB_PER_PAGE;

    text_print(
        text,
        "%08lx-%08lx ---p 00000000 00:00 0 [rollup]\nRss:            %8lu kB\nPss:            %8lu kB\n"
        "Shared_Clean:          0 kB\nShared_Dirty:          0 kB\nPrivate_Clean:         0 kB\n"
        "Private_Dirty:  %8lu kB\nSwap:                  0 kB\n",
        USER_START, USER_END, kib, kib, kib);
}

static void print_credentials(struct text *text, const char *label, const struct ids *ids)
{
    text_print(text, "%s:\t%u\t%u\t%u\t%u\n", label, ids->real, ids->effective, ids->saved, ids->file);
}

static void print_signals(struct text *text, const struct process *process, const struct task *task)
{
    signal_set_t ignored = 0, caught = 0;

    for (int signal = 1; signal <= SIGNAL_COUNT; signal++) {
        uintptr_t handler = process->actions[signal - 1].handler;

        if (handler == (uintptr_t)SIG_IGN)
            ignored |= SIGNAL_BIT(signal);
        else if (handler != (uintptr_t)SIG_DFL)
            caught |= SIGNAL_BIT(signal);
    }
    text_print(text, "SigPnd:\t%016lx\nShdPnd:\t%016lx\nSigBlk:\t%016lx\nSigIgn:\t%016lx\nSigCgt:\t%016lx\n",
               task ? task->signals.set : 0, process->signals.set, task ? task->signal_mask : 0, ignored,
               caught);
}

static void print_status(struct text *text, const struct inode *inode)
{
    const struct process *process = process_find(inode->process_id);
    const struct task *task = task_of(process, inode);
    const struct identity *identity = task ? task->identity : process->identity;
    struct totals totals = totals_of(process);

    text_print(text, "Name:\t%s\n", name_of(process, task));
    if (!process->zombie && process->files)
        text_print(text, "Umask:\t%04o\n", process->files->umask);
    text_print(text, "State:\t%s\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n", state_of(process, task),
               process->id, inode->subject, totals.parent_id);
    print_credentials(text, "Uid", &identity->user);
    print_credentials(text, "Gid", &identity->group);
    text_print(text, "Groups:\t");
    for (unsigned i = 0; i < identity->group_count; i++)
        text_print(text, "%u ", identity->groups[i]);
    text_print(text,
               "\nVmPeak:\t%8lu kB\nVmSize:\t%8lu kB\nVmHWM:\t%8lu kB\nVmRSS:\t%8lu kB\nVmData:\t%8lu kB\n",
               totals.mapped_pages * KIB_PER_PAGE, totals.mapped_pages * KIB_PER_PAGE,
               totals.peak_resident_pages * KIB_PER_PAGE, totals.resident_pages * KIB_PER_PAGE,
               totals.data_pages * KIB_PER_PAGE);
    text_print(text, "VmSwap:\t       0 kB\nThreads:\t%u\n", totals.tasks);
    print_signals(text, process, task);
    text_print(text, "CapInh:\t%016lx\nCapPrm:\t%016lx\nCapEff:\t%016lx\nCapBnd:\t%016lx\nCapAmb:\t%016lx\n",
               identity->inheritable, identity->permitted, identity->effective, identity->bounding,
               identity->ambient);
    text_print(text, "NoNewPrivs:\t%d\nSeccomp:\t0\n", identity->no_new_privileges);
    text_print(text, "Cpus_allowed:\t1\nCpus_allowed_list:\t0\nMems_allowed:\t1\nMems_allowed_list:\t0\n"
                     "voluntary_ctxt_switches:\t0\nnonvoluntary_ctxt_switches:\t0\n");
}

static void print_comm(struct text *text, const struct inode *inode)
{
    const struct process *process = process_find(inode->process_id);

    text_print(text, "%s\n", name_of(process, task_of(process, inode)));
}

/* This is how pthread_setname_np names another thread. */
static int store_comm(const struct inode *inode, const char *text)
{
    struct task *task = task_find(inode->subject);

    if (!task)
        return -ESRCH;
    if (task->process != current->process)
        return -EINVAL;
    memset(task->name, 0, sizeof(task->name));
    format(task->name, sizeof(task->name), "%s", text);
    return 0;
}

static void print_oom_adjustment(struct text *text, const struct inode *inode)
{
    text_print(text, "%d\n", process_find(inode->process_id)->oom_score_adjustment);
}

static int store_oom_adjustment(const struct inode *inode, const char *text)
{
    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+'), *end = digits;
    int number = 0;

    for (; *end >= '0' && *end <= '9' && number <= OOM_ADJUSTMENT_MAX; end++)
        number = number * 10 + *end - '0';
    if (end == digits || number > OOM_ADJUSTMENT_MAX || (*end && strcmp(end, "\n") != 0))
        return -EINVAL;
    if (negative && number && !caller_can(CAP_SYS_RESOURCE))
        return -EACCES;
    process_find(inode->process_id)->oom_score_adjustment = negative ? -number : number;
    return 0;
}

/* Children belong to a process here, so its first thread has them all. */
static void print_children(struct text *text, const struct inode *inode)
{
    if (inode->subject != inode->process_id)
        return;
    list_for_each (child, &process_find(inode->process_id)->offspring, struct process, sibling_link)
        text_print(text, "%d ", child->id);
}

static void print_memory(struct text *text, const struct process *process, uintptr_t start, uintptr_t end)
{
    char *room = !process->zombie && process->space && end > start ? text_extend(text, end - start) : NULL;

    if (room)
        text->size += space_read(process->space, start, room, end - start);
}

static void print_cmdline(struct text *text, const struct inode *inode)
{
    const struct process *process = process_find(inode->process_id);

    print_memory(text, process, process->arguments_start, process->arguments_end);
    if (!text->size || !text->bytes[text->size - 1])
        return;

    /* The program has written a title over its arguments, which may run on over its environment. */
    print_memory(text, process, process->arguments_end,
                 MIN(process->environment_end, process->arguments_start + PAGE_SIZE));
    text->size = MIN(text->size, strnlen(text->bytes, text->size) + 1);
}

static void print_environ(struct text *text, const struct inode *inode)
{
    const struct process *process = process_find(inode->process_id);

    if (caller_may_inspect(process))
        print_memory(text, process, process->arguments_end, process->environment_end);
}

static void print_region(struct text *text, const struct region *region)
{
    const struct inode *inode = region->file ? region->file->inode : NULL;
    size_t line_start = text->size;

    text_print(text, "%08lx-%08lx %c%c%c%c %08lx 00:%02x %lu ", region->start, region->end,
               region->protection & PROT_READ ? 'r' : '-', region->protection & PROT_WRITE ? 'w' : '-',
               region->protection & PROT_EXEC ? 'x' : '-', region->shared ? 's' : 'p',
               region->file ? region->offset : 0, inode ? inode->volume : 0, inode ? inode->number : 0);
    if ((region->file || region->stack) && text_extend(text, MAPS_NAME_COLUMN + PATH_MAX)) {
        while (text->size - line_start < MAPS_NAME_COLUMN)
            text->bytes[text->size++] = ' ';
        if (region->file)
            text->size += file_path(region->file, text->bytes + text->size, PATH_MAX);
        else
            text_print(text, "[stack]");
    }
    text_print(text, "\n");
}

static void print_maps(struct text *text, const struct inode *inode)
{
    const struct process *process = process_find(inode->process_id);

    if (process->zombie || !process->space || !caller_may_inspect(process))
        return;
    list_for_each (region, &process->space->regions, struct region, link)
        print_region(text, region);
}

/* The living process that a link is about, if the caller may look into it. */
static int find_inspected(const struct inode *inode, struct process **process)
{
    *process = process_find(inode->process_id);
    if (!*process || (*process)->zombie || !(*process)->files)
        return -ENOENT;
    return caller_may_inspect(*process) ? 0 : -EACCES;
}

static int lead_to(struct file *file, struct place *place)
{
    if (!file)
        return -ENOENT;
    place_set_file(place, file);
    return 0;
}

static int follow_descriptor(struct entry *link, struct place *place)
{
    struct process *process;
    int error = find_inspected(link->inode, &process);

    return error ? error : lead_to(descriptor_peek(process->files, link->inode->subject), place);
}

static int follow_exe(struct entry *link, struct place *place)
{
    struct process *process;
    int error = find_inspected(link->inode, &process);

    return error ? error : lead_to(process->program, place);
}

static int follow_cwd(struct entry *link, struct place *place)
{
    struct process *process;
    int error = find_inspected(link->inode, &process);

    if (!error)
        place->entry = process->files->directory;
    return error;
}

static int follow_root(struct entry *link, struct place *place)
{
    struct process *process;
    int error = find_inspected(link->inode, &process);

    if (!error)
        place->entry = process->files->root;
    return error;
}

static void print_descriptor(struct text *text, const struct inode *inode)
{
    struct process *process;
    const struct file *file =
        find_inspected(inode, &process) ? NULL : descriptor_peek(process->files, inode->subject);

    if (file)
        text_print(text, "pos:\t%ld\nflags:\t0%o\n", file->offset,
                   file->flags | (process->files->table[inode->subject].close_on_exec ? O_CLOEXEC : 0));
}

static int next_descriptor(const struct inode *directory, int from)
{
    const struct process *process = process_find(directory->process_id);

    if (!process || process->zombie || !process->files)
        return -1;
    for (int descriptor = from; (unsigned)descriptor < process->files->capacity; descriptor++) {
        if (descriptor_peek(process->files, descriptor))
            return descriptor;
    }
    return -1;
}

static int next_task(const struct inode *directory, int from)
{
    const struct process *process = process_find(directory->process_id);
    int lowest = -1;

    if (!process)
        return -1;
    list_for_each (task, &process->tasks, struct task, link) {
        if (task->id >= from && (lowest < 0 || task->id < lowest))
            lowest = task->id;
    }
    return lowest;
}

static void refresh_process(struct inode *inode)
{
    const struct process *process = process_find(inode->subject);

    inode->process_id = process->id;
    inode->user_id = process->identity->user.effective;
    inode->group_id = process->identity->group.effective;
}

static const struct generator descriptor_generator = {.mode = S_IFLNK | 0700, .follow = follow_descriptor};

static const struct generator descriptor_facts_generator = {.mode = READ_ONLY, .print = print_descriptor};

static const struct generator task_generator;

static const struct generator process_members[] = {
    {"task", DIRECTORY, .child = &task_generator, .next = next_task},
    {"fd", DIRECTORY, .child = &descriptor_generator, .next = next_descriptor},
    {"fdinfo", DIRECTORY, .child = &descriptor_facts_generator, .next = next_descriptor},
    {"exe", S_IFLNK | 0777, .follow = follow_exe},
    {"cwd", S_IFLNK | 0777, .follow = follow_cwd},
    {"root", S_IFLNK | 0777, .follow = follow_root},
    {"cmdline", READ_ONLY, .print = print_cmdline},
    {"environ", READ_ONLY, .print = print_environ},
    {"comm", WRITABLE, .print = print_comm, .store = store_comm},
    {"oom_score_adj", WRITABLE, .print = print_oom_adjustment, .store = store_oom_adjustment},
    {"children", READ_ONLY, .print = print_children},
    {"stat", READ_ONLY, .print = print_stat},
    {"statm", READ_ONLY, .print = print_statm},
    {"status", READ_ONLY, .print = print_status},
    {"maps", READ_ONLY, .print = print_maps},
    {"mounts", READ_ONLY, .print = proc_print_mounts},
    {"mountinfo", READ_ONLY, .print = proc_print_mount_facts},
    {"smaps_rollup", READ_ONLY, .print = print_rollup},
    {"limits", READ_ONLY, .print = proc_print_limits},
    {"cgroup", READ_ONLY, .constant = "0::/\n"},
    {0},
};

/* A thread's directory has the same members as a process's, except for the first, "task". */
static const struct generator task_generator = {.mode = DIRECTORY, .members = process_members + 1};

const struct generator process_generator = {
    .mode = DIRECTORY,
    .members = process_members,
    .refresh = refresh_process,
};
