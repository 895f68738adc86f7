/*
 * System V shared memory. A segment is a nameless file, and attaching maps it. So the file's references count
 * the attachments, and a segment that has been removed goes when its file does.
 */
#include "fs/file.h"
#include "ipc/keyed.h"
#include "memory/space.h"
#include "task/task.h"

#include <sys/mman.h>
#include <sys/shm.h>

#define SEGMENT_SIZE_MAX (UINT64_MAX - (1UL << 24)) /* Linux's way to say that there is no limit */

struct segment {
    struct keyed keyed;
    struct file *file; /* held until the segment is removed */
    struct waiter on_close;
    size_t size;
    int creator_id, last_user_id;
    time_t attached, detached;
};

static struct keyed_table segments;

static struct segment *segment_of(struct keyed *object)
{
    return CONTAINER_OF(object, struct segment, keyed);
}

static void segment_closing(struct waiter *waiter)
{
    struct segment *segment = CONTAINER_OF(waiter, struct segment, on_close);
    list_remove(&waiter->link);
    keyed_remove(&segments, &segment->keyed);
    heap_free(segment);
}

SYSCALL_PARTIAL("`SHM_HUGETLB` fails.", shmget);

SYSCALL(shmget, key_t key, size_t size, int flags)
{
    struct keyed *found;
    int error = keyed_look_up(&segments, key, flags, &found);
    if (error || found)
        return error ? error : size > segment_of(found)->size ? -EINVAL : found->id;
    if (!size || size > INT64_MAX)
        return -EINVAL;
    if (flags & SHM_HUGETLB || (size > MACHINE_RAM_MAX && !(flags & SHM_NORESERVE)) || size > USER_END)
        return -ENOMEM;

    struct segment *segment = heap_allocate(sizeof *segment);
    if (!segment || !(segment->file = file_create_anonymous(ROUND_UP(size, PAGE_SIZE)))) {
        heap_free(segment);
        return -ENOMEM;
    }
    segment->size = size;
    segment->creator_id = current->process->id;
    segment->on_close.notify = segment_closing;
    wait_add(&segment->file->closing, &segment->on_close);
    return keyed_add(&segments, &segment->keyed, key, flags);
}

SYSCALL(shmat, int id, uintptr_t address, int flags)
{
    struct address_space *space = current->process->space;
    bool writes = !(flags & SHM_RDONLY), runs = flags & SHM_EXEC;
    struct keyed *found;
    if (flags & SHM_RND)
        address = ROUND_DOWN(address, PAGE_SIZE);
    if (address % PAGE_SIZE || (!address && flags & SHM_REMAP))
        return -EINVAL;
    int error = keyed_find(&segments, id, R_OK | (writes ? W_OK : 0) | (runs ? X_OK : 0), &found);
    if (error)
        return error;

    struct segment *segment = segment_of(found);
    size_t size = ROUND_UP(segment->size, PAGE_SIZE);
    uintptr_t start = flags & SHM_REMAP ? address : space_find_gap(space, address, size);
    if (start < USER_START || !space_range_end(start, size) || (address && start != address))
        return address ? -EINVAL : -ENOMEM;
    struct region region = {
        .start = start,
        .end = start + size,
        .protection = PROT_READ | (writes ? PROT_WRITE : 0) | (runs ? PROT_EXEC : 0),
        .shared = true,
        .may_write = writes,
        .file = segment->file,
    };
    segment->attached = keyed_now();
    segment->last_user_id = current->process->id;
    return space_map(space, &region) ? -ENOMEM : (long)start;
}

/* The segment that the region is a part of, if it was attached at `address`. */
static struct segment *attached_segment(const struct region *region, uintptr_t address)
{
    if (!region->file || region->start - region->offset != address)
        return NULL;
    list_for_each (waiter, &region->file->closing.waiters, struct waiter, link)
        if (waiter->notify == segment_closing)
            return CONTAINER_OF(waiter, struct segment, on_close);
    return NULL;
}

SYSCALL(shmdt, uintptr_t address)
{
    struct address_space *space = current->process->space;
    const struct region *region;
    int result = -EINVAL;
    for (uintptr_t next = address, end = USER_END;
         (region = space_find(space, next)) && region->start < end;) {
        struct segment *segment = attached_segment(region, address);
        next = region->end;
        if (!segment)
            continue;
        end = address + segment->size;
        segment->detached = keyed_now();
        segment->last_user_id = current->process->id;
        result = space_unmap(space, region->start, region->end);
    }
    return result;
}

static int describe(const struct segment *segment, struct shmid_ds *user_status)
{
    struct shmid_ds status = {
        .shm_perm = segment->keyed.permissions,
        .shm_segsz = segment->size,
        .shm_atime = segment->attached,
        .shm_dtime = segment->detached,
        .shm_ctime = segment->keyed.changed,
        .shm_cpid = segment->creator_id,
        .shm_lpid = segment->last_user_id,
        .shm_nattch = segment->file->references - !(segment->keyed.permissions.mode & SHM_DEST),
    };
    return user_copy(user_status, &status, sizeof status);
}

static long report_usage(void *user_usage)
{
    struct shm_info usage = {.used_ids = segments.count};
    list_for_each (segment, &segments.objects, struct segment, keyed.link)
        usage.shm_tot += ROUND_UP(segment->size, PAGE_SIZE) / PAGE_SIZE;
    return keyed_report(&segments, user_usage, &usage, sizeof usage);
}

static int change(struct segment *segment, int command, const struct shmid_ds *user_status)
{
    struct ipc_perm *permissions = &segment->keyed.permissions, wanted;
    if (command == IPC_SET)
        return user_copy(&wanted, user_status, sizeof wanted) ? -EFAULT : keyed_set(&segment->keyed, &wanted);
    if (command != IPC_RMID) {
        permissions->mode = (permissions->mode & ~SHM_LOCKED) | (command == SHM_LOCK ? SHM_LOCKED : 0);
    } else if (!(permissions->mode & SHM_DEST)) {
        permissions->mode |= SHM_DEST;
        permissions->__key = IPC_PRIVATE;
        file_release(segment->file);
    }
    return 0;
}

SYSCALL_PARTIAL(
    "The time and the process of the last attach and detach are set by `shmat` and `shmdt`, but not by a "
    "fork or an exit. `SHM_INFO` does not count resident pages.",
    shmctl);

SYSCALL(shmctl, int id, int command, struct shmid_ds *user_status)
{
    static const struct shminfo limits = {.shmmax = SEGMENT_SIZE_MAX,
                                          .shmmin = 1,
                                          .shmmni = KEYED_COUNT_MAX,
                                          .shmseg = KEYED_COUNT_MAX,
                                          .shmall = SEGMENT_SIZE_MAX};
    struct keyed *found;
    int error;
    switch (command) {
    case IPC_INFO:
        return keyed_report(&segments, user_status, &limits, sizeof limits);
    case SHM_INFO:
        return report_usage(user_status);
    case IPC_STAT:
        error = keyed_find(&segments, id, R_OK, &found);
        return error ? error : describe(segment_of(found), user_status);
    case SHM_STAT:
    case SHM_STAT_ANY:
        error = keyed_find_at(&segments, id, command == SHM_STAT ? R_OK : 0, &found);
        return error ? error : describe(segment_of(found), user_status) ? -EFAULT : found->id;
    case IPC_SET:
    case IPC_RMID:
    case SHM_LOCK:
    case SHM_UNLOCK:
        error = keyed_find_owned(&segments, id, &found);
        return error ? error : change(segment_of(found), command, user_status);
    default:
        return -EINVAL;
    }
}
