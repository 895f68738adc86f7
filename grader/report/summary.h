/* The totals of a run. They are read from the result rows, so a resumed run counts its earlier rows too. */
#ifndef GRADER_REPORT_SUMMARY_H
#define GRADER_REPORT_SUMMARY_H

#include "grader/formats/problem_set.h"
#include "grader/judges/options.h"
#include "grader/judges/outcome.h"
#include "grader/report/tasks.h"

#define SUMMARY_MODULES_MAX 50
#define SUMMARY_WARNINGS_MAX 20
#define SUMMARY_HARDEST_MAX 20

struct summary {
    struct problem_set *problems;
    uint64_t samples, verdicts[VERDICT_COUNT];
    double reward_sum;
    bool has_base;
    uint64_t base_passed;
    struct summary_module {
        char name[64];
        uint64_t samples;
    } modules[SUMMARY_MODULES_MAX];
    size_t module_count;
    struct summary_warning {
        char text[200];
        uint64_t samples;
    } warnings[SUMMARY_WARNINGS_MAX + 1]; /* one more counts those that did not fit */
    size_t warning_count;
    char first_unjudged[300]; /* the line and cause of the first row that was not judged */
    struct tasks tasks;
    double started_s;

    /* These are complete only after summary_finish. */
    uint64_t task_count;
    size_t tasks_without_samples;
    struct summary_estimate {
        unsigned k;   /* 0 ends the list */
        bool too_few; /* some task has fewer than k samples */
        long double all, base;
    } estimates[GRADE_K_MAX + 1];
    struct task hardest[SUMMARY_HARDEST_MAX];
    size_t hardest_count;
    double seconds;
};

void summary_start(struct summary *summary, struct problem_set *problems, const unsigned k[GRADE_K_MAX]);
void summary_add(struct summary *summary, yyjson_val *result);

/* The same for a result that does not name its task itself. With NULL, it is a task by itself. */
void summary_add_to_task(struct summary *summary, yyjson_val *result, const struct mayfly_bytes *task);

/* Works out pass@k and the hardest tasks, and frees what the summary holds. */
void summary_finish(struct summary *summary);

uint64_t summary_judged(const struct summary *summary);
void summary_write_json(struct buffer *text, const struct summary *summary);
void summary_write_table(struct buffer *text, const struct summary *summary);

/* Returns VERDICT_COUNT if the value is not a result row. */
enum verdict summary_verdict_of(yyjson_val *result);

#endif
