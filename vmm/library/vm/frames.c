/* Turns the guest's frames into events. A frame that breaks the protocol ends the VM as crashed. */
#include "vm.h"

#include <signal.h>
#include <string.h>

#define ERRNO_MAX 4095

bool frames_refuse(struct mayfly_vm *vm, const char *what)
{
    vm_end(vm, MAYFLY_CRASHED, "the guest broke the protocol: %s", what);
    vm->session.spoiled = true;
    return false;
}

static bool was_started(const struct mayfly_vm *vm, uint32_t process)
{
    return process && process <= vm->session.last_process;
}

static bool take_exactly(struct mayfly_bytes payload, void *value, size_t size)
{
    return payload.size == size && bytes_take(&payload, value, size);
}

static bool take_data(struct mayfly_vm *vm, uint32_t channel, struct mayfly_bytes payload,
                      struct mayfly_event *event)
{
    struct vm_session *session = &vm->session;
    uint32_t process = channel / PROTOCOL_STREAMS, stream = channel % PROTOCOL_STREAMS;
    if (!was_started(vm, process) || stream == PROTOCOL_STDIN)
        return frames_refuse(vm, "data on a channel that it does not have");
    if (stream == PROTOCOL_MESSAGES) {
        message_add(vm, process, payload);
        return false;
    }
    if (payload.size > session->output_left) {
        payload.size = session->output_left;
        vm_end(vm, MAYFLY_OUTPUT_LIMIT, "%s", "");
    }
    session->output_left -= payload.size;
    *event = (struct mayfly_event){.type = MAYFLY_EVENT_OUTPUT,
                                   .process = process,
                                   .stream = stream == PROTOCOL_STDOUT ? MAYFLY_STDOUT : MAYFLY_STDERR,
                                   .bytes = payload};
    return payload.size;
}

static bool take_spawned(struct mayfly_vm *vm, uint32_t number, struct mayfly_bytes payload,
                         struct mayfly_event *event)
{
    struct vm_process *process = process_find(vm, number);
    int32_t pid;
    if (!process || process->spawned || !take_exactly(payload, &pid, sizeof pid) || !pid || pid < -ERRNO_MAX)
        return frames_refuse(vm, "a false report of a start");
    *event = (struct mayfly_event){.type = MAYFLY_EVENT_SPAWNED, .process = number};
    if (pid > 0) {
        event->pid = pid;
        process->spawned = true;
    } else {
        event->error_number = -pid;
        process_remove(vm, process);
    }
    return true;
}

static bool take_exited(struct mayfly_vm *vm, uint32_t number, struct mayfly_bytes payload,
                        struct mayfly_event *event)
{
    struct vm_process *process = process_find(vm, number);
    struct protocol_exit exit;
    if (!process || !process->spawned || !take_exactly(payload, &exit, sizeof exit) || exit.signal >= NSIG ||
        (!exit.signal && (exit.code < 0 || exit.code > 255)))
        return frames_refuse(vm, "a false report of an exit");
    process_remove(vm, process);
    if (number == vm->session.main_process)
        vm->session.main_exited = true;
    *event = (struct mayfly_event){.type = MAYFLY_EVENT_EXITED,
                                   .process = number,
                                   .exit_code = exit.signal ? 0 : exit.code,
                                   .signal = (int)exit.signal,
                                   .out_of_memory = exit.out_of_memory};
    return true;
}

/* The event's bytes are a whole line, with its newline. */
static bool take_log(struct mayfly_vm *vm, struct mayfly_bytes line, struct mayfly_event *event)
{
    if (line.size > VM_LOG_LINE_MAX)
        line.size = VM_LOG_LINE_MAX;
    if (line.size && ((const char *)line.data)[line.size - 1] == '\n')
        line.size--;
    if (!vm->session.debug || line.size >= vm->session.log_left)
        return false;
    vm->session.log_left -= line.size + 1;
    buffer_clear(&vm->event_storage);
    buffer_append(&vm->event_storage, line.data, line.size);
    buffer_append(&vm->event_storage, "\n", 1);
    *event = (struct mayfly_event){
        .type = MAYFLY_EVENT_OUTPUT, .stream = MAYFLY_LOG, .bytes = buffer_bytes(&vm->event_storage)};
    return true;
}

static bool take_frame(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes payload,
                       struct mayfly_event *event)
{
    bool about_channel = frame.type >= PROTOCOL_DATA && frame.type <= PROTOCOL_CLOSE;
    if (frame.type == PROTOCOL_CONNECT || (about_channel && frame.id & PROTOCOL_CONNECTION)) {
        network_take_frame(vm, frame, payload);
        return false;
    }

    if (frame.type == PROTOCOL_CONNECTED && PROTOCOL_IS_INBOUND(frame.id))
        return network_take_answer(vm, frame.id, payload, event);

    uint32_t credit;
    switch (frame.type) {
    case PROTOCOL_DATA:
        return take_data(vm, frame.id, payload, event);
    case PROTOCOL_END:
        return false;
    case PROTOCOL_CREDIT:
        if (!take_exactly(payload, &credit, sizeof credit) || !channels_credit(vm, frame.id, credit))
            frames_refuse(vm, "credit for bytes that it was not sent");
        return false;
    case PROTOCOL_SPAWNED:
        vm->session.bad_directory = frame.flags & PROTOCOL_BAD_DIRECTORY;
        return take_spawned(vm, frame.id, payload, event);
    case PROTOCOL_EXITED:
        return take_exited(vm, frame.id, payload, event);
    case PROTOCOL_FILE_REPLY:
        return file_take_reply(vm, frame, payload, event);
    case PROTOCOL_NEWS:
        /* A restored guest may have been sending it when it was saved. */
        *event = (struct mayfly_event){.type = MAYFLY_EVENT_NEWS, .request = frame.id};
        return vm->session.wants_news ||
               (vm->start.mode != LINK_DELTA && frames_refuse(vm, "news that was not asked for"));
    case PROTOCOL_LOG:
        return take_log(vm, payload, event);
    default:
        return frames_refuse(vm, "a frame of an unknown type");
    }
}

/* Each print is a frame. Joining those that have arrived together spares the caller a write for each. */
static void join_data_frames(struct buffer *frames, uint32_t channel, struct mayfly_bytes *payload)
{
    for (;;) {
        struct mayfly_bytes rest = buffer_bytes(frames), more;
        struct protocol_frame next;
        if (!bytes_take(&rest, &next, sizeof next) || next.type != PROTOCOL_DATA || next.id != channel ||
            next.size > PROTOCOL_PAYLOAD_MAX - payload->size || !bytes_split(&rest, &more, next.size))
            return;
        memmove((uint8_t *)payload->data + payload->size, more.data, more.size);
        payload->size += more.size;
        buffer_consume(frames, sizeof next + more.size);
    }
}

bool frames_take_event(struct mayfly_vm *vm, struct mayfly_event *event)
{
    while (vm->session.verdict == MAYFLY_OK) {
        if (message_take_event(vm, event) || file_take_refusal(vm, event))
            return true;
        struct mayfly_bytes rest = buffer_bytes(&vm->frames_in), payload;
        struct protocol_frame frame;
        if (vm->session.verdict != MAYFLY_OK || !bytes_take(&rest, &frame, sizeof frame))
            return false;
        if (frame.size > PROTOCOL_PAYLOAD_MAX)
            return frames_refuse(vm, "a frame that is too large");
        if (!bytes_split(&rest, &payload, frame.size))
            return false;
        buffer_consume(&vm->frames_in, sizeof frame + frame.size);
        if (frame.type == PROTOCOL_DATA && !(frame.id & PROTOCOL_CONNECTION))
            join_data_frames(&vm->frames_in, frame.id, &payload);
        if (take_frame(vm, frame, payload, event))
            return true;
    }
    return false;
}
