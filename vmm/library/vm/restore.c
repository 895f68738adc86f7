/* Starts a sandbox from the file that it was saved to. */
#include "common/error.h"
#include "vm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static struct mayfly_vm *start(const char *path, int fd, const struct snapshot_trailer *trailer,
                               struct mayfly_limits limits, struct mayfly_error *error)
{
    if (trailer->record.flags & SNAPSHOT_TEMPLATE) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s is a template, not a saved sandbox", path);
        return NULL;
    }
    char directory[PATH_MAX];
    path_directory(directory, path);
    struct opened_image *image = image_open_pinned(directory, trailer, error);
    if (!image)
        return NULL;
    struct link_start how = {.mode = LINK_DELTA,
                             .namespaces = !!(trailer->record.flags & SNAPSHOT_NAMESPACES),
                             .disk_mib = trailer->disk_mib};
    struct mayfly_vm *vm = vm_create(image, how, fd, error);
    image_drop(image);
    if (!vm)
        return NULL;

    limits.memory_mib = trailer->record.memory_mib;
    if (vm_begin(vm, &limits, MAYFLY_UNTIL_RELEASE, trailer->state, error))
        return vm;
    vm_destroy(vm);
    return NULL;
}

struct mayfly_vm *mayfly_vm_restore(const char *path, const struct mayfly_limits *limits,
                                    struct mayfly_error *error)
{
    if (!vm_check_limits(limits, error))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        error_from_errno(error, "cannot open %s", path);
        return NULL;
    }
    struct mayfly_vm *vm = NULL;
    struct snapshot_trailer trailer;
    if (snapshot_read_trailer(&trailer, fd, path, error)) {
        if (snapshot_verify(&trailer, fd, path, error))
            vm = start(path, fd, &trailer, *limits, error);
        free(trailer.storage);
    }
    close(fd);
    return vm;
}
