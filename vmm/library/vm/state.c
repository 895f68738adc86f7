/*
 * The library's half of a snapshot: which processes there are, and what was on its way to or from them. It is
 * a stored format. A number is a uint32_t. A run is a number, followed by that many bytes.
 *
 * The state is:
 *   - three numbers: last_process, last_request and process_count;
 *   - a run that holds the guest's unfinished frame;
 *   - process_count processes.
 *
 * A process is:
 *   - two numbers: its own, and whether it has been spawned;
 *   - two channels: its stdin, then its messages;
 *   - a run that holds its unfinished message.
 *
 * A channel is:
 *   - three numbers: in_flight, closing and closed;
 *   - a run that holds the bytes which wait for credit.
 */
#include "common/error.h"
#include "vm.h"

static void put_number(struct buffer *state, uint32_t number)
{
    buffer_append(state, &number, sizeof number);
}

static void put_run(struct buffer *state, const struct buffer *run)
{
    put_number(state, run->size);
    buffer_append(state, buffer_data(run), run->size);
}

static void put_channel(struct buffer *state, const struct vm_channel *channel)
{
    put_number(state, channel->in_flight);
    put_number(state, channel->closing);
    put_number(state, channel->closed);
    put_run(state, &channel->waiting);
}

void state_encode(const struct mayfly_vm *vm, struct buffer *state)
{
    put_number(state, vm->session.last_process);
    put_number(state, vm->session.last_request);
    put_number(state, vm->process_count);
    put_run(state, &vm->frames_in);
    for (uint32_t i = 0; i < vm->process_count; i++) {
        const struct vm_process *process = &vm->processes[i];
        put_number(state, process->number);
        put_number(state, process->spawned);
        put_channel(state, &process->input);
        put_channel(state, &process->messages);
        put_run(state, &process->incoming);
    }
}

struct reader {
    struct mayfly_bytes rest;
    bool malformed, out_of_memory;
};

static uint32_t get_number(struct reader *reader, uint32_t largest)
{
    uint32_t number;
    if (bytes_take(&reader->rest, &number, sizeof number) && number <= largest)
        return number;
    reader->malformed = true;
    return 0;
}

static void get_run(struct reader *reader, struct buffer *run)
{
    struct mayfly_bytes bytes;
    if (!bytes_split(&reader->rest, &bytes, get_number(reader, UINT32_MAX)))
        reader->malformed = true;
    else if (!buffer_append(run, bytes.data, bytes.size))
        reader->out_of_memory = true;
}

static void get_channel(struct reader *reader, struct vm_channel *channel)
{
    channel->in_flight = get_number(reader, PROTOCOL_WINDOW);
    channel->closing = get_number(reader, 1);
    channel->closed = get_number(reader, 1);
    get_run(reader, &channel->waiting);
}

/* An empty state is that of a VM which has yet to boot. */
bool state_decode(struct mayfly_vm *vm, struct mayfly_bytes state, struct mayfly_error *error)
{
    if (!state.size)
        return true;
    struct reader reader = {.rest = state};
    vm->session.last_process = get_number(&reader, PROTOCOL_CONNECTION / PROTOCOL_STREAMS - 1);
    vm->session.last_request = get_number(&reader, UINT32_MAX);
    uint32_t count = get_number(&reader, UINT32_MAX);
    get_run(&reader, &vm->frames_in);
    for (uint32_t i = 0; i < count && !reader.malformed; i++) {
        struct vm_process *process = process_add(vm, get_number(&reader, vm->session.last_process));
        if (!process)
            return error_out_of_memory(error);
        process->spawned = get_number(&reader, 1);
        get_channel(&reader, &process->input);
        get_channel(&reader, &process->messages);
        get_run(&reader, &process->incoming);
        vm->session.message_bytes += process->incoming.size;
    }
    if (reader.out_of_memory)
        return error_out_of_memory(error);
    return (!reader.malformed && !reader.rest.size) ||
           mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "the snapshot is damaged: its processes are malformed");
}
