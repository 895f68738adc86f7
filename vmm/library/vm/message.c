/* The runners' messages: a count of fields, their sizes, then their bytes, on a process's message channel. */
#include "vm.h"

#include <string.h>

bool mayfly_message_is(const struct mayfly_message *message, const char *name)
{
    size_t size = strlen(name);
    return message->count && message->fields[0].size == size && !memcmp(message->fields[0].data, name, size);
}

void mayfly_vm_send(struct mayfly_vm *vm, uint32_t process, struct mayfly_message message)
{
    struct buffer packed = {0};
    uint32_t count = message.count;
    buffer_append(&packed, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        uint32_t size = message.fields[i].size;
        buffer_append(&packed, &size, sizeof size);
    }
    for (size_t i = 0; i < count; i++)
        buffer_append(&packed, message.fields[i].data, message.fields[i].size);

    struct protocol_frame frame = {.type = PROTOCOL_DATA, .id = PROTOCOL_CHANNEL(process, PROTOCOL_MESSAGES)};
    if (packed.failed)
        vm_out_of_memory(vm);
    else
        vm_submit(vm, frame, buffer_bytes(&packed), (struct mayfly_bytes){0});
    buffer_free(&packed);
}

void message_add(struct mayfly_vm *vm, uint32_t number, struct mayfly_bytes bytes)
{
    struct vm_process *process = process_find(vm, number);
    if (!process)
        return;
    if (!buffer_append(&process->incoming, bytes.data, bytes.size)) {
        vm_out_of_memory(vm);
        return;
    }
    vm->session.message_bytes += bytes.size;
    vm->session.messaging_process = number;
}

static uint64_t sum_sizes(struct mayfly_bytes sizes)
{
    uint64_t total = 0;
    for (uint32_t size; bytes_take(&sizes, &size, sizeof size);)
        total += size;
    return total;
}

/*
 * False if the message is not whole yet, or is refused. However many pieces it comes in, the sizes of its
 * fields are read at most twice.
 */
static bool split_message(struct mayfly_vm *vm, struct vm_process *process, struct mayfly_message *message)
{
    struct mayfly_bytes rest = buffer_bytes(&process->incoming);
    uint32_t count;
    struct mayfly_bytes sizes;
    if (!bytes_take(&rest, &count, sizeof count))
        return false;
    if (!count || count > VM_MESSAGE_FIELDS_MAX)
        return frames_refuse(vm, "a message with no fields, or too many");
    if (!bytes_split(&rest, &sizes, count * sizeof(uint32_t)))
        return false;
    if (!process->incoming_due)
        process->incoming_due = sizeof count + sizes.size + sum_sizes(sizes);
    if (process->incoming.size < process->incoming_due)
        return false;

    buffer_clear(&vm->event_storage);
    struct mayfly_bytes *fields = (void *)buffer_reserve(&vm->event_storage, count * sizeof *fields);
    if (!fields) {
        vm_out_of_memory(vm);
        return false;
    }
    for (uint32_t i = 0, size; bytes_take(&sizes, &size, sizeof size); i++)
        bytes_split(&rest, &fields[i], size);
    *message = (struct mayfly_message){fields, count};
    return true;
}

bool message_take_event(struct mayfly_vm *vm, struct mayfly_event *event)
{
    struct vm_session *session = &vm->session;
    struct vm_process *process =
        session->messaging_process ? process_find(vm, session->messaging_process) : NULL;
    if (!process)
        return false;
    struct mayfly_message message;
    if (!split_message(vm, process, &message)) {
        session->messaging_process = 0;
        if (session->message_bytes > session->message_limit)
            vm_end(vm, MAYFLY_OUTPUT_LIMIT, "a result is larger than %lu bytes", session->message_limit);
        return false;
    }
    buffer_consume(&process->incoming, process->incoming_due);
    session->message_bytes -= process->incoming_due;
    process->incoming_due = 0;
    *event =
        (struct mayfly_event){.type = MAYFLY_EVENT_MESSAGE, .process = process->number, .message = message};
    return true;
}
