/* Moves link messages to and from the monitor, and turns them into events. */
#include "vm.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define RECEIVE_SIZE (16 * 1024)

void link_send(struct mayfly_vm *vm, enum link_type type, const void *payload, uint32_t size)
{
    struct link_header header = {type, size};
    if (!buffer_append(&vm->link_out, &header, sizeof header) || !buffer_append(&vm->link_out, payload, size))
        vm_abort(vm);
}

/* Frames are wrapped only as the socket takes them, so END and ALARM overtake a long queue. */
void link_flush(struct mayfly_vm *vm)
{
    while (link_has_output(vm)) {
        size_t size = vm->frames_out.size;
        if (size && vm->link_out.size < PROTOCOL_PAYLOAD_MAX) {
            size = size < LINK_PAYLOAD_MAX ? size : LINK_PAYLOAD_MAX;
            link_send(vm, LINK_DATA, buffer_data(&vm->frames_out), size);
            buffer_consume(&vm->frames_out, size);
            vm->session.data_sent += size;
            vm->session.guest_waits = false;
        }
        if (vm->link_out.failed)
            return;
        ssize_t sent = send(vm->monitor.socket, buffer_data(&vm->link_out), vm->link_out.size,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            buffer_consume(&vm->link_out, sent);
        } else if (errno == EPIPE || errno == ECONNRESET) {
            /* The monitor has gone, and what it said last is still to be read. */
            buffer_clear(&vm->link_out);
            buffer_clear(&vm->frames_out);
            vm->session.spoiled = true;
        } else if (errno != EINTR) {
            return;
        }
    }
}

static struct mayfly_usage convert_usage(struct link_usage usage)
{
    return (struct mayfly_usage){(double)usage.cpu_ns / 1e6, (double)usage.wall_ns / 1e6,
                                 usage.memory_bytes / 1024};
}

static bool take_stopped(struct mayfly_vm *vm, struct mayfly_bytes payload)
{
    struct vm_session *session = &vm->session;
    struct link_stopped stopped;
    if (!bytes_take(&payload, &stopped, sizeof stopped) ||
        stopped.reason > (session->late_input ? LINK_AT_POINT : LINK_CRASHED))
        return false;
    vm->has_point |= stopped.reason == LINK_AT_POINT;
    session->stopped = true;
    session->reusable = stopped.reusable;
    session->usage = convert_usage(stopped.usage);

    if (stopped.reason == LINK_TIMED_OUT)
        vm_end(vm, MAYFLY_TIMEOUT, "%s", "");
    else if (stopped.reason == LINK_OUT_OF_MEMORY)
        vm_end(vm, MAYFLY_MEMORY_LIMIT, "%s", "");
    else if (stopped.reason == LINK_CRASHED)
        vm_end(vm, MAYFLY_CRASHED, "%.*s", (int)payload.size, (const char *)payload.data);
    else if (stopped.reason == LINK_FINISHED &&
             (session->lifetime != MAYFLY_UNTIL_EXIT || !session->main_exited))
        vm_end(vm, MAYFLY_CRASHED, "the guest stopped before its program had ended");
    else if (stopped.reason == LINK_ENDED && !session->ending)
        return false;
    return true;
}

static bool take_usage(struct mayfly_vm *vm, enum link_type type, struct mayfly_bytes payload,
                       struct mayfly_event *event)
{
    struct link_usage usage;
    if (!bytes_take(&payload, &usage, sizeof usage) || payload.size)
        return false;
    if (type == LINK_ALARMED) {
        vm->session.alarm_patience_ms = 0;
        if (!vm->save)
            watchdog_set(vm, 0);
    } else if (vm->session.watchdog.answers_owed) {
        vm->session.watchdog.answers_owed--;
        vm->session.watchdog.silent_ms = 0;
    }
    vm->session.usage = convert_usage(usage);
    *event = (struct mayfly_event){.type = type == LINK_ALARMED ? MAYFLY_EVENT_ALARM : MAYFLY_EVENT_USAGE,
                                   .usage = vm->session.usage};
    return true;
}

/* Data that crossed the question on its way is the answer to it. */
static bool take_waiting(struct mayfly_vm *vm, struct mayfly_bytes payload)
{
    uint32_t taken;
    if (!bytes_take(&payload, &taken, sizeof taken) || payload.size)
        return false;
    vm->session.guest_waits = taken == vm->session.data_sent;
    return true;
}

/* Once a job has been given its input, no starting point is believed, since it might hold that input. */
static bool take_declined(struct mayfly_vm *vm)
{
    const struct mayfly_bytes *input = vm->session.late_input;
    vm->session.late_input = NULL;
    if (input)
        vm_give_late_input(vm, *input);
    return input;
}

/* False if the message is malformed. ALARMED and USAGE fill in the event. */
static bool take_message(struct mayfly_vm *vm, uint32_t type, struct mayfly_bytes payload,
                         struct mayfly_event *event)
{
    uint64_t offset;
    switch (type) {
    case LINK_DATA:
        vm->session.guest_spoke = true;
        if (vm->session.verdict == MAYFLY_OK && !buffer_append(&vm->frames_in, payload.data, payload.size))
            vm_out_of_memory(vm);
        return true;
    case LINK_STOPPED:
        return take_stopped(vm, payload);
    case LINK_ALARMED:
    case LINK_USAGE:
        return take_usage(vm, type, payload, event);
    case LINK_WAITING:
        return take_waiting(vm, payload);
    case LINK_PAGES:
        if (!vm->session.wants_pages || payload.size != sizeof(struct link_pages))
            return false;
        vm->session.wants_pages = false;
        buffer_append(&vm->image->working_set, payload.data, payload.size);
        return true;
    case LINK_DECLINED:
        return take_declined(vm);
    case LINK_SNAPSHOT:
    case LINK_SAVED:
        if (!vm->save || !bytes_take(&payload, &offset, sizeof offset))
            return false;
        if (type == LINK_SNAPSHOT)
            save_take_part(vm, offset, payload);
        else
            save_finish(vm, offset);
        return true;
    case LINK_FAULT:
        vm_end(vm, MAYFLY_INTERNAL_ERROR, "%.*s", (int)payload.size, (const char *)payload.data);
        vm_abort(vm);
        return true;
    default:
        return false;
    }
}

static bool take_stop_event(struct mayfly_vm *vm, struct mayfly_event *event)
{
    if (vm->session.reported)
        return false;
    vm->session.reported = true;
    *event = (struct mayfly_event){.type = MAYFLY_EVENT_STOPPED,
                                   .status = vm->session.verdict,
                                   .usage = vm->session.usage,
                                   .detail = vm->detail};
    return true;
}

bool link_take_event(struct mayfly_vm *vm, struct mayfly_event *event)
{
    for (;;) {
        if (vm->link_out.failed)
            vm_out_of_memory(vm);
        if (vm->session.reported)
            return false;
        if (save_take_event(vm, event) || frames_take_event(vm, event))
            return true;
        if (vm->session.stopped)
            return take_stop_event(vm, event);

        struct mayfly_bytes rest = buffer_bytes(&vm->link_in), payload;
        struct link_header header;
        if (!bytes_take(&rest, &header, sizeof header))
            return false;
        if (header.size <= LINK_PAYLOAD_MAX) {
            if (!bytes_split(&rest, &payload, header.size))
                return false;
            buffer_consume(&vm->link_in, sizeof header + header.size);
        }
        if (header.size > LINK_PAYLOAD_MAX || !take_message(vm, header.type, payload, event)) {
            vm_end(vm, MAYFLY_CRASHED, "the VM's process sent a malformed message");
            vm_abort(vm);
        } else if (header.type == LINK_ALARMED || header.type == LINK_USAGE) {
            return true;
        }
    }
}

bool link_receive(struct mayfly_vm *vm)
{
    struct mayfly_bytes begun = buffer_bytes(&vm->link_in);
    struct link_header header = {0};
    bytes_take(&begun, &header, sizeof header);
    size_t size = RECEIVE_SIZE + (header.size > begun.size ? header.size - begun.size : 0);
    char *room = buffer_reserve(&vm->link_in, size);
    if (!room) {
        vm_out_of_memory(vm);
        return true;
    }
    ssize_t got = recv(vm->monitor.socket, room, size, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (got > 0) {
        buffer_commit(&vm->link_in, got);
        return true;
    }
    char end[100];
    monitor_describe_end(&vm->monitor, end, sizeof end);
    vm_end(vm, MAYFLY_INTERNAL_ERROR, "the VM's process %s", end);
    vm_abort(vm);
    return true;
}

bool link_is_quiet(const struct mayfly_vm *vm)
{
    struct pollfd watched = {.fd = vm->monitor.socket, .events = POLLIN};
    return !vm->link_in.size && poll(&watched, 1, 0) == 0;
}

bool link_has_output(const struct mayfly_vm *vm)
{
    return !vm->session.stopped && (vm->link_out.size || vm->frames_out.size);
}
