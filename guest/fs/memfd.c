/* Files that have no name and stay in RAM: memfd's, with their seals, and those behind shared mappings. */
#include "fs/kinds.h"
#include "memory/space.h"
#include "task/task.h"

#include <linux/memfd.h>

#define NAME_PREFIX "memfd:"
#define WRITE_SEALS (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)
#define KNOWN_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | WRITE_SEALS)

static struct file *create_in_memory(const char *name, uint64_t size)
{
    struct file *file = NULL;

    if (open_unattached(entry_root, name, inode_create(S_IFREG | ACCESSPERMS), O_RDWR, &file))
        return NULL;
    inode_set_volume(file->inode, VOLUME_SHARED_MEMORY);
    file->inode->size = size;
    return file;
}

struct file *file_create_anonymous(uint64_t size)
{
    return create_in_memory("dev/zero", size);
}

SYSCALL_PARTIAL("There are no huge pages.", memfd_create);

SYSCALL(memfd_create, const char *user_name, unsigned flags)
{
    char name[NAME_MAX + 1] = NAME_PREFIX;
    size_t prefix = strlen(NAME_PREFIX);
    long length = user_copy_string(name + prefix, user_name, sizeof(name) - prefix);

    if (flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING) || length == -ENAMETOOLONG)
        return -EINVAL;
    if (length < 0)
        return length;

    struct file *file = create_in_memory(name, 0);
    if (!file)
        return -ENOMEM;
    file->inode->user_id = caller_user_id();
    file->inode->group_id = caller_group_id();
    if (flags & MFD_ALLOW_SEALING)
        file->inode->seals = 0;
    return descriptor_install(file, flags & MFD_CLOEXEC);
}

bool file_is_write_sealed(const struct file *file)
{
    return file->inode && file->inode->seals & WRITE_SEALS;
}

static bool is_mapped_for_writing(const struct inode *inode)
{
    list_for_each (process, &process_list, struct process, link) {
        if (process->zombie || !process->space)
            continue;
        list_for_each (region, &process->space->regions, struct region, link) {
            if (region->shared && region->may_write && region->file && region->file->inode == inode)
                return true;
        }
    }
    return false;
}

long memfd_control_seals(struct file *file, int command, unsigned seals)
{
    struct inode *inode = file->inode;

    if (command == F_ADD_SEALS && !file_is_writable(file))
        return -EPERM;
    if (file->operations != &regular_operations || inode->volume == VOLUME_ROOT)
        return -EINVAL;
    if (command == F_GET_SEALS)
        return inode->seals;
    if (seals & ~KNOWN_SEALS)
        return -EINVAL;
    if (inode->seals & F_SEAL_SEAL)
        return -EPERM;
    if (seals & ~inode->seals & F_SEAL_WRITE && is_mapped_for_writing(inode))
        return -EBUSY;
    inode->seals |= seals;
    return 0;
}
