/* Shows a run's progress on stderr: a bar on a terminal, and elsewhere a line now and then. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "grader/pipeline.h"

struct progress {
    uint64_t total_rows; /* 0 if unknown */
    bool checks, redraws, is_drawn, has_baseline;
    double baseline_s;
    struct pipeline_progress baseline;
};

/* `checks` says that the rows are problems. No bar is drawn if the result rows go to a terminal too, since
 * they would tear it. */
void progress_start(struct progress *progress, uint64_t total_rows, bool checks, bool results_on_terminal);
int progress_interval_ms(const struct progress *progress);
void progress_show(struct progress *progress, struct pipeline_progress now);
void progress_clear(struct progress *progress);

#endif
