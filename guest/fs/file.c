/* The life of an open file, whatever its kind. */
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "fs/lock.h"
#include "fs/notify.h"
#include "task/task.h"

struct file *file_create(const struct file_operations *operations, void *object, int flags)
{
    struct file *file = heap_allocate(sizeof(*file));

    if (!file)
        return NULL;
    file->operations = operations;
    file->object = object;
    file->flags = flags & ~O_CLOEXEC;
    file->references = 1;
    return file;
}

struct file *file_hold(struct file *file)
{
    file->references++;
    return file;
}

void file_release(struct file *file)
{
    if (!file || --file->references)
        return;
    lock_drop_all(file, file);
    wait_wake(&file->closing);
    if (file->operations->close)
        file->operations->close(file);
    if (file->entry && !(file->flags & O_PATH))
        notify(file->entry, file_is_writable(file) ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
    entry_release(file->entry);
    heap_free(file);
}

bool file_is_seekable(const struct file *file)
{
    return file->inode && !file->operations->poll;
}

uint64_t file_number(const struct file *file)
{
    if (file->inode)
        return file->inode->number;
    return physical_address(file->object ? file->object : file) / sizeof(void *) % UINT32_MAX;
}

size_t entry_describe(const struct entry *entry, char *buffer, size_t size)
{
    long length = entry_path(entry, current->process->files->root, buffer, size);

    if (length < 0)
        return format(buffer, size, ".../%s", entry->name);
    return length + format(buffer + length, size - length, "%s", entry->attached ? "" : " (deleted)");
}

size_t file_path(struct file *file, char *buffer, size_t size)
{
    const char *name = file->operations->name ? file->operations->name : "file";

    if (file->entry)
        return entry_describe(file->entry, buffer, size);
    if (!file->operations->type)
        return format(buffer, size, "anon_inode:[%s]", name);
    return format(buffer, size, "%s:[%lu]", name, file_number(file));
}
