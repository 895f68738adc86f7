/* Regular files: reading, writing, mapping and changing size. Nothing outlives the VM, so syncing is a no-op.
 */
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "fs/notify.h"
#include "fs/path.h"
#include "fs/xattr.h"
#include "task/task.h"

#include <sys/ioctl.h>

static uint64_t size_limit(void)
{
    return MIN(current->process->limits[RLIMIT_FSIZE].rlim_cur, FILE_SIZE_MAX);
}

static int too_large(void)
{
    if (size_limit() < FILE_SIZE_MAX)
        signal_task(current, SIGXFSZ);
    return -EFBIG;
}

static void note_write(const struct entry *entry)
{
    struct inode *inode = entry->inode;

    inode_note_modification(inode);
    if (inode->mode & (S_ISUID | S_ISGID) && !caller_can(CAP_FSETID))
        inode->mode &= ~inode_privileges_to_drop(inode);
    if (inode->attributes || inode->image_has_attributes)
        xattr_drop_capabilities(inode);
    notify(entry, IN_MODIFY);
}

static bool seals_forbid_size(const struct inode *inode, uint64_t size)
{
    return size != inode->size && inode->seals & (size > inode->size ? F_SEAL_GROW : F_SEAL_SHRINK);
}

static long regular_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    struct inode *inode = file->inode;

    if ((uint64_t)*offset >= inode->size)
        return 0;

    long count = content_read(&inode->content, buffer, MIN(size, inode->size - *offset), *offset);
    if (count > 0) {
        *offset += count;
        notify(file->entry, IN_ACCESS);
    }
    return count;
}

static long regular_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    struct inode *inode = file->inode;
    uint64_t start = file->flags & O_APPEND ? inode->size : (uint64_t)*offset;

    if (!size)
        return 0;
    if (start >= size_limit())
        return too_large();
    if (file_is_write_sealed(file) || seals_forbid_size(inode, MAX(inode->size, start + size)))
        return -EPERM;

    long count = content_write(&inode->content, buffer, MIN(size, size_limit() - start), start);
    if (count < 0)
        return fs_explain(count);
    *offset = start + count;
    inode->size = MAX(inode->size, start + count);
    note_write(file->entry);
    return count;
}

static long regular_control(struct file *file, unsigned request, void *argument)
{
    int left = file->inode->size - file->offset;

    return request == FIONREAD ? user_copy(argument, &left, sizeof(left)) : -ENOTTY;
}

static int regular_page(struct file *file, uint64_t index, physical_t *page)
{
    if (index >= ROUND_UP(file->inode->size, PAGE_SIZE) / PAGE_SIZE)
        return -ENXIO;
    *page = content_page(&file->inode->content, index, file_is_writable(file));
    if (!*page)
        return content_shortage(&file->inode->content);
    page_hold(*page);
    return 0;
}

const struct file_operations regular_operations = {
    .read = regular_read,
    .write = regular_write,
    .control = regular_control,
    .page = regular_page,
};

int regular_resize(const struct entry *entry, uint64_t size)
{
    struct inode *inode = entry->inode;

    if (size > inode->size && size > size_limit())
        return too_large();
    if (seals_forbid_size(inode, size))
        return -EPERM;

    int error = size < inode->size ? content_erase(&inode->content, size, (uint64_t)FILE_SIZE_MAX + 1) : 0;
    if (error)
        return fs_explain(error);
    inode->size = size;
    note_write(entry);
    return 0;
}

SYSCALL(truncate, const char *path, int64_t size)
{
    struct place place;
    int error = size < 0 ? -EINVAL : path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place);

    if (error)
        return error;
    if (!place.entry)
        return -EINVAL;

    struct inode *inode = place.entry->inode;
    if (!S_ISREG(inode->mode))
        return S_ISDIR(inode->mode) ? -EISDIR : -EINVAL;
    if (!caller_may(inode, W_OK) || inode->generator)
        return -EACCES;
    return regular_resize(place.entry, size);
}

SYSCALL(ftruncate, int descriptor, int64_t size)
{
    struct file *file = descriptor_peek_usable(descriptor);

    if (size < 0)
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (file->operations != &regular_operations || !file_is_writable(file))
        return -EINVAL;
    return regular_resize(file->entry, size);
}

static int allocate_range(struct content *content, uint64_t start, uint64_t end)
{
    /* A size that cannot fit is refused at once, before it has used up all the memory. */
    uint64_t held = content->page_count * PAGE_SIZE + content->image.size;
    int error = end - start > held ? content_check_room(content, end - start - held) : 0;

    for (uint64_t index = start / PAGE_SIZE; !error && index * PAGE_SIZE < end; index++) {
        if (!content_page(content, index, true))
            error = content_shortage(content);
    }
    return error;
}

SYSCALL_PARTIAL("The only modes are `FALLOC_FL_KEEP_SIZE` and `FALLOC_FL_PUNCH_HOLE`, as on tmpfs.",
                fallocate);

SYSCALL(fallocate, int descriptor, int mode, int64_t offset, int64_t size)
{
    struct file *file = descriptor_peek_usable(descriptor);
    bool punch = mode == (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
    uint64_t end = (uint64_t)offset + size;

    if (!file)
        return -EBADF;
    if (offset < 0 || size <= 0)
        return -EINVAL;
    if (mode & ~FALLOC_FL_KEEP_SIZE && !punch)
        return -EOPNOTSUPP;
    if (!file_is_writable(file))
        return -EBADF;
    if (file->operations != &regular_operations)
        return file->operations->type == S_IFIFO ? -ESPIPE : -ENODEV;

    struct inode *inode = file->inode;
    if (end > FILE_SIZE_MAX || (!punch && end > inode->size && end > size_limit()))
        return too_large();
    if (punch ? file_is_write_sealed(file) : seals_forbid_size(inode, MAX(inode->size, end)))
        return -EPERM;

    int error =
        punch ? content_erase(&inode->content, offset, end) : allocate_range(&inode->content, offset, end);
    if (error)
        return fs_explain(error);
    if (!(mode & FALLOC_FL_KEEP_SIZE))
        inode->size = MAX(inode->size, end);
    note_write(file->entry);
    return 0;
}

SYSCALL(fadvise64, int descriptor, int64_t offset, int64_t size, int advice)
{
    struct file *file = descriptor_peek_usable(descriptor);

    (void)offset;
    if (!file)
        return -EBADF;
    if (file->operations->type == S_IFIFO)
        return -ESPIPE;
    return size < 0 || advice < POSIX_FADV_NORMAL || advice > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

SYSCALL(fsync, int descriptor)
{
    struct file *file = descriptor_peek_usable(descriptor);

    if (!file)
        return -EBADF;
    return file->operations == &regular_operations || file->operations == &directory_operations ? 0 : -EINVAL;
}

SYSCALL(fdatasync, int descriptor)
{
    return sys_fsync(descriptor);
}

SYSCALL(sync_file_range, int descriptor)
{
    return sys_fsync(descriptor);
}

SYSCALL(readahead, int descriptor)
{
    return sys_fsync(descriptor);
}

SYSCALL(syncfs, int descriptor)
{
    return descriptor_peek_usable(descriptor) ? 0 : -EBADF;
}

SYSCALL(sync, void)
{
    return 0;
}
