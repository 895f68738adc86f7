/*
 * Waits for a VM's next event. A job that fits the socket costs one send, one poll and one receive. A
 * blocking receive would save the poll, but Linux also wakes it, for nothing, when the monitor reads.
 */
#include "common/clock.h"
#include "vm.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define READS_PER_CALL 16 /* past its timeout, so that a chattering guest cannot hold an event loop */

static void forward_input(struct mayfly_vm *vm)
{
    char block[PROTOCOL_PAYLOAD_MAX / 2];
    ssize_t got = read(vm->session.input_fd, block, sizeof block);
    if (got > 0) {
        mayfly_vm_write_input(vm, vm->session.main_process, (struct mayfly_bytes){block, got});
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        mayfly_vm_close_input(vm, vm->session.main_process);
        vm->session.input_fd = -1;
    }
}

static void forward_signal(struct mayfly_vm *vm)
{
    uint8_t signal;
    ssize_t got = read(vm->session.signal_fd, &signal, 1);
    if (got > 0 && signal == SIGWINCH && vm->session.has_terminal)
        vm_copy_window(vm, vm->session.input_fd);
    else if (got > 0)
        mayfly_vm_signal(vm, vm->session.main_process, signal, true);
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        vm->session.signal_fd = -1;
}

/*
 * The guest is waiting, and the caller has seen all that it said. If there is nothing to give it, then from
 * now on it waits at its own expense.
 */
static void answer_waiting(struct mayfly_vm *vm)
{
    struct pollfd input = {.fd = vm->session.input_fd, .events = POLLIN};
    if (input.fd >= 0 && channels_want_input(vm) && poll(&input, 1, 0) > 0)
        forward_input(vm);
    if (!vm->frames_out.size)
        link_send(vm, LINK_CAUGHT_UP, NULL, 0);
    vm->session.guest_waits = false;
}

/* True if the socket may have something to read. */
static bool wait_for_monitor(struct mayfly_vm *vm, int timeout_ms)
{
    if (timeout_ms < 0 || timeout_ms > WATCHDOG_PERIOD_MS)
        timeout_ms = WATCHDOG_PERIOD_MS;
    struct pollfd watched[] = {
        {.fd = vm->monitor.socket, .events = link_has_output(vm) ? POLLIN | POLLOUT : POLLIN},
        {.fd = channels_want_input(vm) ? vm->session.input_fd : -1, .events = POLLIN},
        {.fd = vm->session.signal_fd, .events = POLLIN},
        {.fd = vm->broker ? mayfly_vm_fd(vm) : -1, .events = POLLIN},
    };
    if (poll(watched, sizeof watched / sizeof *watched, timeout_ms) <= 0)
        return false;
    if (watched[1].revents)
        forward_input(vm);
    if (watched[2].revents)
        forward_signal(vm);
    return watched[0].revents & ~POLLOUT;
}

/* A thousand sandboxes must not each keep the memory of their largest burst. */
static void trim_buffers(struct mayfly_vm *vm)
{
    buffer_trim(&vm->link_in);
    buffer_trim(&vm->link_out);
    buffer_trim(&vm->frames_in);
    buffer_trim(&vm->frames_out);
    buffer_trim(&vm->file_reply);
    buffer_clear(&vm->event_storage);
    for (uint32_t i = 0; i < vm->process_count; i++)
        buffer_trim(&vm->processes[i].incoming);
}

bool mayfly_vm_next_event(struct mayfly_vm *vm, struct mayfly_event *event, int timeout_ms)
{
    int64_t deadline_ms = timeout_ms > 0 ? clock_now_ms() + timeout_ms : 0;
    for (unsigned late_reads = 0;;) {
        link_flush(vm);
        if (link_take_event(vm, event))
            return true;
        if (vm->session.reported)
            return false;
        if (vm->session.guest_waits && vm->session.returns_on_wait && !vm->frames_out.size &&
            !vm->session.ending)
            return false;
        if (vm->session.guest_waits)
            answer_waiting(vm);
        link_flush(vm); /* what was read may have brought credit */
        network_serve(vm);

        int64_t left_ms = timeout_ms > 0 ? deadline_ms - clock_now_ms() : timeout_ms;
        bool late = timeout_ms >= 0 && left_ms <= 0;
        if (late && late_reads++ == READS_PER_CALL)
            return false;
        bool received = (late || wait_for_monitor(vm, (int)left_ms)) && link_receive(vm);
        if (!vm->session.stopped && (!received || vm->session.watchdog.answers_owed))
            watchdog_check(vm, !received);
        if (late && !received && !vm->session.stopped) {
            trim_buffers(vm);
            return false;
        }
    }
}
