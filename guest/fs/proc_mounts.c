/* The table of mounts, in its two formats. It never changes. */
#include "fs/proc.h"

static const struct mount {
    enum volume volume, parent;
    const char *path, *type, *options;
} mounts[] = {
    {VOLUME_ROOT, VOLUME_ROOT, "/", "tmpfs", "rw,noatime"},
    {VOLUME_PROC, VOLUME_ROOT, "/proc", "proc", "rw"},
    {VOLUME_SYS, VOLUME_ROOT, "/sys", "sysfs", "ro"},
    {VOLUME_CGROUP, VOLUME_SYS, "/sys/fs/cgroup", "cgroup2", "ro"},
    {VOLUME_DEVICES, VOLUME_ROOT, "/dev", "tmpfs", "rw,noatime"},
    {VOLUME_TERMINALS, VOLUME_DEVICES, "/dev/pts", "devpts", "rw"},
    {VOLUME_SHARED_MEMORY, VOLUME_DEVICES, "/dev/shm", "tmpfs", "rw,noatime"},
};

void proc_print_mounts(struct text *text, const struct inode *inode)
{
    (void)inode;
    for (const struct mount *mount = mounts; mount < mounts + ARRAY_SIZE(mounts); mount++)
        text_print(text, "%s %s %s %s 0 0\n", mount->type, mount->path, mount->type, mount->options);
}

void proc_print_mount_facts(struct text *text, const struct inode *inode)
{
    (void)inode;
    for (const struct mount *mount = mounts; mount < mounts + ARRAY_SIZE(mounts); mount++)
        text_print(text, "%d %d 0:%d / %s %s - %s %s %.*s\n", mount->volume, mount->parent, mount->volume,
                   mount->path, mount->options, mount->type, mount->type, (int)strlen("rw"), mount->options);
}
