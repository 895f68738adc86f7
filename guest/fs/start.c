/* Builds the tree that every job starts with: the image, and the directories that Linux programs expect. */
#include "abi/protocol.h"
#include "fs/generator.h"
#include "fs/kinds.h"

#define ORDINARY_DIRECTORY (S_IFDIR | 0755)
#define SHARED_DIRECTORY (S_IFDIR | S_ISVTX | 0777)

struct entry *fs_provide(struct entry *parent, const char *name, mode_t mode)
{
    struct entry *entry;

    if (!entry_find(parent, name, strlen(name), &entry) && !entry)
        entry = entry_add(parent, name, inode_create(mode));
    if (!entry)
        panic("no memory for the file %s", name);
    if ((entry->inode->mode & S_IFMT) != (mode & S_IFMT))
        panic("the image's %s is the wrong kind of file", name);
    entry->inode->mode = mode;
    return entry;
}

void fs_start(const struct machine_layer *layers, size_t count)
{
    erofs_node_t roots[MACHINE_LAYER_COUNT_MAX];

    if (!count || count > ARRAY_SIZE(roots))
        panic("the image has %zu layers", count);
    for (size_t i = 0; i < count; i++)
        roots[count - 1 - i] = erofs_mount(i, &layers[i]);
    entry_start(roots, count);

    fs_provide(entry_root, "tmp", SHARED_DIRECTORY);
    fs_provide(fs_provide(entry_root, "var", ORDINARY_DIRECTORY), "tmp", SHARED_DIRECTORY);

    struct entry *home =
        fs_provide(fs_provide(entry_root, "home", ORDINARY_DIRECTORY), "user", ORDINARY_DIRECTORY);
    home->inode->user_id = home->inode->group_id = PROTOCOL_USER_ID;

    struct entry *dev = fs_provide(entry_root, "dev", ORDINARY_DIRECTORY);
    fs_provide(dev, "shm", SHARED_DIRECTORY);
    device_start(dev);

    if (!generator_mount(fs_provide(entry_root, "proc", ORDINARY_DIRECTORY), &proc_generator, VOLUME_PROC) ||
        !generator_mount(fs_provide(entry_root, "sys", ORDINARY_DIRECTORY), &sys_generator, VOLUME_SYS))
        panic("no memory for /proc and /sys");
}
