/*
 * Builds the tree that every job starts with: the image, and the files that Linux programs expect. As in
 * Docker, /dev, /proc, /sys and the network's files in /etc cover whatever the image has there. The other
 * directories are made only where the image has nothing.
 */
#include "abi/protocol.h"
#include "fs/generator.h"
#include "fs/kinds.h"

#define ORDINARY_DIRECTORY (S_IFDIR | 0755)
#define SHARED_DIRECTORY (S_IFDIR | S_ISVTX | 0777)
#define HOST_NAME_LINE "mayfly\n"

static const struct {
    const char *name, *text;
} settings[] = {
    {"resolv.conf", "nameserver 127.0.0.53\n"},
    {"hostname", HOST_NAME_LINE},
    {"hosts", "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.0.1\tmayfly\n"},
};

/*
 * Whether the image stands on Mayfly's own base layer. Such an image has its own files in /etc, and relies on
 * the kernel for the modes and owners of its directories.
 */
static bool is_native;

struct entry *fs_provide(struct entry *parent, const char *name, mode_t mode)
{
    struct entry *entry;
    int error = entry_find(parent, name, strlen(name), &entry);

    if (error == -EIO)
        panic("the image is damaged at the name %s", name);
    entry = error || (entry && entry_detach(entry)) ? NULL : entry_add(parent, name, inode_create(mode));
    if (!entry)
        panic("no memory for the file %s", name);
    inode_set_volume(entry->inode, parent->inode->volume);
    entry->provided = true;
    return entry;
}

void fs_provide_link(struct entry *parent, const char *name, const char *target)
{
    if (inode_set_target(fs_provide(parent, name, S_IFLNK | ACCESSPERMS)->inode, target, strlen(target)))
        panic("no memory for the link %s", name);
}

static struct entry *provide_volume(struct entry *parent, const char *name, mode_t mode, enum volume volume)
{
    struct entry *entry = fs_provide(parent, name, mode);

    inode_set_volume(entry->inode, volume);
    return entry;
}

/* Makes a directory if nothing is there. Gives NULL if the image has something else in the way. */
static struct entry *ensure_directory(const char *path, mode_t mode)
{
    struct place place;

    if (path_resolve_absolute(path, PATH_FOLLOW | PATH_NAME, &place))
        return NULL;
    if (!place.entry && place.parent && place.parent->inode->volume == VOLUME_ROOT)
        return fs_provide(place.parent, place.name, mode);
    if (!place.entry || !S_ISDIR(place.entry->inode->mode) || place.entry->inode->volume != VOLUME_ROOT)
        return NULL;
    if (is_native)
        place.entry->inode->mode = mode;
    return place.entry;
}

static bool is_native_base(erofs_node_t root)
{
    erofs_node_t etc, name;
    struct erofs_status status;

    return !erofs_find(root, "etc", strlen("etc"), &etc) && etc &&
           !erofs_find(etc, "hostname", strlen("hostname"), &name) && name &&
           !erofs_read_status(name, &status) && status.data.size == strlen(HOST_NAME_LINE) &&
           !memcmp(erofs_block(&status.data, 0), HOST_NAME_LINE, status.data.size);
}

static void provide_settings(struct entry *etc)
{
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        struct inode *inode = fs_provide(etc, settings[i].name, S_IFREG | 0644)->inode;

        inode->size = strlen(settings[i].text);
        if (content_write(&inode->content, settings[i].text, inode->size, 0) != (long)inode->size)
            panic("no memory for /etc/%s", settings[i].name);
    }
    fs_provide_link(etc, "mtab", "/proc/mounts");
}

/* Being able to write there is not enough: git trusts a folder, and tar sets its times, only for its owner.
 */
static void give_workspace(uint32_t user_id, uint32_t group_id)
{
    struct place place;

    if (path_resolve_absolute("/workspace", PATH_NAME, &place) || !place.entry)
        return;
    struct inode *inode = place.entry->inode;
    if (inode->mode == SHARED_DIRECTORY && !inode->user_id) {
        inode->user_id = user_id;
        inode->group_id = group_id;
    }
}

void fs_give_home(uint32_t user_id, uint32_t group_id)
{
    give_workspace(user_id, group_id);
    struct entry *home = ensure_directory("/home", ORDINARY_DIRECTORY)
                             ? ensure_directory("/home/user", ORDINARY_DIRECTORY)
                             : NULL;

    if (!home || (!home->provided && (!user_id || home->inode->user_id == user_id)))
        return;
    home->inode->group_id = group_id;
    if (home->provided || !home->inode->user_id)
        home->inode->user_id = user_id;
    else
        home->inode->mode |= S_IRWXG;
}

static void mount_layers(const struct machine_layer *layers, size_t count)
{
    erofs_node_t stack[OVERLAY_STACK_SIZE] = {0};

    if (!count || count > MACHINE_LAYER_COUNT_MAX)
        panic("the image has %zu layers", count);
    for (size_t i = count; i--;) {
        erofs_node_t root;
        const char *problem = erofs_mount(i, &layers[i], &root);

        if (problem)
            panic("layer %zu of the image %s", i, problem);
        if (overlay_extend(stack, root) < 0)
            panic("layer %zu of the image has a damaged root directory", i + 1);
        if (!i)
            is_native = is_native_base(root);
    }
    entry_start(stack);
}

void fs_start(const struct machine_layer *layers, size_t count)
{
    mount_layers(layers, count);

    /* These come first, so that no link of the image can lead the other directories into them. */
    struct entry *dev = provide_volume(entry_root, "dev", ORDINARY_DIRECTORY, VOLUME_DEVICES);
    struct entry *proc = provide_volume(entry_root, "proc", ORDINARY_DIRECTORY, VOLUME_PROC);
    struct entry *sys = provide_volume(entry_root, "sys", ORDINARY_DIRECTORY, VOLUME_SYS);
    provide_volume(dev, "shm", SHARED_DIRECTORY, VOLUME_SHARED_MEMORY);
    device_start(dev);

    ensure_directory("/tmp", SHARED_DIRECTORY);
    ensure_directory("/var", ORDINARY_DIRECTORY);
    ensure_directory("/var/tmp", SHARED_DIRECTORY);
    if (is_native)
        fs_give_home(PROTOCOL_USER_ID, PROTOCOL_USER_ID);

    struct entry *etc = is_native ? NULL : ensure_directory("/etc", ORDINARY_DIRECTORY);
    if (etc)
        provide_settings(etc);

    if (!generator_mount(proc, &proc_generator) || !generator_mount(sys, &sys_generator))
        panic("no memory for /proc and /sys");
}
