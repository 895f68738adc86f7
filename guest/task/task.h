/* Processes and their threads, which the kernel calls tasks. */
#ifndef GUEST_TASK_TASK_H
#define GUEST_TASK_TASK_H

#include "arch/frame.h"
#include "task/credentials.h"
#include "task/wait.h"

#include <signal.h>
#include <sys/resource.h>

#define PROCESS_LIMIT_DEFAULT 64
#define PROCESS_LIMIT_MAX 32768
#define TASK_COUNT_MAX 32768 /* in each process */
#define SIGNAL_COUNT 64

typedef uint64_t signal_set_t;
#define SIGNAL_BIT(signal) (1UL << ((signal)-1))

struct signal_action {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    signal_set_t mask;
};

struct signal_queue {
    signal_set_t set;
    struct list details;
};

/* What tells whether want of memory is what ended a process. */
struct shortage {
    bool killed;
    bool refused;        /* the file system refused it, and it has started no program since */
    uint64_t file_bytes; /* what files took at that refusal */
    int child_code;      /* as a shell gives it, of a child that memory ended; 0 once another is started */
    bool was_fatal;      /* set when it exits */
};

struct process {
    struct list link; /* in process_list */
    int id, group_id, session_id;
    struct process *next_in_bucket;
    struct process *parent;   /* NULL if the host started it, or it is an orphan that no one adopted */
    struct list offspring;    /* its children */
    struct list sibling_link; /* in its parent's offspring */
    bool is_from_host;        /* so the host stands for the shell that would have started it */
    bool adopts_orphans;      /* a "subreaper" */
    bool has_semaphore_undo;
    struct list tasks;
    unsigned task_count;
    struct address_space *space;
    struct files *files;
    struct identity *identity; /* its first task's */
    bool is_private;           /* not "dumpable", so its own user may not inspect it */
    struct rlimit limits[RLIM_NLIMITS];
    int nice;
    int oom_score_adjustment; /* only remembered */
    int parent_death_signal;
    uint32_t personality;
    bool refuses_huge_pages; /* only remembered */

    struct file *program;
    uintptr_t arguments_start, arguments_end, environment_end; /* the strings that exec left on its stack */
    bool has_executed;
    char last_name[16]; /* of a zombie */

    struct signal_action actions[SIGNAL_COUNT];
    struct signal_queue signals;
    struct process_timers *timers; /* or NULL */
    struct wait_queue signalled;   /* woken when a signal is queued for it or one of its tasks */

    bool exiting, zombie, stopped;
    int exit_status;            /* as wait gives it */
    int unreported;             /* a stop or continuation that wait has not yet given, or 0 */
    int exit_signal;            /* for its parent */
    bool borrowing_space;       /* its parent is waiting in vfork */
    struct wait_queue changed;  /* woken when it exits, continues, loses a task, or ends a vfork */
    struct wait_queue children; /* woken when a child has something for wait */

    struct shortage shortage;

    uint64_t started_ns, cpu_ns, children_cpu_ns;
    uint64_t peak_pages, children_peak_pages; /* of address spaces that are gone */
    struct host_process *host; /* the process that the host started, which is this one or an ancestor */
};

/* What a task has asked of the scheduler. It is remembered and inherited, but has no effect. */
struct preferences {
    uint8_t policy;
    bool resets_on_fork;
    uint16_t io_priority;
    uint32_t timer_slack_ns; /* 0 for the default */
};

struct task {
    struct list link;     /* in process->tasks */
    struct list run_link; /* in the run queue */
    struct task *next_in_bucket;
    int id;
    char name[16];
    struct process *process;
    struct identity *identity;
    struct context context;
    bool blocked, killed;
    bool interrupted; /* has a signal to take, or must stop or die */
    uint64_t cpu_ns;
    uint64_t
        progress_ns; /* rises as its CPU time does, and when it is woken far behind the task that wakes it */

    signal_set_t signal_mask, saved_mask;
    bool restore_mask;
    struct signal_queue signals;
    stack_t signal_stack;
    struct {
        uint32_t vector, error;
        uintptr_t address;
    } last_trap; /* that raised a signal */

    uint64_t unfinished_deadline_ns; /* see deadline_suspend */
    struct preferences preferences;

    int *set_id_address, *clear_id_address;
    struct robust_list_head *robust_list;
    struct rseq *sequence; /* see sequence.c */
    uint32_t sequence_size, sequence_signature;
};

extern struct task *current;
extern struct list process_list;
extern unsigned process_count, process_limit;

struct process *process_find(int id);
struct task *task_find(int id);

/* Whether no member of the group has a parent in its session that could continue it after a stop. */
bool process_group_is_orphaned(int group_id);

uint64_t process_cpu_ns(const struct process *process);

/* Woken whenever a signal is queued for any process. */
extern struct wait_queue signal_arrivals;

/* Signals from the kernel, such as SIGPIPE. They never block. */
void signal_task(struct task *task, int signal);
void signal_process(struct process *process, int signal);
int signal_group(int group_id, int signal); /* 0 or -ESRCH */

/* For ppoll and its kin: uses the user's mask, if not NULL, until this system call returns. */
int signal_mask_during_call(const signal_set_t *user_mask, size_t size);

#endif
