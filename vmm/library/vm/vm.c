/* A VM's life: its creation, the start and end of each session in it, and its limits. */
#include "vm.h"
#include "common/error.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define LONGEST_S 1e9

_Static_assert((uint64_t)MAYFLY_MEMORY_MIB_MAX << 20 <= MACHINE_RAM_MAX - MACHINE_BASE_MAX, "RAM must fit");
_Static_assert((uint64_t)MAYFLY_DISK_MIB_MAX << 20 <= MACHINE_DISK_MAX, "the disk must fit");

struct mayfly_limits mayfly_limits_complete(struct mayfly_limits limits)
{
    if (limits.timeout_s == 0)
        limits.timeout_s = MAYFLY_DEFAULT_TIMEOUT_S;
    if (limits.wall_timeout_s == 0)
        limits.wall_timeout_s = limits.timeout_s > 0 ? 2 * limits.timeout_s + 1 : -1;
    limits.memory_mib = limits.memory_mib ?: MAYFLY_DEFAULT_MEMORY_MIB;
    limits.max_output_bytes = limits.max_output_bytes ?: MAYFLY_DEFAULT_OUTPUT_BYTES;
    limits.max_processes = limits.max_processes ?: MAYFLY_DEFAULT_PROCESSES;
    return limits;
}

bool vm_check_limits(const struct mayfly_limits *limits, struct mayfly_error *error)
{
    if (isnan(limits->timeout_s) || isnan(limits->wall_timeout_s))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a timeout must be a number");
    if (limits->memory_mib > MAYFLY_MEMORY_MIB_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the memory limit can be at most %d MiB",
                           MAYFLY_MEMORY_MIB_MAX);
    if (limits->disk_mib > MAYFLY_DISK_MIB_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the disk can be at most %d MiB",
                           MAYFLY_DISK_MIB_MAX);
    if (limits->max_processes > MAYFLY_PROCESSES_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the limit on processes can be at most %d",
                           MAYFLY_PROCESSES_MAX);
    return true;
}

struct mayfly_vm *vm_create(struct opened_image *image, struct link_start start, int delta_fd,
                            struct mayfly_error *error)
{
    struct mayfly_vm *vm = calloc(1, sizeof *vm);
    if (!vm) {
        error_out_of_memory(error);
        return NULL;
    }
    if (!monitor_start(&vm->monitor, start, image, delta_fd, error)) {
        free(vm);
        return NULL;
    }
    vm->start = start;
    vm->image = image_hold(image);
    vm->session = (struct vm_session){.stopped = true, .reported = true, .reusable = true};
    return vm;
}

void vm_forget_session(struct mayfly_vm *vm)
{
    save_cancel(vm);
    network_end(vm);
    while (vm->process_count)
        process_remove(vm, vm->processes);
    struct buffer *buffers[] = {&vm->frames_out,    &vm->frames_in,  &vm->held,
                                &vm->file_requests, &vm->file_reply, &vm->event_storage};
    for (size_t i = 0; i < sizeof buffers / sizeof(struct buffer *); i++)
        buffer_clear(buffers[i]);
    buffer_trim(&vm->link_in);
    buffer_trim(&vm->link_out);
    vm->session.input_fd = vm->session.signal_fd = -1;
    vm->session.late_input = NULL;
    vm->session.verdict = MAYFLY_ERROR;
}

void vm_destroy(struct mayfly_vm *vm)
{
    if (vm->monitor.pid)
        monitor_discard(&vm->monitor);
    vm_forget_session(vm);
    struct buffer *buffers[] = {&vm->link_out, &vm->link_in,       &vm->frames_out, &vm->frames_in,
                                &vm->held,     &vm->file_requests, &vm->file_reply, &vm->event_storage};
    for (size_t i = 0; i < sizeof buffers / sizeof(struct buffer *); i++)
        buffer_free(buffers[i]);
    image_drop(vm->image);
    free(vm->processes);
    free(vm);
}

static uint64_t to_ns(double seconds)
{
    if (!(seconds > 0))
        return 0;
    uint64_t ns = (uint64_t)((seconds < LONGEST_S ? seconds : LONGEST_S) * 1e9);
    return ns ? ns : 1;
}

/* The watchdog's measure is coarse, hence the extra quarter. */
static int64_t patience_ms_for(struct link_alarm alarm)
{
    int64_t wall_ms = (int64_t)(alarm.wall_ns / 1000000);
    return alarm.wall_ns ? wall_ms + wall_ms / 4 + WATCHDOG_GRACE_MS : 0;
}

static bool draw_entropy(struct link_begin *begin, const struct mayfly_limits *limits)
{
    if (!limits->seeded)
        return TEMP_FAILURE_RETRY(getrandom(begin->entropy, sizeof begin->entropy, 0)) ==
               sizeof begin->entropy;
    for (uint64_t half = 0; half < 2; half++) {
        uint64_t input[] = {limits->seed, half};
        struct hash hash = hash_bytes(input, sizeof input);
        memcpy(begin->entropy + half * sizeof hash, &hash, sizeof hash);
    }
    return true;
}

static void configure(struct mayfly_vm *vm, uint16_t more_flags, uint32_t max_processes)
{
    vm->session.configure_flags |= more_flags;
    struct protocol_frame frame = {
        .type = PROTOCOL_CONFIGURE, .flags = vm->session.configure_flags, .id = max_processes};
    vm_submit(vm, frame, (struct mayfly_bytes){0}, (struct mayfly_bytes){0});
}

bool vm_begin(struct mayfly_vm *vm, const struct mayfly_limits *limits, enum mayfly_lifetime lifetime,
              struct mayfly_bytes state, struct mayfly_error *error)
{
    bool sandbox = lifetime == MAYFLY_UNTIL_RELEASE;
    struct mayfly_limits complete = mayfly_limits_complete(*limits);
    uint64_t output_limit = complete.max_output_bytes;
    vm->session = (struct vm_session){
        .lifetime = lifetime,
        .memory_mib = complete.memory_mib,
        .debug = limits->debug,
        .main_process = MAYFLY_MAIN,
        .input_fd = -1,
        .signal_fd = -1,
        .output_left = sandbox ? UINT64_MAX : output_limit,
        .log_left = VM_LOG_BYTES_MAX,
        .message_limit = output_limit > VM_MESSAGE_BYTES_MIN ? output_limit : VM_MESSAGE_BYTES_MIN,
        .spoiled = sandbox || !vm->start.reusable,
    };
    vm->session_count++;
    *vm->detail = '\0';

    struct link_begin begin = {.memory_limit_bytes = (uint64_t)vm->session.memory_mib << 20};
    if (!sandbox)
        begin.alarm =
            (struct link_alarm){to_ns(complete.timeout_s), to_ns(complete.wall_timeout_s), .fatal = true};
    if (!draw_entropy(&begin, limits))
        return error_from_errno(error, "cannot draw random bytes");
    if (!cgroup_limit_memory(&vm->monitor, vm->session.memory_mib, error) ||
        !state_decode(vm, state, error) || !network_begin(vm, limits->network, error))
        return false;
    link_send(vm, LINK_BEGIN, &begin, sizeof begin);
    vm->session.alarm_patience_ms = patience_ms_for(begin.alarm);
    watchdog_set(vm, vm->session.alarm_patience_ms);

    uint16_t flags = (lifetime == MAYFLY_UNTIL_EXIT ? PROTOCOL_FINISH_ON_EXIT : 0) |
                     (limits->debug ? PROTOCOL_DEBUG : 0) | (limits->network ? PROTOCOL_NETWORK : 0);
    configure(vm, flags, vm->start.mode == LINK_DELTA ? 0 : complete.max_processes);
    channels_resume(vm);
    return true;
}

void vm_configure(struct mayfly_vm *vm, uint16_t more_flags)
{
    configure(vm, more_flags, 0);
}

void mayfly_vm_stop(struct mayfly_vm *vm)
{
    if (vm->session.ending || vm->session.stopped)
        return;
    link_send(vm, LINK_END, NULL, 0);
    buffer_clear(&vm->frames_out);
    watchdog_set(vm, WATCHDOG_GRACE_MS);
    vm->session.ending = true;
}

void vm_end(struct mayfly_vm *vm, enum mayfly_status status, const char *format, ...)
{
    mayfly_vm_stop(vm);
    if (vm->session.verdict != MAYFLY_OK)
        return;
    vm->session.verdict = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(vm->detail, sizeof vm->detail, format, arguments);
    va_end(arguments);
    for (char *character = vm->detail; *character; character++)
        if ((unsigned char)*character < ' ' || (unsigned char)*character > '~')
            *character = *character == '\n' ? ' ' : '?';
}

void vm_abort(struct mayfly_vm *vm)
{
    if (vm->monitor.pid)
        monitor_kill(&vm->monitor);
    vm->session.stopped = vm->session.spoiled = true;
}

void vm_out_of_memory(struct mayfly_vm *vm)
{
    vm_end(vm, MAYFLY_INTERNAL_ERROR, "the host is out of memory");
    vm_abort(vm);
}

void vm_set_alarm(struct mayfly_vm *vm, double timeout_s, double wall_timeout_s, bool fatal)
{
    if (vm->session.ending || vm->session.stopped)
        return;
    struct link_alarm alarm = {.cpu_ns = to_ns(timeout_s), .wall_ns = to_ns(wall_timeout_s), .fatal = fatal};
    link_send(vm, LINK_ALARM, &alarm, sizeof alarm);
    vm->session.alarm_patience_ms = patience_ms_for(alarm);
    if (!vm->save)
        watchdog_set(vm, vm->session.alarm_patience_ms);
    vm->session.watchdog.answers_owed++;
}

void mayfly_vm_set_alarm(struct mayfly_vm *vm, double timeout_s, double wall_timeout_s)
{
    vm_set_alarm(vm, timeout_s, wall_timeout_s, false);
}

void mayfly_vm_hold(struct mayfly_vm *vm, bool held)
{
    if (vm->session.ending || vm->session.stopped || vm->session.held == held)
        return;
    vm->session.held = held;
    link_send(vm, LINK_HOLD, &(uint32_t){held}, sizeof(uint32_t));
}

bool mayfly_vm_is_busy(const struct mayfly_vm *vm)
{
    return !vm->session.stopped && monitor_state(&vm->monitor) == MONITOR_BUSY;
}

void mayfly_vm_set_nice(struct mayfly_vm *vm, int nice)
{
    monitor_set_nice(&vm->monitor, nice);
    if (nice)
        vm->session.spoiled = true;
}

int mayfly_vm_pid(const struct mayfly_vm *vm)
{
    return vm->monitor.pid;
}
