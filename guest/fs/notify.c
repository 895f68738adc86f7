/*
 * inotify. A watch is on two lists: its inode's and its instance's. It does not hold its inode, which lives
 * for as long as it has a name, and ends its watches when it goes.
 */
#include "fs/notify.h"

#include "fs/descriptor.h"
#include "fs/path.h"

#include <poll.h>
#include <sys/ioctl.h>

#define WATCH_FLAGS (IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK | IN_MASK_CREATE | IN_MASK_ADD | IN_ONESHOT)
#define REPORTED_ANYWAY (IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ISDIR)
#define THROUGH_OPEN_FILES (IN_ACCESS | IN_MODIFY | IN_OPEN | IN_CLOSE)

/* This is struct inotify_event without its name. */
struct record {
    int wd;
    uint32_t mask, cookie, len;
};

struct event {
    struct list link;
    struct record record;
    char name[]; /* padded with NULs to a multiple of the record's size */
};

struct instance {
    struct list watches, events;
    unsigned event_count;
    int last_id;
    bool overflowed; /* events were lost after those that are queued */
    struct wait_queue changed;
};

struct watch {
    struct watch *next; /* of the same inode */
    struct list link;
    struct instance *instance;
    struct inode *inode;
    uint32_t mask;
    int id;
};

static unsigned instance_count, watch_count;

static size_t size_of(const struct record *record)
{
    return sizeof(*record) + record->len;
}

static void queue_event(struct instance *instance, struct record record, const char *name)
{
    const struct event *last = list_last(&instance->events, struct event, link);

    record.len = name ? ROUND_UP(strlen(name) + 1, sizeof(record)) : 0;
    if (instance->overflowed ||
        (last && !memcmp(&last->record, &record, sizeof(record)) && (!name || !strcmp(last->name, name))))
        return;

    struct event *event =
        instance->event_count < NOTIFY_EVENTS_MAX ? heap_allocate(sizeof(*event) + record.len) : NULL;
    if (event) {
        event->record = record;
        if (name)
            memcpy(event->name, name, strlen(name));
        list_append(&instance->events, &event->link);
        instance->event_count++;
    }
    instance->overflowed = !event;
    wait_wake(&instance->changed);
}

static void drop_event(struct instance *instance, struct event *event)
{
    list_remove(&event->link);
    instance->event_count--;
    heap_free(event);
}

static void remove_watch(struct watch *watch)
{
    struct watch **slot = &watch->inode->watches;

    while (*slot != watch)
        slot = &(*slot)->next;
    *slot = watch->next;
    list_remove(&watch->link);
    watch_count--;
    heap_free(watch);
}

static void end_watch(struct watch *watch)
{
    queue_event(watch->instance, (struct record){.wd = watch->id, .mask = IN_IGNORED}, NULL);
    remove_watch(watch);
}

/* Watches that have a flag in `shunned` are not told. */
static void tell(struct inode *watched, struct record record, const char *name, uint32_t shunned)
{
    for (struct watch *watch = watched->watches, *next; watch; watch = next) {
        next = watch->next;
        if (!(watch->mask & record.mask & IN_ALL_EVENTS) || watch->mask & shunned)
            continue;
        record.wd = watch->id;
        queue_event(watch->instance, record, name);
        if (watch->mask & IN_ONESHOT)
            end_watch(watch);
    }
}

static struct record describe(const struct inode *subject, uint32_t mask, uint32_t cookie)
{
    bool says_directory = S_ISDIR(subject->mode) && !(mask & (IN_DELETE_SELF | IN_MOVE_SELF));

    return (struct record){.mask = says_directory ? mask | IN_ISDIR : mask, .cookie = cookie};
}

void notify_inode(struct inode *inode, uint32_t mask)
{
    tell(inode, describe(inode, mask, 0), NULL, 0);
}

void notify_name(const struct entry *entry, uint32_t mask, uint32_t cookie)
{
    tell(entry->parent->inode, describe(entry->inode, mask, cookie), entry->name, 0);
    if (!list_empty(&watchers))
        watchers_tell(entry, mask);
}

uint32_t notify_new_cookie(void)
{
    static uint32_t last;

    return ++last ? last : ++last;
}

void notify_watchers(const struct entry *entry, uint32_t mask)
{
    struct record record = describe(entry->inode, mask, 0);
    uint32_t shunned = !entry->attached && mask & THROUGH_OPEN_FILES ? IN_EXCL_UNLINK : 0;

    if (entry != entry_root && !entry_is_mount_point(entry))
        tell(entry->parent->inode, record, entry->name, shunned);
    tell(entry->inode, record, NULL, shunned);
}

void notify_gone(struct inode *inode)
{
    notify_inode(inode, IN_DELETE_SELF);
    while (inode->watches)
        end_watch(inode->watches); // NOLINT(clang-analyzer-unix.Malloc): that takes it off the list
}

static const struct record *first_record(const struct instance *instance)
{
    static const struct record overflow = {.wd = -1, .mask = IN_Q_OVERFLOW};
    const struct event *event = list_first(&instance->events, struct event, link);

    return event ? &event->record : instance->overflowed ? &overflow : NULL;
}

static long instance_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    struct instance *instance = file->object;
    const struct record *record;
    size_t done = 0;

    (void)offset;
    while (!first_record(instance)) {
        int error = file->flags & O_NONBLOCK ? -EAGAIN : wait_on(&instance->changed, NO_DEADLINE);
        if (error)
            return error;
    }
    while ((record = first_record(instance)) && size_of(record) <= size - done) {
        if (user_copy((char *)buffer + done, record, size_of(record)))
            return done ? (long)done : -EFAULT;
        done += size_of(record);
        if (instance->event_count)
            drop_event(instance, list_first(&instance->events, struct event, link));
        else
            instance->overflowed = false;
    }
    return done ? (long)done : -EINVAL;
}

static long instance_control(struct file *file, unsigned request, void *argument)
{
    const struct instance *instance = file->object;
    int size = instance->overflowed ? sizeof(struct record) : 0;

    if (request != FIONREAD)
        return -ENOTTY;
    list_for_each (event, &instance->events, struct event, link)
        size += size_of(&event->record);
    return user_copy(argument, &size, sizeof(size));
}

static unsigned instance_poll(struct file *file)
{
    return first_record(file->object) ? POLLIN | POLLRDNORM : 0;
}

static void instance_close(struct file *file)
{
    struct instance *instance = file->object;

    list_for_each_safe (watch, &instance->watches, struct watch, link)
        remove_watch(watch);
    list_for_each_safe (event, &instance->events, struct event, link)
        drop_event(instance, event);
    instance_count--;
    heap_free(instance);
}

static const struct file_operations instance_operations = {
    .name = "inotify",
    .read = instance_read,
    .control = instance_control,
    .poll = instance_poll,
    .close = instance_close,
};

SYSCALL(inotify_init1, int flags)
{
    if (flags & ~(IN_CLOEXEC | IN_NONBLOCK))
        return -EINVAL;
    if (instance_count == NOTIFY_INSTANCES_MAX)
        return -EMFILE;

    struct instance *instance = heap_allocate(sizeof(*instance));
    struct file *file = instance ? file_create(&instance_operations, instance, O_RDONLY | flags) : NULL;
    if (!file) {
        heap_free(instance);
        return -ENOMEM;
    }
    file->changed = &instance->changed;
    instance_count++;
    return descriptor_install(file, flags & IN_CLOEXEC);
}

SYSCALL(inotify_init, void)
{
    return sys_inotify_init1(0);
}

static int find_instance(int descriptor, struct instance **instance)
{
    const struct file *file = descriptor_peek_usable(descriptor);

    if (!file)
        return -EBADF;
    *instance = file->object;
    return file->operations == &instance_operations ? 0 : -EINVAL;
}

static int watch_inode(struct instance *instance, struct inode *inode, uint32_t mask)
{
    struct watch *watch = inode->watches;

    while (watch && watch->instance != instance)
        watch = watch->next;
    if (watch && mask & IN_MASK_CREATE)
        return -EEXIST;
    if (watch) {
        watch->mask = mask & IN_MASK_ADD ? watch->mask | mask : mask;
        return watch->id;
    }
    if (watch_count == NOTIFY_WATCHES_MAX || instance->last_id == INT32_MAX)
        return -ENOSPC;
    watch = heap_allocate(sizeof(*watch));
    if (!watch)
        return -ENOMEM;
    *watch = (struct watch){inode->watches, {0}, instance, inode, mask, ++instance->last_id};
    inode->watches = watch;
    list_append(&instance->watches, &watch->link);
    watch_count++;
    return watch->id;
}

SYSCALL_PARTIAL("Reading and writing a FIFO or a device raises no event.", inotify_add_watch);

SYSCALL(inotify_add_watch, int descriptor, const char *path, uint32_t mask)
{
    if (!mask || mask & ~(IN_ALL_EVENTS | WATCH_FLAGS | REPORTED_ANYWAY))
        return -EINVAL;

    struct instance *instance;
    struct place place;
    int error = find_instance(descriptor, &instance);
    if (!error && mask & IN_MASK_ADD && mask & IN_MASK_CREATE)
        error = -EINVAL;
    if (!error)
        error = path_resolve(AT_FDCWD, path, mask & IN_DONT_FOLLOW ? 0 : PATH_FOLLOW, &place);
    if (error)
        return error;
    if (mask & IN_ONLYDIR && !(place.entry && S_ISDIR(place.entry->inode->mode)))
        return -ENOTDIR;
    if (!place.entry || !caller_may(place.entry->inode, R_OK))
        return -EACCES;
    return watch_inode(instance, place.entry->inode, mask);
}

SYSCALL(inotify_rm_watch, int descriptor, int id)
{
    struct instance *instance;
    int error = find_instance(descriptor, &instance);

    if (error)
        return error;
    list_for_each (watch, &instance->watches, struct watch, link) {
        if (watch->id == id) {
            end_watch(watch);
            return 0;
        }
    }
    return -EINVAL;
}
