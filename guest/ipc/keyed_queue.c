/* System V message queues. A task that has waited looks its queue up again, since it may have been removed.
 */
#include "ipc/keyed.h"
#include "task/task.h"

#include <sys/msg.h>

#define MESSAGE_SIZE_MAX 8192
#define CAPACITY_DEFAULT 16384

struct typed_queue {
    struct keyed keyed;
    struct list messages;
    struct msqid_ds status; /* but for what `keyed` has */
    struct wait_queue changed;
};

struct typed_message {
    struct list link;
    size_t size;
    long type; /* from here on it is laid out as the user's is */
    char text[];
};

static struct keyed_table queues;

static struct typed_queue *queue_of(struct keyed *object)
{
    return CONTAINER_OF(object, struct typed_queue, keyed);
}

SYSCALL(msgget, key_t key, int flags)
{
    struct keyed *found;
    int error = keyed_look_up(&queues, key, flags, &found);
    if (error || found)
        return error ? error : found->id;
    struct typed_queue *queue = heap_allocate(sizeof *queue);
    if (!queue)
        return -ENOMEM;
    queue->status.msg_qbytes = CAPACITY_DEFAULT;
    return keyed_add(&queues, &queue->keyed, key, flags);
}

static int await_change(int id, int access, struct keyed **found)
{
    int interruption = wait_on(&queue_of(*found)->changed, NO_DEADLINE);
    int error = keyed_find(&queues, id, access, found);
    return error == -EINVAL ? -EIDRM : interruption ? -EINTERRUPTED_SLEEP : error;
}

static bool has_room(const struct msqid_ds *status, size_t size)
{
    return status->__msg_cbytes + size <= status->msg_qbytes && status->msg_qnum < status->msg_qbytes;
}

SYSCALL(msgsnd, int id, const void *user_message, size_t size, int flags)
{
    struct typed_message *message = size <= MESSAGE_SIZE_MAX ? heap_allocate(sizeof *message + size) : NULL;
    if (!message)
        return size <= MESSAGE_SIZE_MAX ? -ENOMEM : -EINVAL;
    struct keyed *found;
    int error = user_copy(&message->type, user_message, sizeof message->type + size);
    if (!error)
        error = message->type < 1 ? -EINVAL : keyed_find(&queues, id, W_OK, &found);
    while (!error && !has_room(&queue_of(found)->status, size))
        error = flags & IPC_NOWAIT ? -EAGAIN : await_change(id, W_OK, &found);
    if (error) {
        heap_free(message);
        return error;
    }

    struct typed_queue *queue = queue_of(found);
    message->size = size;
    list_append(&queue->messages, &message->link);
    queue->status.__msg_cbytes += size;
    queue->status.msg_qnum++;
    queue->status.msg_lspid = current->process->id;
    queue->status.msg_stime = keyed_now();
    wait_wake(&queue->changed);
    return 0;
}

static struct typed_message *choose(const struct typed_queue *queue, long type, int flags)
{
    struct typed_message *lowest = NULL;
    long position = 0;
    list_for_each (message, &queue->messages, struct typed_message, link) {
        if (flags & MSG_COPY ? position++ == type
                             : !type || (type > 0 && (message->type == type) == !(flags & MSG_EXCEPT)))
            return message;
        if (!(flags & MSG_COPY) && type < 0 && -message->type >= type &&
            (!lowest || message->type < lowest->type))
            lowest = message;
    }
    return lowest;
}

SYSCALL(msgrcv, int id, void *user_message, long size, long type, int flags)
{
    if (size < 0 || (flags & MSG_COPY && (flags & (MSG_EXCEPT | IPC_NOWAIT)) != IPC_NOWAIT))
        return -EINVAL;
    struct keyed *found;
    struct typed_message *message = NULL;
    int error = keyed_find(&queues, id, R_OK, &found);
    while (!error && !(message = choose(queue_of(found), type, flags)))
        error = flags & IPC_NOWAIT ? -ENOMSG : await_change(id, R_OK, &found);
    if (error || (message->size > (size_t)size && !(flags & MSG_NOERROR)))
        return error ? error : -E2BIG;
    size = MIN((size_t)size, message->size);
    if (user_copy(user_message, &message->type, sizeof message->type + size))
        return -EFAULT;
    if (flags & MSG_COPY)
        return size;

    struct typed_queue *queue = queue_of(found);
    queue->status.__msg_cbytes -= message->size;
    queue->status.msg_qnum--;
    queue->status.msg_lrpid = current->process->id;
    queue->status.msg_rtime = keyed_now();
    list_remove(&message->link);
    heap_free(message);
    wait_wake(&queue->changed);
    return size;
}

static int describe(const struct typed_queue *queue, void *user_status)
{
    struct msqid_ds status = queue->status;
    status.msg_perm = queue->keyed.permissions;
    status.msg_ctime = queue->keyed.changed;
    return user_copy(user_status, &status, sizeof status);
}

static long report(int command, void *user_summary)
{
    struct msginfo summary = {
        .msgmax = MESSAGE_SIZE_MAX, .msgmnb = CAPACITY_DEFAULT, .msgmni = KEYED_COUNT_MAX};
    if (command == MSG_INFO) {
        summary.msgpool = queues.count;
        list_for_each (queue, &queues.objects, struct typed_queue, keyed.link) {
            summary.msgmap += queue->status.msg_qnum;
            summary.msgtql += queue->status.__msg_cbytes;
        }
    }
    return keyed_report(&queues, user_summary, &summary, sizeof summary);
}

static int change(struct typed_queue *queue, int command, const void *user_status)
{
    wait_wake(&queue->changed);
    if (command == IPC_RMID) {
        list_for_each_safe (message, &queue->messages, struct typed_message, link)
            heap_free(message);
        keyed_remove(&queues, &queue->keyed);
        heap_free(queue);
        return 0;
    }
    struct msqid_ds wanted;
    if (user_copy(&wanted, user_status, sizeof wanted))
        return -EFAULT;
    if (wanted.msg_qbytes > CAPACITY_DEFAULT && !caller_can(CAP_SYS_RESOURCE))
        return -EPERM;
    int error = keyed_set(&queue->keyed, &wanted.msg_perm);
    if (!error)
        queue->status.msg_qbytes = wanted.msg_qbytes;
    return error;
}

SYSCALL(msgctl, int id, int command, void *user_status)
{
    struct keyed *found;
    int error;
    switch (command) {
    case IPC_INFO:
    case MSG_INFO:
        return report(command, user_status);
    case IPC_STAT:
        error = keyed_find(&queues, id, R_OK, &found);
        return error ? error : describe(queue_of(found), user_status);
    case MSG_STAT:
    case MSG_STAT_ANY:
        error = keyed_find_at(&queues, id, command == MSG_STAT ? R_OK : 0, &found);
        return error ? error : describe(queue_of(found), user_status) ? -EFAULT : found->id;
    case IPC_SET:
    case IPC_RMID:
        error = keyed_find_owned(&queues, id, &found);
        return error ? error : change(queue_of(found), command, user_status);
    default:
        return -EINVAL;
    }
}
