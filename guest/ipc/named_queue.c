/* POSIX message queues. A queue lives as long as it has a name or an open file. */
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "ipc/poll.h"
#include "net/socket.h"
#include "task/signal.h"

#include <mqueue.h>

/* Linux's defaults, and what it allows with CAP_SYS_RESOURCE. A message must also fit in one allocation. */
#define QUEUE_COUNT_MAX 256
#define CAPACITY_DEFAULT 10
#define CAPACITY_MAX 65536
#define MESSAGE_SIZE_DEFAULT 8192
#define MESSAGE_SIZE_MAX (1L << 20)
#define PRIORITY_COUNT 32768

/* For SIGEV_THREAD, the C library has a thread wait for this on a netlink socket. Its last byte says why. */
#define COOKIE_SIZE 32
#define COOKIE_WOKEN 1
#define COOKIE_REMOVED 2

struct named_queue {
    struct list link;    /* while it has its name */
    struct inode *inode; /* for its owner and mode */
    unsigned file_count, receiver_count;
    long capacity, message_size, count;
    struct list messages; /* the most urgent first */
    struct wait_queue changed;

    struct {
        int process_id; /* 0 if no one has asked */
        int signal;
        union sigval value;
        struct file *socket;
        char cookie[COOKIE_SIZE];
    } notice;
    char name[];
};

struct ranked_message {
    struct list link;
    unsigned priority;
    size_t size;
    char text[];
};

static struct list queues;
static unsigned queue_count;

static void end_notice(struct named_queue *queue, bool has_message)
{
    struct process *process = process_find(queue->notice.process_id);
    struct file *socket = queue->notice.socket;
    if (process && has_message && queue->notice.signal) {
        siginfo_t details = {.si_signo = queue->notice.signal, .si_code = SI_MESGQ};
        details.si_pid = current->process->id;
        details.si_uid = current->identity->user.real;
        details.si_value = queue->notice.value;
        signal_send(process, NULL, &details);
    }
    queue->notice.cookie[COOKIE_SIZE - 1] = has_message ? COOKIE_WOKEN : COOKIE_REMOVED;
    if (socket)
        netlink_tell(socket->object, queue->notice.cookie, COOKIE_SIZE);
    memset(&queue->notice, 0, sizeof queue->notice);
    if (socket)
        file_release(socket);
}

static void destroy_if_unused(struct named_queue *queue)
{
    if (queue->file_count || list_linked(&queue->link))
        return;
    list_for_each_safe (message, &queue->messages, struct ranked_message, link)
        heap_free(message);
    inode_release(queue->inode);
    heap_free(queue);
    queue_count--;
}

static unsigned queue_poll(struct file *file)
{
    const struct named_queue *queue = file->object;
    return (queue->count ? POLL_READABLE : 0) | (queue->count < queue->capacity ? POLL_WRITABLE : 0);
}

static void queue_close(struct file *file)
{
    struct named_queue *queue = file->object;
    if (!--queue->file_count || queue->notice.process_id == current->process->id)
        end_notice(queue, false);
    destroy_if_unused(queue);
}

static const struct file_operations queue_operations = {
    .name = "mqueue", .poll = queue_poll, .close = queue_close};

/* Gives NULL if the name is free. */
static int look_up(const char *user_name, char name[NAME_MAX + 1], struct named_queue **found)
{
    long length = user_copy_string(name, user_name, NAME_MAX + 1);
    if (length <= 0 || strchr(name, '/'))
        return length < 0 ? length : length ? -EACCES : -ENOENT;
    *found = NULL;
    list_for_each (queue, &queues, struct named_queue, link)
        if (strncmp(queue->name, name, length + 1) == 0)
            *found = queue;
    return 0;
}

static int create(const char *name, mode_t mode, const struct mq_attr *user_attributes,
                  struct named_queue **created)
{
    struct mq_attr wanted = {.mq_maxmsg = CAPACITY_DEFAULT, .mq_msgsize = MESSAGE_SIZE_DEFAULT};
    bool privileged = caller_can(CAP_SYS_RESOURCE);
    if (user_attributes && user_copy(&wanted, user_attributes, sizeof wanted))
        return -EFAULT;
    if (wanted.mq_maxmsg <= 0 || wanted.mq_maxmsg > (privileged ? CAPACITY_MAX : CAPACITY_DEFAULT) ||
        wanted.mq_msgsize <= 0 || wanted.mq_msgsize > (privileged ? MESSAGE_SIZE_MAX : MESSAGE_SIZE_DEFAULT))
        return -EINVAL;
    if (queue_count >= QUEUE_COUNT_MAX && !privileged)
        return -ENOSPC;
    if ((uint64_t)wanted.mq_maxmsg * wanted.mq_msgsize > current->process->limits[RLIMIT_MSGQUEUE].rlim_cur)
        return -EMFILE;

    struct named_queue *queue = *created = heap_allocate(sizeof *queue + strlen(name) + 1);
    if (!queue ||
        !(queue->inode = inode_create(S_IFIFO | (mode & ACCESSPERMS & ~current->process->files->umask)))) {
        heap_free(queue);
        return -ENOMEM;
    }
    queue->inode->user_id = caller_user_id();
    queue->inode->group_id = caller_group_id();
    queue->capacity = wanted.mq_maxmsg;
    queue->message_size = wanted.mq_msgsize;
    memcpy(queue->name, name, strlen(name) + 1);
    list_append(&queues, &queue->link);
    queue_count++;
    return 0;
}

SYSCALL_PARTIAL(
    "There is no `/dev/mqueue`, and a queue's descriptor cannot be read. `RLIMIT_MSGQUEUE` limits each "
    "queue by itself, and a message has at most 1 MiB.",
    mq_open);

SYSCALL(mq_open, const char *user_name, int flags, mode_t mode, const struct mq_attr *user_attributes)
{
    static const int accesses[] = {[O_RDONLY] = R_OK, [O_WRONLY] = W_OK, [O_RDWR] = R_OK | W_OK};
    char name[NAME_MAX + 1];
    struct named_queue *queue;
    int error = (flags & O_ACCMODE) == O_ACCMODE ? -EINVAL : look_up(user_name, name, &queue);
    if (error || (error = descriptor_find_free(0)) < 0)
        return error;
    if (!queue)
        error = flags & O_CREAT ? create(name, mode, user_attributes, &queue) : -ENOENT;
    else if (flags & O_CREAT && flags & O_EXCL)
        error = -EEXIST;
    else
        error = caller_may(queue->inode, accesses[flags & O_ACCMODE]) ? 0 : -EACCES;
    struct file *file =
        error ? NULL : file_create(&queue_operations, queue, flags & (O_ACCMODE | O_NONBLOCK));
    if (!file)
        return error ? error : -ENOMEM;
    file->changed = &queue->changed;
    queue->file_count++;
    return descriptor_install(file, true);
}

SYSCALL(mq_unlink, const char *user_name)
{
    char name[NAME_MAX + 1];
    struct named_queue *queue;
    int error = look_up(user_name, name, &queue);
    if (error || !queue)
        return error ? error : -ENOENT;
    if (!caller_owns(queue->inode))
        return -EPERM;
    list_remove(&queue->link);
    destroy_if_unused(queue);
    return 0;
}

static struct file *find_file(int descriptor)
{
    struct file *file = descriptor_peek_usable(descriptor);
    return file && file->operations == &queue_operations ? file : NULL;
}

static int await_event(struct file *file, unsigned event, const struct timespec *user_time)
{
    uint64_t deadline_ns;
    int error = clock_deadline_at(user_time, true, &deadline_ns);
    if (error)
        return error;
    while (!(queue_poll(file) & event)) {
        if (error)
            return error;
        error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(file->changed, deadline_ns);
    }
    return 0;
}

static int insert(struct named_queue *queue, const char *user_text, size_t size, unsigned priority)
{
    struct ranked_message *message = heap_allocate(sizeof *message + size);
    if (!message || user_copy(message->text, user_text, size)) {
        heap_free(message);
        return message ? -EFAULT : -ENOMEM;
    }
    message->size = size;
    message->priority = priority;
    struct list *next = &queue->messages;
    while (queue->count && next->previous != &queue->messages &&
           CONTAINER_OF(next->previous, struct ranked_message, link)->priority < priority)
        next = next->previous;
    list_append(next, &message->link);
    if (!queue->count++ && !queue->receiver_count)
        end_notice(queue, true);
    wait_wake(&queue->changed);
    return 0;
}

SYSCALL(mq_timedsend, int descriptor, const char *user_text, size_t size, unsigned priority,
        const struct timespec *user_time)
{
    struct file *file = find_file(descriptor);
    if (priority >= PRIORITY_COUNT)
        return -EINVAL;
    if (!file || !file_is_writable(file))
        return -EBADF;
    struct named_queue *queue = file->object;
    if (size > (size_t)queue->message_size)
        return -EMSGSIZE;
    int error = await_event(file_hold(file), POLLOUT, user_time);
    if (!error)
        error = insert(queue, user_text, size, priority);
    file_release(file);
    return error;
}

static long take_first(struct named_queue *queue, char *user_text, unsigned *user_priority)
{
    struct ranked_message *message = list_first(&queue->messages, struct ranked_message, link);
    long size = message->size;
    if (user_copy(user_text, message->text, size) ||
        (user_priority && user_copy(user_priority, &message->priority, sizeof *user_priority)))
        return -EFAULT;
    list_remove(&message->link);
    heap_free(message);
    queue->count--;
    wait_wake(&queue->changed);
    return size;
}

SYSCALL(mq_timedreceive, int descriptor, char *user_text, size_t size, unsigned *user_priority,
        const struct timespec *user_time)
{
    struct file *file = find_file(descriptor);
    if (!file || !file_is_readable(file))
        return -EBADF;
    struct named_queue *queue = file->object;
    if (size < (size_t)queue->message_size)
        return -EMSGSIZE;
    queue->receiver_count++;
    long result = await_event(file_hold(file), POLLIN, user_time);
    queue->receiver_count--;
    if (!result)
        result = take_first(queue, user_text, user_priority);
    file_release(file);
    return result;
}

static int ask_for_cookie(struct named_queue *queue, const struct sigevent *event)
{
    struct socket *socket;
    int error = user_copy(queue->notice.cookie, event->sigev_value.sival_ptr, COOKIE_SIZE);
    if (error || (error = socket_get(event->sigev_signo, &socket)))
        return error;
    if (socket->domain != AF_NETLINK)
        return socket_put(socket, -EINVAL);
    queue->notice.socket = socket->file;
    return 0;
}

SYSCALL(mq_notify, int descriptor, const struct sigevent *user_event)
{
    struct sigevent event = {0};
    if (user_event && user_copy(&event, user_event, sizeof event))
        return -EFAULT;
    if ((unsigned)event.sigev_notify > SIGEV_THREAD ||
        (event.sigev_notify == SIGEV_SIGNAL && (unsigned)event.sigev_signo > SIGNAL_COUNT))
        return -EINVAL;
    const struct file *file = find_file(descriptor);
    if (!file)
        return -EBADF;
    struct named_queue *queue = file->object;
    const struct process *holder = process_find(queue->notice.process_id);
    if (holder && !holder->zombie && (user_event || holder != current->process))
        return user_event ? -EBUSY : 0;
    end_notice(queue, false);
    int error = event.sigev_notify == SIGEV_THREAD ? ask_for_cookie(queue, &event) : 0;
    if (error || !user_event)
        return error;
    queue->notice.process_id = current->process->id;
    queue->notice.signal = event.sigev_notify == SIGEV_SIGNAL ? event.sigev_signo : 0;
    queue->notice.value = event.sigev_value;
    return 0;
}

SYSCALL(mq_getsetattr, int descriptor, const struct mq_attr *user_new, struct mq_attr *user_old)
{
    struct mq_attr new = {0};
    if (user_new && user_copy(&new, user_new, sizeof new))
        return -EFAULT;
    struct file *file = find_file(descriptor);
    if (new.mq_flags & ~O_NONBLOCK || !file)
        return file ? -EINVAL : -EBADF;
    const struct named_queue *queue = file->object;
    struct mq_attr old = {.mq_flags = file->flags & O_NONBLOCK,
                          .mq_maxmsg = queue->capacity,
                          .mq_msgsize = queue->message_size,
                          .mq_curmsgs = queue->count};
    if (user_new)
        file->flags = (file->flags & ~O_NONBLOCK) | new.mq_flags;
    return user_old ? user_copy(user_old, &old, sizeof old) : 0;
}
