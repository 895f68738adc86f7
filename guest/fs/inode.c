/* Making and freeing inodes, their times, and permission checks. */
#include "fs/inode.h"

#include "fs/descriptor.h"
#include "fs/entry.h"
#include "fs/room.h"
#include "task/task.h"

/* A file that has several names in the image stays here for ever, so that each name finds the same inode. */
struct shared_inode {
    struct shared_inode *next;
    struct inode *inode;
};

static struct shared_inode *shared_inodes;

static struct inode *allocate(mode_t mode, uint64_t number, struct timespec time)
{
    struct inode *inode = heap_allocate(sizeof(*inode));

    if (!inode)
        return NULL;
    inode->references = 1;
    inode->mode = mode;
    inode->volume = VOLUME_ROOT;
    inode->number = number;
    inode->accessed = inode->modified = inode->changed = time;
    return inode;
}

struct inode *inode_create(mode_t mode)
{
    static uint64_t last_number;

    return allocate(mode, ++last_number, inode_now());
}

struct inode *inode_create_in(const struct inode *directory, mode_t mode)
{
    struct inode *inode = inode_create(S_ISLNK(mode) ? mode : mode & ~current->process->files->umask);

    if (!inode)
        return NULL;
    inode->user_id = current->process->user.effective;
    inode->group_id = directory->mode & S_ISGID ? directory->group_id : current->process->group.effective;
    if (S_ISDIR(mode))
        inode->mode |= directory->mode & S_ISGID;
    else if (!caller_is_root() && !caller_is_in_group(inode->group_id))
        inode->mode &= ~S_ISGID;
    return inode;
}

static struct inode *load(erofs_node_t node, const struct erofs_status *status)
{
    struct timespec time = {status->modified_seconds, status->modified_ns};
    struct inode *inode = allocate(status->mode, node, time);

    if (!inode)
        return NULL;
    inode->links = status->links;
    inode->user_id = status->user_id;
    inode->group_id = status->group_id;
    if (S_ISREG(inode->mode)) {
        inode->content.image = status->data;
        inode->size = status->data.size;
    } else if (S_ISCHR(inode->mode) || S_ISBLK(inode->mode)) {
        inode->device = status->device;
    } else if (S_ISLNK(inode->mode) && inode_set_target(inode, erofs_block(&status->data, 0),
                                                        MIN(status->data.size, PAGE_SIZE - 1))) {
        inode_release(inode);
        return NULL;
    }
    return inode;
}

struct inode *inode_from_image(erofs_node_t node)
{
    struct erofs_status status;

    erofs_read_status(node, &status);
    if (S_ISDIR(status.mode) || status.links < 2)
        return load(node, &status);
    for (struct shared_inode *shared = shared_inodes; shared; shared = shared->next) {
        if (shared->inode->number == node)
            return inode_hold(shared->inode);
    }

    struct shared_inode *shared = heap_allocate(sizeof(*shared));
    struct inode *inode = shared ? load(node, &status) : NULL;
    if (!inode) {
        heap_free(shared);
        return NULL;
    }
    *shared = (struct shared_inode){shared_inodes, inode};
    shared_inodes = shared;
    return inode_hold(inode);
}

struct inode *inode_hold(struct inode *inode)
{
    inode->references++;
    return inode;
}

void inode_release(struct inode *inode)
{
    if (!inode || --inode->references)
        return;
    if (S_ISREG(inode->mode))
        content_destroy(&inode->content);
    else if (S_ISDIR(inode->mode))
        directory_destroy(&inode->directory);
    else if (S_ISLNK(inode->mode))
        heap_free(inode->target);
    heap_free(inode);
}

int inode_set_target(struct inode *inode, const char *target, size_t length)
{
    inode->target = heap_allocate(length + 1);
    if (!inode->target)
        return -ENOMEM;
    memcpy(inode->target, target, length);
    inode->size = length;
    return 0;
}

struct timespec inode_now(void)
{
    uint64_t now_ns = clock_realtime_ns();

    return (struct timespec){now_ns / NS_PER_SECOND, now_ns % NS_PER_SECOND};
}

void inode_note_change(struct inode *inode)
{
    inode->changed = inode_now();
}

void inode_note_modification(struct inode *inode)
{
    inode->changed = inode->modified = inode_now();
}

void inode_drop_privileges(struct inode *inode)
{
    inode->mode &= inode->mode & S_IXGRP ? ~(S_ISUID | S_ISGID) : ~S_ISUID;
}

bool caller_is_root(void)
{
    return current->process->user.effective == 0;
}

bool caller_is_in_group(uint32_t group_id)
{
    const struct process *process = current->process;

    for (unsigned i = 0; i < process->group_count; i++) {
        if (process->groups[i] == group_id)
            return true;
    }
    return process->group.effective == group_id;
}

bool caller_owns(const struct inode *inode)
{
    return caller_is_root() || current->process->user.effective == inode->user_id;
}

bool caller_may(const struct inode *inode, int access)
{
    if (caller_is_root())
        return !(access & X_OK) || S_ISDIR(inode->mode) || inode->mode & (S_IXUSR | S_IXGRP | S_IXOTH);

    int granted = inode->mode;
    if (current->process->user.effective == inode->user_id)
        granted >>= 6;
    else if (caller_is_in_group(inode->group_id))
        granted >>= 3;
    return (granted & access) == access;
}

int fs_out_of_space(void)
{
    current->process->shortage.refused = true;
    current->process->shortage.file_bytes = room_used_bytes();
    return -ENOSPC;
}
