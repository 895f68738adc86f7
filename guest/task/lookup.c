/* Handing out ids, and finding processes and tasks by them. */
#include "task/process.h"

#define FIRST_ID 2
#define ID_MAX (1 << 22)
#define BUCKET_COUNT 2048U

struct list process_list;
unsigned process_count;

static struct {
    struct process *processes;
    struct task *tasks;
} buckets[BUCKET_COUNT] __attribute__((section(".bss.ids")));

/* These return the link that points to what has this id, or else the NULL that ends its bucket. */
static struct process **process_slot(int id)
{
    struct process **slot = &buckets[id % BUCKET_COUNT].processes;
    while (*slot && (*slot)->id != id)
        slot = &(*slot)->next_in_bucket;
    return slot;
}

static struct task **task_slot(int id)
{
    struct task **slot = &buckets[id % BUCKET_COUNT].tasks;
    while (*slot && (*slot)->id != id)
        slot = &(*slot)->next_in_bucket;
    return slot;
}

struct process *process_find(int id)
{
    return *process_slot(id);
}

struct task *task_find(int id)
{
    return *task_slot(id);
}

struct task *task_named(int id)
{
    return id ? task_find(id) : current;
}

static bool names_a_group(int id)
{
    list_for_each (process, &process_list, struct process, link)
        if (process->group_id == id || process->session_id == id)
            return true;
    return false;
}

static int allocate_id(void)
{
    static int next_id = FIRST_ID;
    static bool wrapped;
    for (;;) {
        int id = next_id++;
        if (next_id == ID_MAX) {
            next_id = FIRST_ID;
            wrapped = true;
        }
        if (!wrapped || (!process_find(id) && !task_find(id) && !names_a_group(id)))
            return id;
    }
}

void process_enlist(struct process *process)
{
    process->id = allocate_id();
    *process_slot(process->id) = process;
    list_append(&process_list, &process->link);
    process_count++;
}

void process_delist(struct process *process)
{
    *process_slot(process->id) = process->next_in_bucket;
    list_remove(&process->link);
    process_count--;
}

void task_enlist(struct task *task)
{
    struct process *process = task->process;
    task->id = process->task_count++ ? allocate_id() : process->id;
    task->next_in_bucket = NULL;
    *task_slot(task->id) = task;
    list_append(&process->tasks, &task->link);
}

void task_delist(struct task *task)
{
    *task_slot(task->id) = task->next_in_bucket;
    list_remove(&task->link);
    task->process->task_count--;
}
