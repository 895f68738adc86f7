/*
 * The monitor enforces time limits. The watchdog ends a VM whose monitor does not, so that no wait for one is
 * endless. It looks at the monitor's process about once a second, so a quick job costs it nothing, and it
 * ends the VM when the monitor:
 *
 * - has outlasted its patience, which is the time that a job, an alarm, a save or a stop may take;
 * - has been stopped by a signal for WATCHDOG_GRACE_MS, unless a job or an alarm has set it a time limit;
 * - has owed an answer to mayfly_vm_set_alarm for as long;
 * - has been waiting for a core or the disk for STUCK_MS without running at all.
 *
 * Otherwise, time that the monitor spent waiting for a core is not counted against it, nor is time in which
 * the caller was away or was holding the VM.
 */
#include "common/clock.h"
#include "vm.h"

#define STUCK_MS (300 * 1000)
#define DISK_MS_PER_MIB 50

/*
 * A request waits behind any data that the guest has not read yet. A guest that is still running may well get
 * round to that, so its CPU time counts this many times less than silence: it has two minutes.
 */
#define RUNNING_DISCOUNT 24

void watchdog_set(struct mayfly_vm *vm, int64_t patience_ms)
{
    struct vm_watchdog *watchdog = &vm->session.watchdog;
    if (vm->session.ending)
        return;
    watchdog->patience_ms = patience_ms;
    watchdog->charged_ms = 0;
    if (!watchdog->answers_owed) /* the time since the last look belongs to no wait */
        watchdog->checked_at_ms = 0;
}

int64_t watchdog_disk_patience_ms(const struct mayfly_vm *vm)
{
    return (int64_t)vm->start.disk_mib * DISK_MS_PER_MIB;
}

/* A guest can keep a request from reaching the monitor, and that must not pass for the host's fault. */
static void expire(struct mayfly_vm *vm, bool guest_may_be_cause)
{
    if (!vm->session.ending && guest_may_be_cause && save_awaits_guest(vm)) {
        vm_end(vm, MAYFLY_CRASHED, "the guest did not pause to be saved");
        return;
    }
    const struct vm_watchdog *watchdog = &vm->session.watchdog;
    if (!vm->session.ending && guest_may_be_cause && watchdog->silent_ms > WATCHDOG_GRACE_MS)
        vm_end(vm, MAYFLY_CRASHED, "the guest stopped taking requests");
    else if (!vm->session.ending)
        vm_end(vm, MAYFLY_INTERNAL_ERROR, "the VM's process stopped answering");
    vm_abort(vm);
}

void watchdog_check(struct mayfly_vm *vm, bool quiet)
{
    struct vm_watchdog *watchdog = &vm->session.watchdog;
    int64_t now_ms = clock_now_ms(), passed_ms = now_ms - watchdog->checked_at_ms;
    if (!watchdog->checked_at_ms) {
        watchdog->checked_at_ms = now_ms;
        watchdog->cpu_ms = -1;
        return;
    }
    if (passed_ms < WATCHDOG_PERIOD_MS / 2)
        return;
    if (passed_ms > WATCHDOG_PERIOD_MS)
        passed_ms = WATCHDOG_PERIOD_MS;

    enum monitor_state state = monitor_state(&vm->monitor);
    int64_t cpu_ms = monitor_cpu_ms(&vm->monitor);
    int64_t ran_ms = watchdog->cpu_ms < 0 ? 0 : cpu_ms - watchdog->cpu_ms;
    watchdog->checked_at_ms = now_ms;
    watchdog->cpu_ms = cpu_ms;

    bool held = vm->session.held && !vm->session.ending && state == MONITOR_ASLEEP;
    bool idle = quiet && state != MONITOR_BUSY && !held;
    if (watchdog->patience_ms && quiet)
        watchdog->charged_ms += idle ? passed_ms : ran_ms;
    if (watchdog->answers_owed)
        watchdog->silent_ms += idle ? passed_ms : ran_ms / RUNNING_DISCOUNT;
    watchdog->stopped_ms = state == MONITOR_STOPPED && (!watchdog->patience_ms || vm->save)
                               ? watchdog->stopped_ms + passed_ms
                               : 0;
    watchdog->stuck_ms = state == MONITOR_BUSY && !ran_ms ? watchdog->stuck_ms + passed_ms : 0;

    bool stuck = watchdog->stuck_ms > STUCK_MS;
    if (stuck || watchdog->charged_ms > watchdog->patience_ms || watchdog->silent_ms > WATCHDOG_GRACE_MS ||
        watchdog->stopped_ms > WATCHDOG_GRACE_MS)
        expire(vm, !stuck && state != MONITOR_STOPPED);
}
