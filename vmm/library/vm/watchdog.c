/*
 * The monitor enforces time limits; this ends a monitor that does not. It looks once a second, and only while
 * there is nothing to read, so a quick job costs it nothing. Time that the monitor spent waiting for a core
 * is not held against it, nor is time in which the caller was away.
 */
#include "common/clock.h"
#include "vm.h"

#define UNSAMPLED (-1)

void watchdog_set(struct mayfly_vm *vm, int64_t patience_ms)
{
    if (!vm->session.ending)
        vm->session.watchdog = (struct vm_watchdog){.patience_ms = patience_ms, .cpu_ms = UNSAMPLED};
}

static void expire(struct mayfly_vm *vm)
{
    if (!vm->session.ending && save_awaits_guest(vm)) {
        vm_end(vm, MAYFLY_CRASHED, "the guest did not pause to be saved");
        return;
    }
    /*
     * A guest that reads nothing can keep END from reaching the monitor, which must not be the host's fault.
     */
    if (!vm->session.ending)
        vm_end(vm, MAYFLY_INTERNAL_ERROR, "the VM's process stopped answering");
    vm_abort(vm);
}

void watchdog_check(struct mayfly_vm *vm)
{
    struct vm_watchdog *watchdog = &vm->session.watchdog;
    if (!watchdog->patience_ms)
        return;
    int64_t now_ms = clock_now_ms();
    if (!watchdog->checked_at_ms)
        watchdog->checked_at_ms = now_ms;
    int64_t charge_ms = now_ms - watchdog->checked_at_ms;
    if (charge_ms < WATCHDOG_PERIOD_MS / 2)
        return;
    watchdog->checked_at_ms = now_ms;
    if (charge_ms > 2 * WATCHDOG_PERIOD_MS)
        charge_ms = 2 * WATCHDOG_PERIOD_MS;

    int64_t cpu_ms = monitor_cpu_ms(&vm->monitor);
    if (monitor_is_busy(&vm->monitor))
        charge_ms = watchdog->cpu_ms == UNSAMPLED ? 0 : cpu_ms - watchdog->cpu_ms;
    watchdog->cpu_ms = cpu_ms;
    watchdog->charged_ms += charge_ms;
    if (watchdog->charged_ms > watchdog->patience_ms)
        expire(vm);
}
