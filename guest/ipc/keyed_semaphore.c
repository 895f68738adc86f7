/*
 * System V semaphores. Whoever changes a set also carries out the requests that were waiting for the change,
 * so a value that lasts only for a moment is still seen.
 */
#include "ipc/ipc.h"
#include "ipc/keyed.h"
#include "task/task.h"

#include <sys/sem.h>

#define SET_SIZE_MAX 32000
#define OPERATION_COUNT_MAX 500
#define VALUE_MAX 32767
#define UNDECIDED 1

struct semaphore_set {
    struct keyed keyed;
    struct list requests, undos;
    time_t operated;
    unsigned count;
    struct {
        int value, last_user_id;
    } semaphores[];
};

/* What will be added to each semaphore of a set when a process ends. */
struct undo {
    struct list link;
    const struct process *process;
    int16_t adjustments[];
};

struct request {
    struct list link;
    struct sembuf operations[OPERATION_COUNT_MAX];
    unsigned count;
    const struct sembuf *obstacle; /* the operation that it waits for */
    struct undo *undo;
    int process_id, result;
    struct wait_queue done;
};

static struct keyed_table sets;

static struct semaphore_set *set_of(struct keyed *object)
{
    return CONTAINER_OF(object, struct semaphore_set, keyed);
}

static void apply(struct semaphore_set *set, struct request *request, const struct sembuf *operation,
                  int sign)
{
    set->semaphores[operation->sem_num].value += sign * operation->sem_op;
    if (operation->sem_flg & SEM_UNDO)
        request->undo->adjustments[operation->sem_num] -= sign * operation->sem_op;
}

static int check_operation(const struct semaphore_set *set, const struct request *request,
                           const struct sembuf *operation)
{
    int value = set->semaphores[operation->sem_num].value + operation->sem_op;
    if (operation->sem_op ? value < 0 : value != 0)
        return operation->sem_flg & IPC_NOWAIT ? -EAGAIN : UNDECIDED;
    int adjustment = operation->sem_flg & SEM_UNDO
                         ? request->undo->adjustments[operation->sem_num] - operation->sem_op
                         : 0;
    return value > VALUE_MAX || adjustment != (int16_t)adjustment ? -ERANGE : 0;
}

/* Does all the operations or none. Returns 0, an error or UNDECIDED. */
static int attempt(struct semaphore_set *set, struct request *request)
{
    const struct sembuf *operation = request->operations;
    for (; operation < request->operations + request->count; operation++) {
        int result = check_operation(set, request, operation);
        if (result) {
            request->obstacle = operation;
            while (operation > request->operations)
                apply(set, request, --operation, -1);
            return result;
        }
        apply(set, request, operation, 1);
    }
    while (operation-- > request->operations)
        set->semaphores[operation->sem_num].last_user_id = request->process_id;
    set->operated = keyed_now();
    return 0;
}

static void finish(struct request *request, int result)
{
    request->result = result;
    list_remove(&request->link);
    wait_wake(&request->done);
}

static void serve_requests(struct semaphore_set *set)
{
    for (bool changed = true; changed;) {
        changed = false;
        list_for_each_safe (request, &set->requests, struct request, link) {
            int result = attempt(set, request);
            if (result != UNDECIDED)
                finish(request, result);
            changed |= !result;
        }
    }
}

static struct undo *find_undo(const struct semaphore_set *set, const struct process *process)
{
    list_for_each (undo, &set->undos, struct undo, link)
        if (undo->process == process)
            return undo;
    return NULL;
}

static struct undo *provide_undo(struct semaphore_set *set)
{
    struct undo *undo = find_undo(set, current->process);
    if (!undo && (undo = heap_allocate(sizeof *undo + set->count * sizeof *undo->adjustments))) {
        undo->process = current->process;
        current->process->has_semaphore_undo = true;
        list_append(&set->undos, &undo->link);
    }
    return undo;
}

void semaphore_undo_all(const struct process *process)
{
    list_for_each (set, &sets.objects, struct semaphore_set, keyed.link) {
        struct undo *undo = find_undo(set, process);
        if (!undo)
            continue;
        for (unsigned index = 0; index < set->count; index++) {
            int value = set->semaphores[index].value + undo->adjustments[index];
            set->semaphores[index].value = MIN(MAX(value, 0), VALUE_MAX);
            if (undo->adjustments[index])
                set->semaphores[index].last_user_id = process->id;
        }
        list_remove(&undo->link);
        heap_free(undo);
        serve_requests(set);
    }
}

SYSCALL(semget, key_t key, unsigned count, int flags)
{
    struct keyed *found;
    int error = count > SET_SIZE_MAX ? -EINVAL : keyed_look_up(&sets, key, flags, &found);
    if (error || found)
        return error ? error : count > set_of(found)->count ? -EINVAL : found->id;
    struct semaphore_set *set = count ? heap_allocate(sizeof *set + count * sizeof *set->semaphores) : NULL;
    if (!set)
        return count ? -ENOMEM : -EINVAL;
    set->count = count;
    return keyed_add(&sets, &set->keyed, key, flags);
}

static int find_set_for(struct request *request, int id, struct keyed **found)
{
    bool changes = false, undoes = false;
    unsigned highest = 0;
    for (const struct sembuf *operation = request->operations;
         operation < request->operations + request->count; operation++) {
        highest = MAX(highest, operation->sem_num);
        changes |= operation->sem_op != 0;
        undoes |= operation->sem_flg & SEM_UNDO;
    }
    int error = keyed_find(&sets, id, changes ? W_OK : R_OK, found);
    if (error || highest >= set_of(*found)->count)
        return error ? error : -EFBIG;
    return undoes && !(request->undo = provide_undo(set_of(*found))) ? -ENOMEM : 0;
}

SYSCALL(semtimedop, int id, const struct sembuf *user_operations, unsigned count,
        const struct timespec *timeout)
{
    struct request request = {.count = count, .process_id = current->process->id};
    struct keyed *found;
    uint64_t deadline_ns;
    if (!count || count > OPERATION_COUNT_MAX)
        return count ? -E2BIG : -EINVAL;
    int error = user_copy(request.operations, user_operations, count * sizeof *user_operations);
    if (error || (error = clock_deadline_after(timeout, &deadline_ns)) ||
        (error = find_set_for(&request, id, &found)))
        return error;

    request.result = attempt(set_of(found), &request);
    if (!request.result)
        serve_requests(set_of(found));
    if (request.result == UNDECIDED)
        list_append(&set_of(found)->requests, &request.link);
    while (request.result == UNDECIDED && !error)
        error = wait_on(&request.done, deadline_ns);
    list_remove(&request.link);
    return request.result != UNDECIDED ? request.result : error == -ETIMEDOUT ? -EAGAIN : -EINTR;
}

SYSCALL(semop, int id, const struct sembuf *user_operations, unsigned count)
{
    return sys_semtimedop(id, user_operations, count, NULL);
}

static void set_value(struct semaphore_set *set, unsigned index, int value)
{
    set->semaphores[index].value = value;
    set->semaphores[index].last_user_id = current->process->id;
    set->keyed.changed = keyed_now();
    list_for_each (undo, &set->undos, struct undo, link)
        undo->adjustments[index] = 0;
}

static long control_one(struct semaphore_set *set, unsigned index, int command, int value)
{
    if (index >= set->count)
        return -EINVAL;
    if (command == GETVAL || command == GETPID)
        return command == GETVAL ? set->semaphores[index].value : set->semaphores[index].last_user_id;
    if (command == SETVAL) {
        if (value < 0 || value > VALUE_MAX)
            return -ERANGE;
        set_value(set, index, value);
        serve_requests(set);
        return 0;
    }
    long count = 0;
    list_for_each (request, &set->requests, struct request, link)
        count += request->obstacle->sem_num == index && !request->obstacle->sem_op == (command == GETZCNT);
    return count;
}

static int control_all(struct semaphore_set *set, int command, uint16_t *user_values)
{
    uint16_t value;
    for (unsigned index = 0; index < set->count; index++) {
        value = set->semaphores[index].value;
        if (command == GETALL ? user_copy(&user_values[index], &value, sizeof value)
                              : user_copy(&value, &user_values[index], sizeof value))
            return -EFAULT;
        if (value > VALUE_MAX)
            return -ERANGE;
    }
    for (unsigned index = 0; command == SETALL && index < set->count; index++)
        if (!user_copy(&value, &user_values[index], sizeof value))
            set_value(set, index, value);
    serve_requests(set);
    return 0;
}

static int describe(const struct semaphore_set *set, void *user_status)
{
    struct semid_ds status = {.sem_perm = set->keyed.permissions,
                              .sem_otime = set->operated,
                              .sem_ctime = set->keyed.changed,
                              .sem_nsems = set->count};
    return user_copy(user_status, &status, sizeof status);
}

static long report(int command, void *user_summary)
{
    struct seminfo summary = {.semmni = KEYED_COUNT_MAX,
                              .semmns = KEYED_COUNT_MAX * SET_SIZE_MAX,
                              .semmsl = SET_SIZE_MAX,
                              .semopm = OPERATION_COUNT_MAX,
                              .semvmx = VALUE_MAX,
                              .semaem = VALUE_MAX};
    if (command == SEM_INFO) {
        summary.semusz = sets.count;
        summary.semaem = 0;
        list_for_each (set, &sets.objects, struct semaphore_set, keyed.link)
            summary.semaem += set->count;
    }
    return keyed_report(&sets, user_summary, &summary, sizeof summary);
}

static int change(struct semaphore_set *set, int command, const void *user_status)
{
    struct ipc_perm wanted;
    if (command == IPC_SET)
        return user_copy(&wanted, user_status, sizeof wanted) ? -EFAULT : keyed_set(&set->keyed, &wanted);
    list_for_each_safe (request, &set->requests, struct request, link)
        finish(request, -EIDRM);
    list_for_each_safe (undo, &set->undos, struct undo, link)
        heap_free(undo);
    keyed_remove(&sets, &set->keyed);
    heap_free(set);
    return 0;
}

SYSCALL(semctl, int id, int index, int command, void *argument)
{
    struct keyed *found;
    int error;
    switch (command) {
    case IPC_INFO:
    case SEM_INFO:
        return report(command, argument);
    case IPC_STAT:
        error = keyed_find(&sets, id, R_OK, &found);
        return error ? error : describe(set_of(found), argument);
    case SEM_STAT:
    case SEM_STAT_ANY:
        error = keyed_find_at(&sets, id, command == SEM_STAT ? R_OK : 0, &found);
        return error ? error : describe(set_of(found), argument) ? -EFAULT : found->id;
    case IPC_SET:
    case IPC_RMID:
        error = keyed_find_owned(&sets, id, &found);
        return error ? error : change(set_of(found), command, argument);
    case GETALL:
    case SETALL:
        error = keyed_find(&sets, id, command == SETALL ? W_OK : R_OK, &found);
        return error ? error : control_all(set_of(found), command, argument);
    case GETVAL:
    case GETPID:
    case GETNCNT:
    case GETZCNT:
    case SETVAL:
        error = keyed_find(&sets, id, command == SETVAL ? W_OK : R_OK, &found);
        return error ? error : control_one(set_of(found), index, command, (intptr_t)argument);
    default:
        return -EINVAL;
    }
}
