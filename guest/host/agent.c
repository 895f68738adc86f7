/* The agent's loop: reads the host's frames and hands each to its subject. Snapshots are taken here. */
#include "host/agent.h"

#include "arch/cpu.h"
#include "fs/file.h"
#include "fs/watcher.h"
#include "host/account.h"
#include "host/channel.h"
#include "host/console.h"
#include "host/late_input.h"
#include "host/vsock.h"
#include "lib/random.h"
#include "memory/reclaim.h"
#include "memory/space.h"
#include "memory/spare.h"
#include "net/inbound.h"
#include "task/clock.h"
#include "task/process.h"
#include "task/scheduler.h"

#define SETTLE_STEP_NS 1000000UL
#define SETTLE_STEP_COUNT 2000

unsigned agent_flags;
struct wait_queue agent_queue;

int agent_send(enum protocol_type type, uint16_t flags, uint32_t id, const void *payload, size_t size)
{
    struct protocol_frame frame = {.size = size, .type = type, .flags = flags, .id = id};
    return vsock_send(&frame, sizeof frame, payload, size);
}

void debug_log(const char *pattern, ...)
{
    if (!(agent_flags & PROTOCOL_DEBUG))
        return;
    char line[256];
    va_list arguments;
    va_start(arguments, pattern);
    size_t length = format_list(line, sizeof line, pattern, arguments);
    va_end(arguments);
    agent_send(PROTOCOL_LOG, 0, 0, line, length);
}

static void prepare_template(void)
{
    /* A preloaded module may have left a thread that never rests, so this wait has a limit. */
    for (int step = 0; step < SETTLE_STEP_COUNT && scheduler_others_ready(); step++)
        wait_uninterrupted(NULL, clock_monotonic_ns() + SETTLE_STEP_NS);

    list_for_each (process, &process_list, struct process, link) {
        if (process->space)
            space_prepare_template(process->space);
        process->cpu_ns = 0;
        list_for_each (task, &process->tasks, struct task, link)
            task->cpu_ns = 0;
    }
    spare_free_all();
    fs_forget_boot_id();
    page_seal_base();
}

static void park(void)
{
    uint64_t generation = machine->generation;
    clock_park();
    machine_call(MACHINE_CALL_PARK, 0);
    if (machine->generation != generation) {
        clock_rebase();
        random_seed((const uint8_t *)machine->entropy);
        channel_close_connections();
        scheduler_restored();
    }
    vsock_poll();
}

static void serve(const struct protocol_frame *frame, const void *payload)
{
    switch (frame->type) {
    case PROTOCOL_DATA:
    case PROTOCOL_END:
    case PROTOCOL_CREDIT:
    case PROTOCOL_CLOSE:
    case PROTOCOL_CONNECTED:
        channel_receive(frame, payload);
        break;
    case PROTOCOL_OFFER:
        inbound_serve(frame, payload);
        break;
    case PROTOCOL_CONFIGURE:
        agent_flags = frame->flags;
        if (frame->id)
            process_set_limit(frame->id);
        break;
    case PROTOCOL_ACCOUNT:
        account_set(frame->id, payload, frame->flags & PROTOCOL_ACCOUNT_HOME);
        break;
    case PROTOCOL_USER:
        account_name(frame->id, payload, frame->size / sizeof(uint32_t),
                     frame->flags & PROTOCOL_USER_ANYWHERE);
        break;
    case PROTOCOL_PART:
        agent_serve_part(frame->id, payload, frame->size);
        break;
    case PROTOCOL_SPAWN:
    case PROTOCOL_EXECUTE:
        agent_serve_spawn(frame, payload);
        break;
    case PROTOCOL_RESIZE:
        agent_serve_resize(frame->id, payload);
        break;
    case PROTOCOL_HOLD:
        agent_serve_hold(frame->id, frame->flags);
        break;
    case PROTOCOL_INPUT:
        late_input_serve(frame, payload);
        break;
    case PROTOCOL_SIGNAL:
        agent_serve_signal(frame->id, *(const int *)payload, frame->flags & PROTOCOL_SIGNAL_GROUP);
        break;
    case PROTOCOL_FILE:
        agent_serve_file(frame, payload);
        break;
    case PROTOCOL_PARK:
        if (frame->flags & PROTOCOL_PARK_TEMPLATE)
            prepare_template();
        else
            reclaim_for_snapshot();
        park();
        break;
    default:
        debug_log("ignored a frame of unknown type %u", frame->type);
    }
}

bool agent_serve_next_frame(void)
{
    static uint64_t payload[PROTOCOL_PAYLOAD_MAX / 8 + 1] __attribute__((section(".bss.payload")));
    struct protocol_frame frame;
    if (vsock_available() < sizeof frame)
        return false;
    vsock_peek(&frame, sizeof frame);
    if (frame.size > PROTOCOL_PAYLOAD_MAX)
        panic("the host sent a frame of %u bytes", frame.size);
    if (vsock_available() < sizeof frame + frame.size)
        return false;
    vsock_take(&frame, sizeof frame);
    vsock_take(payload, frame.size);
    ((char *)payload)[frame.size] = 0;
    serve(&frame, payload);
    return true;
}

void agent_run(void)
{
    process_default_limits(current->process);
    current->process->files = files_create();
    if (!current->process->files)
        panic("no memory for the agent");
    account_start();

    for (;;) {
        channel_send_closes();
        bool pumped = console_pump();
        if (!list_empty(&watchers) && agent_send_news())
            pumped = true;
        if (agent_serve_next_frame() || pumped)
            continue;
        /* If no other task is ready, the guest goes idle next, and that exit makes the host look anyway. */
        if (scheduler_others_ready())
            vsock_flush();
        wait_uninterrupted(&agent_queue, NO_DEADLINE);
    }
}
