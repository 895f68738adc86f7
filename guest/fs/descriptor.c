/* Descriptor tables, and the rest of what a process has of the file system: its directories and umask. */
#include "fs/descriptor.h"

#include "fs/lock.h"
#include "fs/path.h"
#include "host/late_input.h"
#include "task/task.h"

#include <linux/close_range.h>

#define DESCRIPTORS_MAX 65536

static unsigned descriptor_limit(void)
{
    return MIN(current->process->limits[RLIMIT_NOFILE].rlim_cur, DESCRIPTORS_MAX);
}

static bool make_room(struct files *files, unsigned descriptor)
{
    unsigned capacity = files->capacity;

    if (descriptor < capacity)
        return true;
    while (capacity <= descriptor)
        capacity *= 2;

    struct descriptor *table = heap_allocate(capacity * sizeof(*table));
    if (!table)
        return false;
    memcpy(table, files->table, files->capacity * sizeof(*table));
    if (files->table != files->first_table)
        heap_free(files->table);
    files->table = table;
    files->capacity = capacity;
    return true;
}

struct file *descriptor_peek(const struct files *files, int descriptor)
{
    struct file *file = (unsigned)descriptor < files->capacity ? files->table[descriptor].file : NULL;

    if (late_input)
        late_input_note_use(file);
    return file;
}

struct file *descriptor_peek_usable(int descriptor)
{
    struct file *file = descriptor_peek(current->process->files, descriptor);

    return file && !(file->flags & O_PATH) ? file : NULL;
}

struct file *descriptor_get(int descriptor)
{
    struct file *file = descriptor_peek_usable(descriptor);

    return file ? file_hold(file) : NULL;
}

int descriptor_find_free(unsigned lowest)
{
    struct files *files = current->process->files;
    unsigned descriptor = MAX(lowest, files->first_free);

    while (descriptor < files->capacity && files->table[descriptor].file)
        descriptor++;
    if (lowest <= files->first_free)
        files->first_free = descriptor;
    if (descriptor >= descriptor_limit())
        return -EMFILE;
    return make_room(files, descriptor) ? (int)descriptor : -ENOMEM;
}

int descriptor_duplicate(struct file *file, unsigned long lowest, bool close_on_exec)
{
    if (lowest && lowest >= descriptor_limit())
        return -EINVAL;

    int descriptor = descriptor_find_free(lowest);
    if (descriptor >= 0)
        current->process->files->table[descriptor] = (struct descriptor){file_hold(file), close_on_exec};
    return descriptor;
}

int descriptor_install(struct file *file, bool close_on_exec)
{
    int descriptor = descriptor_duplicate(file, 0, close_on_exec);

    file_release(file);
    return descriptor;
}

static void close_descriptor(struct files *files, unsigned descriptor)
{
    struct file *file = files->table[descriptor].file;

    if (!file)
        return;
    files->table[descriptor] = (struct descriptor){0};
    files->first_free = MIN(files->first_free, descriptor);
    lock_drop_all(file, files);
    file_release(file);
}

static struct files *allocate_files(struct entry *root, struct entry *directory, mode_t umask)
{
    struct files *files = heap_allocate(sizeof(*files));

    if (!files)
        return NULL;
    files->table = files->first_table;
    files->capacity = DESCRIPTORS_INLINE;
    files->root = entry_hold(root);
    files->directory = entry_hold(directory);
    files->umask = umask;
    return files;
}

struct files *files_create(void)
{
    return allocate_files(entry_root, entry_root, S_IWGRP | S_IWOTH);
}

struct files *files_clone(struct files *files)
{
    struct files *clone = allocate_files(files->root, files->directory, files->umask);

    for (unsigned i = files->capacity; clone && i--;) {
        if (!files->table[i].file)
            continue;
        if (!make_room(clone, i)) {
            files_destroy(clone);
            return NULL;
        }
        clone->table[i] = files->table[i];
        file_hold(clone->table[i].file);
    }
    return clone;
}

void files_replace(struct files *files, unsigned descriptor, struct file *file)
{
    close_descriptor(files, descriptor);
    files->table[descriptor].file = file_hold(file);
}

void files_close_on_exec(struct files *files)
{
    for (unsigned i = 0; i < files->capacity; i++) {
        if (files->table[i].close_on_exec)
            close_descriptor(files, i);
    }
}

void files_destroy(struct files *files)
{
    for (unsigned i = 0; i < files->capacity; i++)
        close_descriptor(files, i);
    if (files->table != files->first_table)
        heap_free(files->table);
    entry_release(files->root);
    entry_release(files->directory);
    heap_free(files);
}

SYSCALL(close, int descriptor)
{
    if (!descriptor_peek(current->process->files, descriptor))
        return -EBADF;
    close_descriptor(current->process->files, descriptor);
    return 0;
}

SYSCALL_PARTIAL("`CLOSE_RANGE_UNSHARE` is ignored, so the descriptors close for every thread.", close_range);

SYSCALL(close_range, unsigned first, unsigned last, unsigned flags)
{
    struct files *files = current->process->files;

    if (first > last || flags & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE))
        return -EINVAL;
    for (unsigned i = first; i <= last && i < files->capacity; i++) {
        if (flags & CLOSE_RANGE_CLOEXEC)
            files->table[i].close_on_exec = true;
        else
            close_descriptor(files, i);
    }
    return 0;
}

SYSCALL(dup, int descriptor)
{
    struct file *file = descriptor_peek(current->process->files, descriptor);

    return file ? descriptor_duplicate(file, 0, false) : -EBADF;
}

SYSCALL(dup3, int from, int to, int flags)
{
    struct files *files = current->process->files;
    struct file *file = descriptor_peek(files, from);

    if (flags & ~O_CLOEXEC || from == to)
        return -EINVAL;
    if (!file || (unsigned)to >= descriptor_limit())
        return -EBADF;
    if (!make_room(files, to))
        return -ENOMEM;
    close_descriptor(files, to);
    files->table[to] = (struct descriptor){file_hold(file), flags != 0};
    return to;
}

SYSCALL(dup2, int from, int to)
{
    if (from == to)
        return descriptor_peek(current->process->files, from) ? to : -EBADF;
    return sys_dup3(from, to, 0);
}

SYSCALL(umask, mode_t mask)
{
    mode_t old = current->process->files->umask;

    current->process->files->umask = mask & ACCESSPERMS;
    return old;
}

static int check_enterable(const struct entry *entry)
{
    if (!entry || !S_ISDIR(entry->inode->mode))
        return -ENOTDIR;
    return caller_may(entry->inode, X_OK) ? 0 : -EACCES;
}

static int change_directory(struct entry **setting, struct entry *entry)
{
    struct entry *old = *setting;
    int error = check_enterable(entry);

    if (error)
        return error;
    *setting = entry_hold(entry);
    entry_release(old);
    return 0;
}

SYSCALL(chdir, const char *path)
{
    struct place place;
    int error = path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place);

    return error ? error : change_directory(&current->process->files->directory, place.entry);
}

SYSCALL(fchdir, int descriptor)
{
    struct file *file = descriptor_peek(current->process->files, descriptor);

    return file ? change_directory(&current->process->files->directory, file->entry) : -EBADF;
}

SYSCALL(chroot, const char *path)
{
    struct place place;
    int error = path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place);

    if (!error)
        error = check_enterable(place.entry);
    if (!error && !caller_can(CAP_SYS_CHROOT))
        error = -EPERM;
    return error ? error : change_directory(&current->process->files->root, place.entry);
}

SYSCALL(getcwd, char *buffer, size_t size)
{
    const struct files *files = current->process->files;
    char path[PATH_MAX];

    if (!files->directory->attached)
        return -ENOENT;

    size_t start =
        entry_is_within(files->directory, files->root) ? 0 : format(path, sizeof(path), "(unreachable)");
    long length = entry_path(files->directory, files->root, path + start, sizeof(path) - start);
    if (length < 0)
        return length;
    length += start;
    if ((size_t)length >= size)
        return -ERANGE;
    return user_copy(buffer, path, length + 1) ? -EFAULT : length + 1;
}
