/* Making and freeing inodes, their times, and permission checks. */
#include "fs/inode.h"

#include "fs/descriptor.h"
#include "fs/entry.h"
#include "fs/room.h"
#include "fs/xattr.h"
#include "task/clock.h"
#include "task/task.h"

/* A file that has several names in the image stays here for ever, so that each name finds the same inode. */
struct shared_inode {
    struct shared_inode *next;
    struct inode *inode;
};

#define SHARED_BUCKET_COUNT 251

static struct shared_inode **shared_buckets; /* NULL until there is one */

static struct inode *allocate(mode_t mode, uint64_t number, struct timespec time)
{
    struct inode *inode = heap_allocate(sizeof(*inode));

    if (!inode)
        return NULL;
    inode->references = 1;
    inode->mode = mode;
    inode->volume = VOLUME_ROOT;
    inode->seals = F_SEAL_SEAL;
    inode->number = number;
    inode->accessed = inode->modified = inode->changed = time;
    return inode;
}

struct inode *inode_create(mode_t mode)
{
    static uint64_t last_number;

    return allocate(mode, ++last_number, timespec_from_ns(clock_realtime_ns()));
}

struct inode *inode_create_in(const struct inode *directory, mode_t mode)
{
    struct inode *inode = inode_create(S_ISLNK(mode) ? mode : mode & ~current->process->files->umask);

    if (!inode)
        return NULL;
    inode_set_volume(inode, directory->volume);
    inode->user_id = caller_user_id();
    inode->group_id = directory->mode & S_ISGID ? directory->group_id : caller_group_id();
    if (S_ISDIR(mode))
        inode->mode |= directory->mode & S_ISGID;
    else if (mode & S_ISGID && mode & S_IXGRP && !caller_may_keep_group_bit(inode))
        inode->mode &= ~S_ISGID;
    return inode;
}

void inode_set_volume(struct inode *inode, enum volume volume)
{
    inode->volume = volume;
    if (S_ISREG(inode->mode))
        inode->content.in_memory = volume != VOLUME_ROOT;
}

static struct inode *load(erofs_node_t node, const struct erofs_status *status)
{
    struct timespec time = {status->modified_seconds, status->modified_ns};
    struct inode *inode = allocate(status->mode, node, time);

    if (!inode)
        return NULL;
    inode->links = MAX(status->links, 1);
    inode->image_has_attributes = status->attributes != NULL;
    inode->user_id = status->user_id;
    inode->group_id = status->group_id;
    if (S_ISREG(inode->mode)) {
        inode->content.image = status->data;
        inode->size = status->data.size;
    } else if (S_ISCHR(inode->mode) || S_ISBLK(inode->mode)) {
        inode->device = status->device;
    } else if (S_ISLNK(inode->mode) &&
               inode_set_target(inode, erofs_block(&status->data, 0), status->data.size)) {
        inode_release(inode);
        return NULL;
    }
    return inode;
}

struct inode *inode_find_shared(erofs_node_t node)
{
    struct shared_inode *shared = shared_buckets ? shared_buckets[node % SHARED_BUCKET_COUNT] : NULL;

    while (shared && shared->inode->number != node)
        shared = shared->next;
    return shared ? shared->inode : NULL;
}

bool inode_any_shared(bool (*test)(const struct inode *inode))
{
    for (size_t i = 0; shared_buckets && i < SHARED_BUCKET_COUNT; i++) {
        for (const struct shared_inode *shared = shared_buckets[i]; shared; shared = shared->next) {
            if (test(shared->inode))
                return true;
        }
    }
    return false;
}

struct inode *inode_from_image(erofs_node_t node, const struct erofs_status *status)
{
    if (S_ISDIR(status->mode) || status->links < 2)
        return load(node, status);

    struct inode *inode = inode_find_shared(node);
    if (inode)
        return inode_hold(inode);
    if (!shared_buckets)
        shared_buckets = heap_allocate(SHARED_BUCKET_COUNT * sizeof(struct shared_inode *));

    struct shared_inode *shared = shared_buckets ? heap_allocate(sizeof(*shared)) : NULL;
    inode = shared ? load(node, status) : NULL;
    if (!inode) {
        heap_free(shared);
        return NULL;
    }
    *shared = (struct shared_inode){shared_buckets[node % SHARED_BUCKET_COUNT], inode};
    shared_buckets[node % SHARED_BUCKET_COUNT] = shared;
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
    xattr_destroy(inode);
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

void inode_note_change(struct inode *inode)
{
    inode->changed = timespec_from_ns(clock_realtime_ns());
    inode->touched = true;
}

void inode_note_modification(struct inode *inode)
{
    inode_note_change(inode);
    inode->modified = inode->changed;
}

mode_t inode_privileges_to_drop(const struct inode *inode)
{
    bool loses_group = inode->mode & S_IXGRP || !caller_may_keep_group_bit(inode);

    return inode->mode & (loses_group ? S_ISUID | S_ISGID : S_ISUID);
}

bool caller_may_keep_group_bit(const struct inode *inode)
{
    return caller_has_group(inode->group_id) || caller_can(CAP_FSETID);
}

bool caller_owns(const struct inode *inode)
{
    return caller_user_id() == inode->user_id || caller_can(CAP_FOWNER);
}

bool caller_may(const struct inode *inode, int access)
{
    int granted = inode->mode;

    if (caller_user_id() == inode->user_id)
        granted >>= 6;
    else if ((granted ^ granted >> 3) & access && caller_has_group(inode->group_id))
        granted >>= 3;
    if ((granted & access) == access)
        return true;
    if ((S_ISDIR(inode->mode) ? !(access & W_OK) : access == R_OK) && caller_can(CAP_DAC_READ_SEARCH))
        return true;
    return caller_can(CAP_DAC_OVERRIDE) &&
           (!(access & X_OK) || S_ISDIR(inode->mode) || inode->mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

int fs_out_of_space(void)
{
    current->process->shortage.refused = true;
    current->process->shortage.file_bytes = room_used_bytes();
    return -ENOSPC;
}
