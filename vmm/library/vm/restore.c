/* Starts a sandbox from the file that it was saved to. */
#include "common/error.h"
#include "vm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

struct restored_message {
    struct link_header header;
    int32_t error_number;
};

/* The copying may be slow or find no room, and the caller must not meet either in its first request. */
static bool await_files(struct mayfly_vm *vm, const char *path, struct mayfly_error *error)
{
    struct restored_message message = {0};
    watchdog_set(vm, WATCHDOG_GRACE_MS + watchdog_disk_patience_ms(vm));
    while (!vm->session.stopped && vm->link_in.size < sizeof message) {
        struct pollfd watched = {.fd = vm->monitor.socket, .events = POLLIN};
        if (poll(&watched, 1, WATCHDOG_PERIOD_MS) <= 0 || !link_receive(vm))
            watchdog_check(vm, true);
    }
    watchdog_set(vm, 0);

    struct mayfly_bytes received = buffer_bytes(&vm->link_in);
    if (!bytes_take(&received, &message, sizeof message) || message.header.type != LINK_RESTORED) {
        link_take_event(vm, &(struct mayfly_event){0}); /* which reads a FAULT */
        return mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "cannot restore %s: %s", path, vm->detail);
    }
    buffer_consume(&vm->link_in, sizeof message);
    errno = message.error_number;
    return !errno || error_from_errno(error, "cannot copy the files of %s to the host's disk", path);
}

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
    if (vm_begin(vm, &limits, MAYFLY_UNTIL_RELEASE, trailer->state, error) &&
        (!how.disk_mib || await_files(vm, path, error)))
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
