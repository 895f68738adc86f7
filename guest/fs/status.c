/* Asking about files: the stat, statfs and access families. */
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "fs/path.h"
#include "fs/room.h"
#include "task/task.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#define SECTORS_PER_PAGE (PAGE_SIZE / 512)
#define STAT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE)
#define STATFS_FLAGS_VALID 0x20
#define BYTES_PER_INODE 512 /* about what an empty file and its name take */

static void describe_inode(const struct inode *inode, struct stat *status)
{
    *status = (struct stat){
        .st_dev = inode->volume,
        .st_ino = inode->number,
        .st_nlink = inode->links,
        .st_mode = inode->mode,
        .st_uid = inode->user_id,
        .st_gid = inode->group_id,
        .st_size = inode->size,
        .st_blksize = PAGE_SIZE,
        .st_atim = inode->accessed,
        .st_mtim = inode->modified,
        .st_ctim = inode->changed,
    };
    if (S_ISREG(inode->mode)) {
        uint64_t image_pages = ROUND_UP(inode->content.image.size, PAGE_SIZE) / PAGE_SIZE;
        status->st_blocks = (image_pages + inode->content.page_count) * SECTORS_PER_PAGE;
    } else if (S_ISDIR(inode->mode) && volume_stores_files(inode->volume)) {
        status->st_size = PAGE_SIZE;
    } else if (S_ISCHR(inode->mode) || S_ISBLK(inode->mode)) {
        status->st_rdev = inode->device;
    }
}

static void describe_file(const struct file *file, struct stat *status)
{
    if (file->inode) {
        describe_inode(file->inode, status);
        return;
    }
    *status = (struct stat){
        .st_dev = VOLUME_NAMELESS,
        .st_ino = file_number(file),
        .st_nlink = 1,
        .st_mode =
            file->operations->type | (file->operations->type == S_IFSOCK ? ACCESSPERMS : S_IRUSR | S_IWUSR),
        .st_uid = caller_user_id(),
        .st_gid = caller_group_id(),
        .st_blksize = PAGE_SIZE,
    };
}

static int describe_path(int directory, const char *path, int flags, struct stat *status, struct place *place)
{
    int error = flags & ~STAT_FLAGS ? -EINVAL : path_resolve(directory, path, path_flags_from(flags), place);

    if (error)
        return error;
    if (place->entry)
        describe_inode(place->entry->inode, status);
    else
        describe_file(place->file, status);
    return 0;
}

SYSCALL(newfstatat, int directory, const char *path, struct stat *user_status, int flags)
{
    struct stat status;
    struct place place;
    int error = describe_path(directory, path, flags, &status, &place);

    return error ? error : user_copy(user_status, &status, sizeof(status));
}

SYSCALL(stat, const char *path, struct stat *user_status)
{
    return sys_newfstatat(AT_FDCWD, path, user_status, 0);
}

SYSCALL(lstat, const char *path, struct stat *user_status)
{
    return sys_newfstatat(AT_FDCWD, path, user_status, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fstat, int descriptor, struct stat *user_status)
{
    struct file *file = descriptor_peek(current->process->files, descriptor);
    struct stat status;

    if (!file)
        return -EBADF;
    describe_file(file, &status);
    return user_copy(user_status, &status, sizeof(status));
}

static struct statx_timestamp to_timestamp(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec};
}

SYSCALL_PARTIAL("It gives no time of birth.", statx);

SYSCALL(statx, int directory, const char *path, int flags, unsigned mask, struct statx *user_status)
{
    struct stat status;
    struct place place;
    bool valid = !(mask & STATX__RESERVED) && (flags & AT_STATX_SYNC_TYPE) != AT_STATX_SYNC_TYPE;
    int error = valid ? describe_path(directory, path, flags, &status, &place) : -EINVAL;

    if (error)
        return error;

    bool is_mount = place.entry && place.entry->attached &&
                    (place.entry == entry_root || entry_is_mount_point(place.entry));
    struct statx extended = {
        .stx_mask = STATX_BASIC_STATS | STATX_MNT_ID,
        .stx_attributes = is_mount ? STATX_ATTR_MOUNT_ROOT : 0,
        .stx_attributes_mask = STATX_ATTR_MOUNT_ROOT,
        .stx_mnt_id = status.st_dev,
        .stx_blksize = status.st_blksize,
        .stx_nlink = status.st_nlink,
        .stx_uid = status.st_uid,
        .stx_gid = status.st_gid,
        .stx_mode = status.st_mode,
        .stx_ino = status.st_ino,
        .stx_size = status.st_size,
        .stx_blocks = status.st_blocks,
        .stx_atime = to_timestamp(status.st_atim),
        .stx_ctime = to_timestamp(status.st_ctim),
        .stx_mtime = to_timestamp(status.st_mtim),
        .stx_rdev_major = DEVICE_MAJOR(status.st_rdev),
        .stx_rdev_minor = DEVICE_MINOR(status.st_rdev),
        .stx_dev_minor = status.st_dev,
    };
    return user_copy(user_status, &extended, sizeof(extended));
}

static long describe_volume(const struct entry *entry, struct statfs *user_status)
{
    static const long magics[] = {
        [VOLUME_ROOT] = TMPFS_MAGIC,          [VOLUME_PROC] = PROC_SUPER_MAGIC,
        [VOLUME_SYS] = SYSFS_MAGIC,           [VOLUME_TERMINALS] = DEVPTS_SUPER_MAGIC,
        [VOLUME_NAMELESS] = PIPEFS_MAGIC,     [VOLUME_DEVICES] = TMPFS_MAGIC,
        [VOLUME_SHARED_MEMORY] = TMPFS_MAGIC, [VOLUME_CGROUP] = CGROUP2_SUPER_MAGIC,
    };
    enum volume volume = entry ? entry->inode->volume : VOLUME_NAMELESS;
    struct statfs status = {
        .f_type = magics[volume],
        .f_bsize = PAGE_SIZE,
        .f_fsid = {{volume}},
        .f_namelen = NAME_MAX,
        .f_frsize = PAGE_SIZE,
        .f_flags = STATFS_FLAGS_VALID | ST_NOATIME,
    };

    if (volume_stores_files(volume)) {
        status.f_blocks = content_total_bytes(volume != VOLUME_ROOT) / PAGE_SIZE;
        status.f_bfree = status.f_bavail = content_free_bytes(volume != VOLUME_ROOT) / PAGE_SIZE;
        status.f_files = page_total_bytes() / BYTES_PER_INODE;
        status.f_ffree = room_free_bytes() / BYTES_PER_INODE;
    }
    return user_copy(user_status, &status, sizeof(status));
}

SYSCALL(statfs, const char *path, struct statfs *user_status)
{
    struct place place;
    int error = path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place);

    return error ? error : describe_volume(place.entry, user_status);
}

SYSCALL(fstatfs, int descriptor, struct statfs *user_status)
{
    struct file *file = descriptor_peek(current->process->files, descriptor);

    return file ? describe_volume(file->entry, user_status) : -EBADF;
}

static int check_access(int directory, const char *path, int access, int flags)
{
    struct place place;
    int error = path_resolve(directory, path, path_flags_from(flags), &place);

    if (error)
        return error;
    return (place.entry ? caller_may(place.entry->inode, access) : !(access & X_OK)) ? 0 : -EACCES;
}

SYSCALL(faccessat2, int directory, const char *path, int access, int flags)
{
    if (access & ~(R_OK | W_OK | X_OK) || flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (flags & AT_EACCESS)
        return check_access(directory, path, access, flags);

    caller_act_as_real_user(true);
    int error = check_access(directory, path, access, flags);
    caller_act_as_real_user(false);
    return error;
}

SYSCALL(faccessat, int directory, const char *path, int access)
{
    return sys_faccessat2(directory, path, access, 0);
}

SYSCALL(access, const char *path, int access)
{
    return sys_faccessat2(AT_FDCWD, path, access, 0);
}
