/*
 * The library's stored formats. Each input is tried as a manifest, as a snapshot's trailer and as its state.
 */
#include "library/mock_monitor.h"
#include "vmm/library/list.h"
#include "vmm/library/store/manifest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void try_manifest(struct mayfly_bytes input)
{
    struct buffer text = {0};
    struct manifest manifest;
    struct mayfly_error error;
    if (input.size % 8)
        buffer_append_string(&text, input.size % 2 ? "mayfly-image 1\n" : "mayfly-image 2\n");
    buffer_append(&text, input.data, input.size);
    list_add(&text, "");
    if (manifest_parse(&manifest, text.data, text.size - 1, &error) &&
        list_count(buffer_bytes(&manifest.layer_paths)) != manifest.layer_count)
        abort();
    manifest_free(&manifest);
    buffer_free(&text);
}

static void try_snapshot(struct mayfly_bytes input)
{
    struct snapshot_trailer trailer;
    struct mayfly_error error;
    if (snapshot_parse_trailer(&trailer, input) && list_count(trailer.environment) > trailer.environment.size)
        abort();
    int fd = memfd_create("snapshot", MFD_CLOEXEC);
    if (!files_write_at(fd, input.data, input.size, 0))
        abort();
    if (snapshot_read_trailer(&trailer, fd, "input", &error))
        free(trailer.storage);
    close(fd);
}

/* A state that is accepted must be written back the same, and be safe to go on from. */
static void try_state(struct mayfly_bytes input)
{
    struct mock_monitor mock = mock_start((struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE);
    struct mayfly_error error;
    process_remove(mock.vm, mock.vm->processes);
    if (input.size && state_decode(mock.vm, input, &error)) {
        struct buffer again = {0};
        state_encode(mock.vm, &again);
        if (again.size != input.size || memcmp(buffer_data(&again), input.data, input.size) != 0)
            abort();
        buffer_free(&again);
        channels_resume(mock.vm);
        for (struct mayfly_event event; link_take_event(mock.vm, &event);)
            continue;
    }
    mock_finish(&mock);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mayfly_bytes input = {data, size};
    try_manifest(input);
    try_snapshot(input);
    try_state(input);
    return 0;
}
