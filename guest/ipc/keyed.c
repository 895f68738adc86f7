/* The keys, ids and permissions of System V's objects. */
#include "ipc/keyed.h"

#include "task/task.h"

#include <sys/stat.h>

#define INDEX_COUNT 32768

time_t keyed_now(void)
{
    return clock_realtime_ns() / NS_PER_SECOND;
}

static bool caller_is_owner(const struct ipc_perm *permissions)
{
    uint32_t user_id = current->identity->user.effective;
    return user_id == permissions->uid || user_id == permissions->cuid;
}

static int check_access(const struct keyed *object, unsigned access)
{
    const struct ipc_perm *permissions = &object->permissions;
    unsigned granted = permissions->mode;
    if (caller_is_owner(permissions))
        granted >>= 6;
    else if (caller_has_group(permissions->gid) || caller_has_group(permissions->cgid))
        granted >>= 3;
    return access & ~granted & S_IRWXO && !caller_can(CAP_IPC_OWNER) ? -EACCES : 0;
}

int keyed_look_up(const struct keyed_table *table, key_t key, int flags, struct keyed **found)
{
    *found = NULL;
    list_for_each (object, &table->objects, struct keyed, link) {
        if (key == IPC_PRIVATE)
            break;
        if (object->permissions.__key != key)
            continue;
        *found = object;
        return flags & IPC_CREAT && flags & IPC_EXCL ? -EEXIST
                                                     : check_access(object, flags >> 6 | flags >> 3 | flags);
    }
    if (key != IPC_PRIVATE && !(flags & IPC_CREAT))
        return -ENOENT;
    return table->count < KEYED_COUNT_MAX ? 0 : -ENOSPC;
}

int keyed_add(struct keyed_table *table, struct keyed *object, key_t key, int flags)
{
    /* The lowest free index is taken. Unless there is a gap, that is the one after the last. */
    const struct keyed *last = list_last(&table->objects, struct keyed, link);
    struct list *next = &table->objects;
    unsigned index = table->count;
    if (last && (unsigned)last->id % INDEX_COUNT >= table->count)
        for (index = 0, next = next->next;
             (unsigned)CONTAINER_OF(next, struct keyed, link)->id % INDEX_COUNT == index; index++)
            next = next->next;
    list_append(next, &object->link);
    table->count++;

    uint32_t user_id = current->identity->user.effective, group_id = current->identity->group.effective;
    uint16_t sequence = table->next_sequence++;
    object->permissions = (struct ipc_perm){.__key = key,
                                            .uid = user_id,
                                            .gid = group_id,
                                            .cuid = user_id,
                                            .cgid = group_id,
                                            .mode = flags & ACCESSPERMS,
                                            .__seq = sequence};
    object->changed = keyed_now();
    return object->id = sequence * INDEX_COUNT + index;
}

void keyed_remove(struct keyed_table *table, struct keyed *object)
{
    list_remove(&object->link);
    table->count--;
}

int keyed_find_at(const struct keyed_table *table, int index, int access, struct keyed **found)
{
    list_for_each (object, &table->objects, struct keyed, link) {
        if (object->id % INDEX_COUNT == index % INDEX_COUNT && index >= 0) {
            *found = object;
            return check_access(object, access);
        }
    }
    return -EINVAL;
}

int keyed_find(const struct keyed_table *table, int id, int access, struct keyed **found)
{
    return keyed_find_at(table, id, 0, found) || (*found)->id != id ? -EINVAL : check_access(*found, access);
}

int keyed_find_owned(const struct keyed_table *table, int id, struct keyed **found)
{
    if (keyed_find(table, id, 0, found))
        return -EINVAL;
    return caller_is_owner(&(*found)->permissions) || caller_can(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

int keyed_set(struct keyed *object, const struct ipc_perm *wanted)
{
    if (wanted->uid == UINT32_MAX || wanted->gid == UINT32_MAX)
        return -EINVAL;
    object->permissions.uid = wanted->uid;
    object->permissions.gid = wanted->gid;
    object->permissions.mode = (object->permissions.mode & ~ACCESSPERMS) | (wanted->mode & ACCESSPERMS);
    object->changed = keyed_now();
    return 0;
}

long keyed_report(const struct keyed_table *table, void *user_summary, const void *summary, size_t size)
{
    const struct keyed *last = list_last(&table->objects, struct keyed, link);
    return user_copy(user_summary, summary, size) ? -EFAULT : last ? last->id % INDEX_COUNT : 0;
}
