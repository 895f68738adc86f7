/* Builds a VM around a socket pair. */
#include "mock_monitor.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct mock_monitor mock_start(struct mayfly_limits limits, enum mayfly_lifetime lifetime)
{
    struct mayfly_vm *vm = calloc(1, sizeof *vm);
    struct opened_image *image = calloc(1, sizeof *image);
    int ends[2];
    struct mayfly_error error;
    if (!vm || !image || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        abort();
    vm->monitor.socket = ends[0];
    vm->image = image_hold(image);
    vm->start = (struct link_start){.mode = LINK_TEMPLATE, .reusable = true};
    if (!vm_begin(vm, &limits, lifetime, (struct mayfly_bytes){0}, &error) || !process_add(vm, MAYFLY_MAIN))
        abort();
    vm->processes->spawned = true;
    vm->session.last_process = MAYFLY_MAIN;
    return (struct mock_monitor){vm, ends[1]};
}

void mock_finish(struct mock_monitor *mock)
{
    close(mock->socket);
    close(mock->vm->monitor.socket);
    vm_destroy(mock->vm);
}

void mock_raw(struct mock_monitor *mock, const void *data, size_t size)
{
    if (!buffer_append(&mock->vm->link_in, data, size))
        abort();
}

void mock_message(struct mock_monitor *mock, uint32_t type, const void *payload, size_t size)
{
    mock_raw(mock, &(struct link_header){type, size}, sizeof(struct link_header));
    mock_raw(mock, payload, size);
}

void mock_frame(struct mock_monitor *mock, struct protocol_frame frame, const void *payload)
{
    mock_message(mock, LINK_DATA, &frame, sizeof frame);
    if (payload)
        mock_message(mock, LINK_DATA, payload, frame.size);
}

void mock_stopped(struct mock_monitor *mock, enum link_reason reason)
{
    struct link_stopped stopped = {.reason = reason, .reusable = true};
    mock_message(mock, LINK_STOPPED, &stopped, sizeof stopped);
}
