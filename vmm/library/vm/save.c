/*
 * Saves a VM: asks the guest to park, writes what the monitor then sends to a draft, adds the trailer and
 * commits. A failure to write is remembered until the monitor has finished, and leaves the VM running.
 */
#include "common/error.h"
#include "vm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SAVE_PATIENCE_MS 60000
#define BODY_OVERHEAD_MAX (64 * 1024 * 1024) /* beyond the guest's RAM and disk */

struct vm_save {
    struct snapshot_writer writer;
    char path[PATH_MAX];
    uint64_t body_size; /* so far */
    struct mayfly_error error;
    bool parked, failed, finished;
};

void mayfly_vm_save(struct mayfly_vm *vm, const char *path)
{
    vm_submit(vm, (struct protocol_frame){.type = PROTOCOL_PARK},
              (struct mayfly_bytes){path, strlen(path) + 1}, (struct mayfly_bytes){0});
}

static bool open_draft(struct mayfly_vm *vm, const char *path)
{
    char directory[PATH_MAX];
    if (vm->session.lifetime != MAYFLY_UNTIL_RELEASE && vm->start.mode != LINK_BOOT)
        return mayfly_fail(&vm->save->error, MAYFLY_ERROR_INVALID, "only a sandbox can be saved");
    if (!path_format(vm->save->path, "%s", path) || !path_directory(directory, path))
        return error_from_errno(&vm->save->error, "cannot write %.200s", path);
    return snapshot_writer_start(&vm->save->writer, directory, &vm->save->error);
}

void save_start(struct mayfly_vm *vm, const char *path)
{
    struct vm_save *save = vm->save = calloc(1, sizeof *save);
    if (!save) {
        vm_out_of_memory(vm);
        return;
    }
    save->writer.draft.fd = -1;
    if (!open_draft(vm, path)) {
        save->failed = save->finished = true;
        return;
    }
    link_send(vm, LINK_SAVE, NULL, 0);
    struct protocol_frame park = {.type = PROTOCOL_PARK,
                                  .flags = vm->start.mode == LINK_BOOT ? PROTOCOL_PARK_TEMPLATE : 0};
    if (!buffer_append(&vm->frames_out, &park, sizeof park))
        vm_out_of_memory(vm);
    watchdog_set(vm, SAVE_PATIENCE_MS + watchdog_disk_patience_ms(vm));
}

/* Checks that the body only grows, and no further than the guest's memory and disk allow. */
static bool extend_body(struct mayfly_vm *vm, uint64_t offset, size_t size)
{
    uint64_t limit = (((uint64_t)vm->session.memory_mib + vm->start.disk_mib) << 20) + MACHINE_BASE_MAX +
                     BODY_OVERHEAD_MAX;
    if (offset < vm->save->body_size || offset > limit - size) {
        vm_end(vm, MAYFLY_CRASHED, "the VM's process sent a malformed snapshot");
        vm_abort(vm);
        return false;
    }
    vm->save->body_size = offset + size;
    vm->save->parked = true;
    return true;
}

static void fail_writing(struct mayfly_vm *vm)
{
    error_from_errno(&vm->save->error, "cannot write %s", vm->save->path);
    vm->save->failed = true;
    snapshot_writer_free(&vm->save->writer);
}

void save_take_part(struct mayfly_vm *vm, uint64_t offset, struct mayfly_bytes bytes)
{
    struct vm_save *save = vm->save;
    if (extend_body(vm, offset, bytes.size) && !save->failed && !snapshot_write(&save->writer, offset, bytes))
        fail_writing(vm);
}

static bool write_trailer(struct mayfly_vm *vm)
{
    const struct opened_image *image = vm->image;
    struct buffer state = {0};
    state_encode(vm, &state);
    struct snapshot_trailer trailer = {
        .record = {.protocol_version = image->protocol_version,
                   .memory_mib = vm->session.memory_mib,
                   .layer_count = image->layer_count},
        .environment = buffer_bytes(&image->environment),
        .runner = buffer_bytes(&image->runner),
        .state = buffer_bytes(&state),
        .disk_mib = vm->start.disk_mib,
    };
    if (vm->start.mode == LINK_BOOT) {
        trailer.record.flags = SNAPSHOT_TEMPLATE;
    } else {
        trailer.record.flags = vm->start.namespaces ? SNAPSHOT_NAMESPACES : 0;
        trailer.record.template = image->template.hash;
    }
    for (uint32_t i = 0; i < image->layer_count; i++)
        trailer.layers[i] = image->layers[i].hash;
    errno = ENOMEM;
    bool ok = !state.failed && snapshot_write_trailer(&vm->save->writer, vm->save->body_size, &trailer);
    buffer_free(&state);
    return ok;
}

void save_finish(struct mayfly_vm *vm, uint64_t body_size)
{
    struct vm_save *save = vm->save;
    /* Once the VM has failed, the guest's frames are dropped, so the saved state would be wrong. */
    if (!extend_body(vm, body_size, 0) || vm->session.verdict != MAYFLY_OK)
        return;
    save->finished = true;
    if (save->failed)
        return;
    if (!write_trailer(vm))
        fail_writing(vm);
    else if (vm->start.mode == LINK_BOOT)
        save->failed = !draft_commit(&save->writer.draft, save->path, &vm->save->error);
    else
        save->failed = !image_commit_pinned(vm->image, &save->writer.draft, save->path, &vm->save->error);
}

bool save_take_event(struct mayfly_vm *vm, struct mayfly_event *event)
{
    if (!vm->save || !vm->save->finished)
        return false;
    *event = (struct mayfly_event){.type = MAYFLY_EVENT_SAVED};
    if (vm->save->failed) {
        vm->save_error = vm->save->error;
        event->error = &vm->save_error;
    }
    save_cancel(vm);
    watchdog_set(vm, vm->session.alarm_patience_ms);
    channels_resume(vm);
    return true;
}

bool save_awaits_guest(const struct mayfly_vm *vm)
{
    return vm->save && !vm->save->parked;
}

void save_cancel(struct mayfly_vm *vm)
{
    if (vm->save)
        snapshot_writer_free(&vm->save->writer);
    free(vm->save);
    vm->save = NULL;
}
