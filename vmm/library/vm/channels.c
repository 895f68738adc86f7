/*
 * Frames on their way to the guest. Data for a process waits here for credit. While a save is in progress
 * every request is held back whole, so that none of it becomes part of the saved sandbox.
 */
#include "vm.h"

#include <stdlib.h>
#include <string.h>

struct vm_process *process_find(struct mayfly_vm *vm, uint32_t number)
{
    for (uint32_t i = 0; i < vm->process_count; i++)
        if (vm->processes[i].number == number)
            return &vm->processes[i];
    return NULL;
}

struct vm_process *process_add(struct mayfly_vm *vm, uint32_t number)
{
    if (vm->process_count == vm->process_capacity) {
        uint32_t capacity = 2 * vm->process_capacity + 1;
        struct vm_process *processes = reallocarray(vm->processes, capacity, sizeof *processes);
        if (!processes)
            return NULL;
        vm->processes = processes;
        vm->process_capacity = capacity;
    }
    struct vm_process *process = &vm->processes[vm->process_count++];
    *process = (struct vm_process){.number = number};
    return process;
}

void process_remove(struct mayfly_vm *vm, struct vm_process *process)
{
    vm->session.message_bytes -= process->incoming.size;
    buffer_free(&process->input.waiting);
    buffer_free(&process->messages.waiting);
    buffer_free(&process->incoming);
    *process = vm->processes[--vm->process_count];
}

static struct vm_channel *find_channel(struct mayfly_vm *vm, uint32_t id)
{
    struct vm_process *process = process_find(vm, id / PROTOCOL_STREAMS);
    if (process && id % PROTOCOL_STREAMS == PROTOCOL_STDIN)
        return &process->input;
    return process && id % PROTOCOL_STREAMS == PROTOCOL_MESSAGES ? &process->messages : NULL;
}

static void append_frame(struct mayfly_vm *vm, struct buffer *queue, struct protocol_frame frame,
                         struct mayfly_bytes head, struct mayfly_bytes tail)
{
    frame.size = head.size + tail.size;
    if (!buffer_append(queue, &frame, sizeof frame) || !buffer_append(queue, head.data, head.size) ||
        !buffer_append(queue, tail.data, tail.size))
        vm_out_of_memory(vm);
}

static void pump(struct mayfly_vm *vm, struct vm_channel *channel, uint32_t id)
{
    const struct mayfly_bytes nothing = {0};
    if (vm->save || vm->session.ending)
        return;
    while (channel->waiting.size && channel->in_flight < PROTOCOL_WINDOW) {
        struct mayfly_bytes part = buffer_bytes(&channel->waiting);
        if (part.size > PROTOCOL_WINDOW - channel->in_flight)
            part.size = PROTOCOL_WINDOW - channel->in_flight;
        if (part.size > PROTOCOL_PAYLOAD_MAX)
            part.size = PROTOCOL_PAYLOAD_MAX;
        append_frame(vm, &vm->frames_out, (struct protocol_frame){.type = PROTOCOL_DATA, .id = id}, part,
                     nothing);
        buffer_consume(&channel->waiting, part.size);
        channel->in_flight += part.size;
    }
    buffer_trim(&channel->waiting);
    if (channel->closing && !channel->closed && !channel->waiting.size) {
        append_frame(vm, &vm->frames_out, (struct protocol_frame){.type = PROTOCOL_END, .id = id}, nothing,
                     nothing);
        channel->closed = true;
    }
}

static void write_channel(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes head,
                          struct mayfly_bytes tail)
{
    struct vm_channel *channel = find_channel(vm, frame.id);
    if (!channel || channel->closing)
        return;
    channel->closing = frame.type == PROTOCOL_END;
    if (buffer_append(&channel->waiting, head.data, head.size) &&
        buffer_append(&channel->waiting, tail.data, tail.size))
        pump(vm, channel, frame.id);
    else
        vm_out_of_memory(vm);
}

/* A PARK here carries the path to save to. */
void vm_submit(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes head,
               struct mayfly_bytes tail)
{
    if (vm->session.ending || vm->session.stopped)
        return;
    if (head.size + tail.size > UINT32_MAX) {
        vm_out_of_memory(vm);
        return;
    }
    if (vm->save)
        append_frame(vm, &vm->held, frame, head, tail);
    else if (frame.type == PROTOCOL_PARK)
        save_start(vm, head.data);
    else if ((frame.type == PROTOCOL_DATA || frame.type == PROTOCOL_END) && !(frame.id & PROTOCOL_CONNECTION))
        write_channel(vm, frame, head, tail);
    else if ((frame.type == PROTOCOL_SPAWN || frame.type == PROTOCOL_EXECUTE) && !process_add(vm, frame.id))
        vm_out_of_memory(vm);
    else
        append_frame(vm, &vm->frames_out, frame, head, tail);
}

void channels_resume(struct mayfly_vm *vm)
{
    for (uint32_t i = 0; i < vm->process_count; i++) {
        struct vm_process *process = &vm->processes[i];
        pump(vm, &process->input, PROTOCOL_CHANNEL(process->number, PROTOCOL_STDIN));
        pump(vm, &process->messages, PROTOCOL_CHANNEL(process->number, PROTOCOL_MESSAGES));
    }

    /* If one of the held requests is another save, those after it are held again. */
    struct buffer held = vm->held;
    vm->held = (struct buffer){0};
    struct mayfly_bytes rest = buffer_bytes(&held), payload;
    struct protocol_frame frame;
    while (bytes_take(&rest, &frame, sizeof frame) && bytes_split(&rest, &payload, frame.size))
        vm_submit(vm, frame, payload, (struct mayfly_bytes){0});
    buffer_free(&held);
}

bool channels_credit(struct mayfly_vm *vm, uint32_t id, uint32_t bytes)
{
    struct vm_channel *channel = find_channel(vm, id);
    if (!channel)
        return true;
    if (bytes > channel->in_flight)
        return false;
    channel->in_flight -= bytes;
    pump(vm, channel, id);
    return true;
}

/* A guest that gives credit without reading must not draw endless input into the queue. */
bool channels_want_input(struct mayfly_vm *vm)
{
    const struct vm_channel *channel =
        find_channel(vm, PROTOCOL_CHANNEL(vm->session.main_process, PROTOCOL_STDIN));
    return channel && !vm->session.ending && channel->in_flight < PROTOCOL_WINDOW &&
           vm->frames_out.size < PROTOCOL_WINDOW;
}

size_t mayfly_vm_queued_bytes(const struct mayfly_vm *vm)
{
    size_t size = vm->link_out.size + vm->frames_out.size + vm->held.size;
    for (uint32_t i = 0; i < vm->process_count; i++)
        size += vm->processes[i].input.waiting.size + vm->processes[i].messages.waiting.size;
    return size;
}
