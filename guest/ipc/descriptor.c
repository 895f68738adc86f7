/* Handing new files to the current process. */
#include "ipc/descriptor.h"

#include <fcntl.h>

int descriptor_install_pair(struct file *files[2], bool close_on_exec, int *user_descriptors)
{
    int descriptors[2];
    for (int i = 0; i < 2; i++)
        descriptors[i] = descriptor_install(files[i], close_on_exec);
    int error = MIN(descriptors[0], descriptors[1]);
    if (error >= 0)
        error = user_copy(user_descriptors, descriptors, sizeof descriptors);
    for (int i = 0; error && i < 2; i++)
        if (descriptors[i] >= 0)
            sys_close(descriptors[i]);
    return error;
}

int descriptor_install_object(const struct file_operations *operations, void *object,
                              struct wait_queue *changed, int flags)
{
    struct file *file = file_create(operations, object, O_RDWR | (flags & O_NONBLOCK));
    if (!file) {
        heap_free(object);
        return -ENOMEM;
    }
    file->changed = changed;
    return descriptor_install(file, flags & O_CLOEXEC);
}
