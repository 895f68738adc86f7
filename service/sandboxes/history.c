/*
 * At each step the host's kernel says how much CPU time the VM's process has had. If that is next to none,
 * nothing in the guest has changed: it is left asleep, and the last sample counts once more.
 */
#include "service/sandboxes/history.h"

#include "common/report.h"
#include "service/sandboxes/files.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define QUIET_CPU_S 0.001
#define SHORTEST_SPAN_S 1.0 /* over less, a share of the CPU says little */

enum {
    SAMPLES_MAX = 24 * 3600 / HISTORY_STEP_S,
};

struct mark {
    double at_s, cpu_s;
};

struct history {
    struct buffer samples;
    struct event *timer;
    clockid_t cpu_clock;
    struct mark earlier, last; /* of the last two steps */
    double measured_cpu_s;     /* when the guest last answered; negative if this VM has yet to */
    bool is_measuring;
};

static struct mark mark_now(const struct history *history)
{
    struct timespec cpu;
    bool is_there = clock_gettime(history->cpu_clock, &cpu) == 0;
    return (struct mark){clock_now_s(),
                         is_there ? (double)cpu.tv_sec + (double)cpu.tv_nsec / 1e9 : history->last.cpu_s};
}

static float percent_between(struct mark from, struct mark to)
{
    return (float)fmin(100, 100 * (to.cpu_s - from.cpu_s) / fmax(to.at_s - from.at_s, SHORTEST_SPAN_S));
}

static uint64_t number_after(const struct buffer *text, const char *label)
{
    const char *found = strstr(buffer_data(text), label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint32_t at_most_mib(uint64_t kib, uint32_t mib)
{
    return kib < mib * 1024ULL ? kib : mib * 1024ULL;
}

/* Only the guest knows which pages are in use. If it will not say, the host's count of them stands in. */
bool history_measure(struct sandbox *sandbox, struct sample *sample, struct mayfly_error *error)
{
    SCOPED(files_end) struct files files = {.call.is_passive = true, .max_bytes = 4096};
    if (!files_begin(&files, sandbox, true, error) || !call_measure(&files.call, error))
        return false;
    uint64_t memory_kib = sandbox->usage.memory_kib;
    if (files_do(&files, MAYFLY_FILE_READ, "/proc/meminfo", error))
        memory_kib =
            number_after(&files.content, "MemTotal:") - number_after(&files.content, "MemAvailable:");
    else if (!files.error_number)
        return false;
    uint64_t disk_kib = memory_kib;
    if (files_do(&files, MAYFLY_FILE_READ, "/sys/fs/mayfly/disk_used_bytes", error))
        disk_kib = number_after(&files.content, "") / 1024;
    else if (!files.error_number)
        return false;

    const struct history *history = sandbox->history;
    const struct mayfly_limits *limits = &sandbox->limits;
    struct mark now = mark_now(history);
    *sample = (struct sample){
        .at_s = clock_epoch_s(),
        .cpu_percent = percent_between(
            now.at_s - history->last.at_s < SHORTEST_SPAN_S ? history->earlier : history->last, now),
        .memory_kib = at_most_mib(memory_kib, limits->memory_mib),
        .disk_kib = at_most_mib(disk_kib, limits->disk_mib ?: limits->memory_mib),
        .count = 1};
    return true;
}

static void keep(struct history *history, struct sample sample)
{
    if (history->samples.size == SAMPLES_MAX * sizeof sample)
        buffer_consume(&history->samples, sizeof sample);
    buffer_append(&history->samples, &sample, sizeof sample);
}

static void take_step(struct history *history)
{
    history->earlier = history->last;
    history->last = mark_now(history);
}

static void measure_and_keep(void *argument)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = argument;
    struct history *history = sandbox->history;
    struct sample sample;
    if (history_measure(sandbox, &sample, &(struct mayfly_error){0})) {
        keep(history, sample);
        take_step(history);
        history->measured_cpu_s = history->last.cpu_s;
    }
    history->is_measuring = false;
}

static void repeat_last(struct history *history)
{
    struct sample *last = (struct sample *)(history->samples.data + history->samples.size) - 1;
    double now_s = clock_epoch_s();
    if (!last->cpu_percent && fabs(last->at_s + last->count * HISTORY_STEP_S - now_s) < 1)
        last->count++;
    else
        keep(history, (struct sample){now_s, 0, last->memory_kib, last->disk_kib, 1});
    take_step(history);
}

/* All sandboxes' timers fall due together, so the server wakes once for them all. */
static void set_timer(struct history *history)
{
    double now_s = clock_now_s(), delay_s = (floor(now_s / HISTORY_STEP_S) + 1) * HISTORY_STEP_S - now_s;
    fiber_set_timer(history->timer, delay_s < SHORTEST_SPAN_S ? delay_s + HISTORY_STEP_S : delay_s);
}

static void on_timer(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct sandbox *sandbox = argument;
    struct history *history = sandbox->history;
    set_timer(history);
    if (history->is_measuring)
        return;
    if (history->measured_cpu_s >= 0 && mark_now(history).cpu_s - history->measured_cpu_s < QUIET_CPU_S)
        repeat_last(history);
    else if ((history->is_measuring = fiber_start(measure_and_keep, sandbox)))
        sandbox_hold(sandbox);
}

void history_start(struct sandbox *sandbox)
{
    if (!sandbox->history) {
        sandbox->history = allocated(calloc(1, sizeof *sandbox->history));
        sandbox->history->timer = allocated(evtimer_new(fiber_loop(), on_timer, sandbox));
    }
    struct history *history = sandbox->history;
    history->last = (struct mark){0};
    history->measured_cpu_s = -1;
    if (clock_getcpuclockid(mayfly_vm_pid(sandbox->vm), &history->cpu_clock) != 0)
        return; /* its process has died already */
    history->earlier = history->last = mark_now(history);
    set_timer(history);
}

void history_stop(struct sandbox *sandbox)
{
    event_del(sandbox->history->timer);
}

void history_free(struct history *history)
{
    if (!history)
        return;
    event_free(history->timer);
    buffer_free(&history->samples);
    free(history);
}

const struct sample *history_samples(const struct sandbox *sandbox, size_t *count)
{
    *count = sandbox->history ? sandbox->history->samples.size / sizeof(struct sample) : 0;
    return *count ? (const struct sample *)sandbox->history->samples.data : NULL;
}
