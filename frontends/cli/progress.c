/* Rates count from the first report, so that they leave out the start-up and a resumed run's earlier rows. */
#include "frontends/cli/progress.h"

#include "common/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_COLUMNS 16
#define REDRAW_MS 200
#define LOG_MS 30000

void progress_start(struct progress *progress, uint64_t total_rows, bool checks, bool results_on_terminal)
{
    *progress = (struct progress){
        .total_rows = total_rows, .checks = checks, .redraws = isatty(STDERR_FILENO) && !results_on_terminal};
}

int progress_interval_ms(const struct progress *progress)
{
    return progress->redraws || !progress->has_baseline ? REDRAW_MS : LOG_MS;
}

static void describe(struct buffer *line, const struct progress *progress, struct pipeline_progress now)
{
    if (progress->total_rows) {
        double share = now.rows / progress->total_rows;
        buffer_append_byte(line, '[');
        for (int column = 0; column < BAR_COLUMNS; column++)
            buffer_append_byte(line, column + 0.5 < share * BAR_COLUMNS ? '#' : '.');
        buffer_printf(line, "] %3d%%  ", (int)(100 * share));
    }
    double elapsed_s = clock_now_s() - progress->baseline_s, rows = now.rows - progress->baseline.rows;
    double rate = (now.samples - progress->baseline.samples) / elapsed_s;
    buffer_printf(line, "%" PRIu64 " %s, %" PRIu64 " %s, %.*f/s", now.samples,
                  progress->checks ? "checked" : "graded", now.passed, progress->checks ? "ok" : "passed",
                  rate < 10, rate);
    if (progress->total_rows > now.rows && rows > 0) {
        uint64_t left_s = ceil((progress->total_rows - now.rows) * elapsed_s / rows);
        buffer_printf(line, ", %" PRIu64 ":%02u:%02u left", left_s / 3600, (unsigned)(left_s / 60 % 60),
                      (unsigned)(left_s % 60));
    }
}

void progress_show(struct progress *progress, struct pipeline_progress now)
{
    if (now.samples == progress->baseline.samples) /* a resumed run may still be skipping rows */
        progress->baseline.rows = now.rows;
    if (!progress->has_baseline) {
        progress->has_baseline = true;
        progress->baseline = now;
        progress->baseline_s = clock_now_s();
        return;
    }
    if (!progress->redraws && !progress->total_rows) /* a program that pipes rows in may be idle for hours */
        return;
    struct buffer line = {0};
    describe(&line, progress, now);
    struct winsize window;
    if (progress->redraws && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col &&
        line.size >= window.ws_col)
        buffer_truncate(&line, window.ws_col - 1);
    fprintf(stderr, progress->redraws ? "\r%s\033[K" : "%s\n", line.data);
    progress->is_drawn = progress->redraws;
    buffer_free(&line);
}

void progress_clear(struct progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}
