/*
 * The library's reading of a guest's frames and a monitor's messages. The input is a run of steps, each a
 * byte that chooses one, an argument, a size, and that many bytes. Whatever it holds, the limits must hold.
 */
#include "library/mock_monitor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUTPUT_MAX 300

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* So that the sanitizer checks every byte that an event offers. */
static void touch(struct mayfly_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        (void)((const volatile uint8_t *)bytes.data)[i];
}

static void take_events(struct mayfly_vm *vm, size_t *output_size, bool monitor_is_honest)
{
    struct mayfly_event event;
    while (link_take_event(vm, &event)) {
        touch(event.bytes);
        for (size_t i = 0; i < event.message.count; i++)
            touch(event.message.fields[i]);
        for (size_t i = 0; i < event.entry_count; i++)
            require(strlen(event.entries[i].name) + strlen(event.entries[i].target) <= 2 * UINT16_MAX);
        if (event.type == MAYFLY_EVENT_OUTPUT && event.stream != MAYFLY_LOG)
            *output_size += event.bytes.size;
        require(*output_size <= OUTPUT_MAX);
        require(!monitor_is_honest || event.status != MAYFLY_INTERNAL_ERROR);
    }
}

/* Returns false if the step spoke as the monitor. */
static bool take_step(struct mock_monitor *mock, uint8_t kind, uint8_t argument, struct mayfly_bytes bytes)
{
    struct mayfly_error error;
    struct mayfly_file_request request = {
        .operation = argument % 8, .file = {"a", bytes, 0}, .new_path = "b", .max_bytes = 99};
    if (kind < 48) {
        struct protocol_frame frame = {
            .size = bytes.size, .type = kind, .flags = argument >> 7, .id = argument % 16};
        if (argument & 64)
            frame.id |= PROTOCOL_CONNECTION | PROTOCOL_INBOUND;
        mock_frame(mock, frame, bytes.data);
    } else if (kind < 96) {
        mock_message(mock, kind - 48, bytes.data, bytes.size);
        return kind - 48 == LINK_DATA;
    } else if (kind < 104) {
        mock_raw(mock, bytes.data, bytes.size);
        return false;
    } else if (kind < 160) {
        mayfly_vm_file(mock->vm, &request);
    } else if (kind < 192) {
        mayfly_vm_spawn(mock->vm, &(struct mayfly_command){0}, &error);
    } else if (kind < 208) {
        int fd = mayfly_vm_connect(mock->vm, argument, true, &(uint32_t){0}, &error);
        if (fd >= 0)
            close(fd);
    } else {
        mayfly_vm_write_input(mock->vm, argument % 4, bytes);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mock_monitor mock =
        mock_start((struct mayfly_limits){.max_output_bytes = OUTPUT_MAX, .debug = true}, MAYFLY_UNTIL_EXIT);
    mock.vm->image->protocol_version = PROTOCOL_VERSION;
    struct mayfly_bytes rest = {data, size}, bytes;
    size_t output_size = 0;
    bool honest = true;
    for (uint8_t head[3]; bytes_take(&rest, head, sizeof head) && bytes_split(&rest, &bytes, head[2]);) {
        honest &= take_step(&mock, head[0], head[1], bytes);
        take_events(mock.vm, &output_size, honest);
    }
    mock_finish(&mock);
    return 0;
}
