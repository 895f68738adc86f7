/*
 * The loop that runs a job. Each pass reads the library's messages, serves both vsock queues and looks at the
 * clock. Then it runs the guest until its next exit. If the guest is idle, it sleeps instead, and no periodic
 * timer wakes it.
 */
#include "job.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "clock.h"
#include "disk.h"
#include "hot_set.h"
#include "kick.h"
#include "peer.h"
#include "point.h"
#include "reset.h"
#include "snapshot.h"
#include "vm.h"
#include "working_set.h"

#define TICK_NS (MACHINE_TICK_US * 1000ull)

void job_stop(struct job *job, enum link_reason reason)
{
    if (job->stopped)
        return;
    job->stopped = true;
    job->reason = reason;
}

void job_crash(struct job *job, const char *format, ...)
{
    if (job->stopped)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->detail, sizeof(job->detail), format, arguments);
    va_end(arguments);
    job_stop(job, LINK_CRASHED);
}

static void crash_if(struct job *job, const char *problem)
{
    if (problem)
        job_crash(job, "%s", problem);
}

/* Without a starting point, this also makes the comparison that reset_vm needs. */
static struct link_usage usage(const struct job *job, const uint64_t *written)
{
    struct link_usage used = meter_read(&job->meter);
    used.memory_bytes = point_usage().memory_bytes + vm.ram.size - vm.ram.base_size;
    if (point_is_taken() || memory_base_is_copy())
        return used;
    for (uint64_t i = 0; i < ram_bitmap_words(vm.ram.base_size); i++) {
        if (written[i])
            used.memory_bytes += __builtin_popcountll(written[i]) * MACHINE_PAGE_SIZE;
    }
    used.memory_bytes -= hot_set_compare(job->setting->template, written) * MACHINE_PAGE_SIZE;
    return used;
}

static void send_usage(const struct job *job, enum link_type type)
{
    struct link_usage used = usage(job, memory_written());
    peer_send(type, &used, sizeof(used), NULL, 0);
}

static void offer_point(struct job *job)
{
    struct link_usage used = usage(job, memory_written());
    job->wants_point = false;
    if (!job->setting->reusable || !point_is_worthwhile(&job->point_terms, used)) {
        peer_send(LINK_DECLINED, NULL, 0, NULL, 0);
        return;
    }
    crash_if(job, point_take(job->setting->template, used));
    job_stop(job, LINK_AT_POINT);
}

static void take_messages(struct job *job)
{
    struct peer_message message;
    while (!job->stopped && peer_next(&message)) {
        if (message.type == LINK_END) {
            job_stop(job, LINK_ENDED);
        } else if (message.type == LINK_SAVE) {
            job->wants_save = true;
        } else if (message.type == LINK_POINT) {
            job->wants_point = true;
            job->point_terms = message.point;
        } else if (message.type == LINK_ALARM) {
            meter_set_alarm(&job->meter, &message.alarm);
            send_usage(job, LINK_USAGE);
        } else if (message.type == LINK_CAUGHT_UP) {
            job->excuse.state = EXCUSE_REFUSED;
        } else if (message.type == LINK_PAGES) {
            working_set_prepare(&message.pages);
        } else if (message.type == LINK_LIST_PAGES) {
            job->wants_pages = true;
        } else if (message.type == LINK_HOLD) {
            job->held = message.hold;
        } else if (message.type == LINK_EXTEND) {
            meter_extend(&job->meter, message.extension_ns);
        } else {
            peer_fault("the library began a job while another was running");
        }
    }
}

static void raise_interrupt(struct job *job)
{
    vm_shared_page()->interrupt_pending = 1;
    job->wants_injection = true;
}

/*
 * A guest that goes idle for want of transmit buffers does so with a deadline, and getting some back wakes
 * it. To wake any other for that would double the exits of each message that it sends and awaits an answer
 * to.
 */
static bool is_woken_by_buffers(const struct job *job)
{
    return job->buffers_returned && job->wake_ns != CLOCK_NEVER;
}

/*
 * Takes the guest's output, and then gives it its input. A snapshot is taken between the two, so it holds
 * neither output that is still unsent nor input that came after the request to save.
 */
static void serve_device(struct job *job)
{
    crash_if(job, vsock_take(&vm.vsock, &vm.ram, &peer_output, false, &job->buffers_returned));
    if (job->guest == JOB_PARKED && !job->stopped) {
        if (job->wants_save)
            crash_if(job, snapshot_save(job->setting->template, job->setting->cpu));
        else if (job->wants_point)
            offer_point(job);
        job->wants_save = false;
        job->guest = JOB_RETURNING;
    }
    if (job->guest == JOB_IDLE && !is_woken_by_buffers(job))
        excuse_ask_with_output(&job->excuse);
    if (peer_flush())
        vsock_forwarded(&vm.vsock);

    bool received = false;
    crash_if(job, vsock_give(&vm.vsock, &vm.ram, &peer_input, &received));
    if (received)
        raise_interrupt(job);
}

static void check_alarm(struct job *job, uint64_t now_ns)
{
    if (!meter_alarm_is_due(&job->meter, now_ns))
        return;
    if (job->meter.fatal)
        job_stop(job, LINK_TIMED_OUT);
    else
        send_usage(job, LINK_ALARMED);
}

static void idle(struct job *job, uint64_t now_ns)
{
    struct machine_page *page = vm_shared_page();
    if (is_woken_by_buffers(job))
        page->interrupt_pending = 1;
    if (!page->interrupt_pending && now_ns < job->wake_ns) {
        meter_sleep(&job->meter, job->wake_ns, excuse_holds(&job->excuse));
        job->tick_ns = clock_ns(CLOCK_MONOTONIC) + TICK_NS;
        return;
    }
    job->buffers_returned = false;
    job->guest = JOB_RETURNING;
}

static void inject_interrupt(struct job *job)
{
    if (job->guest == JOB_RETURNING)
        job->wants_injection = false;
    if (job->wants_injection && vm.run->ready_for_interrupt_injection) {
        peer_must(ioctl(vm.vcpu_fd, KVM_INTERRUPT, &(struct kvm_interrupt){MACHINE_INTERRUPT_VECTOR}),
                  "interrupt the guest");
        job->wants_injection = false;
    }
    vm.run->request_interrupt_window = job->wants_injection;
}

static void run_guest(struct job *job, uint64_t now_ns)
{
    struct machine_page *page = vm_shared_page();
    if (now_ns >= job->timer_ns) {
        job->timer_ns = CLOCK_NEVER;
        raise_interrupt(job);
    }
    if (now_ns >= job->tick_ns) {
        job->tick_ns = now_ns + TICK_NS;
        peer_poll(0);
        if (page->wants_ticks || page->interrupt_pending)
            raise_interrupt(job);
    }
    inject_interrupt(job);
    kick_by(clock_earlier(clock_earlier(job->tick_ns, job->timer_ns), job->meter.check_ns), now_ns);

    page->realtime_ns = clock_ns(CLOCK_REALTIME);
    page->monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    page->absent_ns = meter_absent_ns(&job->meter, page->monotonic_ns);
    job->guest = JOB_RUNNING;
    job_enter_guest(job);
}

static void start(struct job *job, const struct link_begin *begin)
{
    meter_start(&job->meter, &begin->alarm, point_usage());
    excuse_start(&job->excuse);
    job->tick_ns = clock_ns(CLOCK_MONOTONIC) + TICK_NS;

    uint64_t base_size = job->setting->template ? job->setting->template->base_size : MACHINE_BOOT_RAM;
    uint64_t growth = begin->memory_limit_bytes;
    if (growth > MACHINE_RAM_MAX - base_size)
        growth = MACHINE_RAM_MAX - base_size;
    job->ram_limit_bytes = base_size + growth / MACHINE_CHUNK_SIZE * MACHINE_CHUNK_SIZE;
    if (job->ram_limit_bytes < vm.ram.size) /* a saved sandbox keeps what it had */
        job->ram_limit_bytes = vm.ram.size;

    struct machine_page *page = vm_shared_page();
    page->generation++;
    page->tsc_khz = vm.tsc_khz;
    page->ram_bytes = vm.ram.size;
    page->ram_limit_bytes = job->ram_limit_bytes;
    page->disk_limit_bytes = disk.limit;
    page->disk_bytes = disk.size;
    memcpy(page->entropy, begin->entropy, sizeof(page->entropy));
}

/* A VM is not used again if its guest broke a rule, or may have left KVM with unfinished work. */
static bool can_be_reused(const struct job *job)
{
    return job->setting->reusable && job->reason != LINK_CRASHED && job->reason != LINK_OUT_OF_MEMORY &&
           (job->in_call || vm.can_cancel_triple_fault) && vcpu_settle();
}

static bool finish(struct job *job)
{
    const char *problem = vsock_take(&vm.vsock, &vm.ram, &peer_output, true, &job->buffers_returned);
    if (problem && job->reason == LINK_FINISHED) {
        job->stopped = false;
        job_crash(job, "%s", problem);
    }

    bool reusable = can_be_reused(job);
    const uint64_t *written = memory_written();
    struct link_stopped stopped = {
        .usage = job->reason == LINK_AT_POINT ? point_usage() : usage(job, written),
        .reason = job->reason,
        .reusable = reusable && (point_is_taken() ? point_can_return()
                                                  : reset_is_possible(job->setting->template, written)),
    };
    if (job->wants_pages)
        working_set_send(written);
    peer_send(LINK_STOPPED, &stopped, sizeof(stopped), job->detail, strlen(job->detail));
    if (stopped.reusable) {
        if (point_is_taken())
            point_return(written);
        else
            reset_vm(job->setting->template, written);
        peer_end_job();
    }
    return stopped.reusable;
}

bool job_run(const struct job_setting *setting, const struct link_begin *begin)
{
    struct job job = {.setting = setting, .guest = JOB_RETURNING, .timer_ns = CLOCK_NEVER};
    start(&job, begin);
    while (!job.stopped) {
        kick_clear();
        take_messages(&job);
        if (!job.stopped)
            serve_device(&job);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        check_alarm(&job, now_ns);
        if (job.stopped)
            break;
        if (job.guest == JOB_IDLE)
            idle(&job, now_ns);
        else if (job.held && vsock_bytes_are_empty(&peer_input)) /* or the release could stick behind input */
            peer_poll(CLOCK_NEVER);
        else
            run_guest(&job, now_ns);
    }
    return finish(&job);
}
