/* Adds up result rows, and writes the totals as JSON or a table. Unjudged rows count toward no score. */
#include "grader/report/summary.h"

#include "common/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void summary_start(struct summary *summary, struct problem_set *problems, const unsigned k[GRADE_K_MAX])
{
    static const unsigned usual[GRADE_K_MAX] = {1, 10, 100};
    k = k[0] ? k : usual;
    *summary = (struct summary){.problems = problems, .started_s = clock_now_s()};
    for (size_t i = 0, count = 0; i < GRADE_K_MAX && k[i]; i++) {
        size_t earlier = 0;
        while (k[earlier] != k[i])
            earlier++;
        if (earlier == i)
            summary->estimates[count++].k = k[i];
    }
}

/* Returns the unbiased estimate 1 - C(n - c, k) / C(n, k), worked out as a product that cannot overflow. */
static long double pass_at(unsigned k, uint32_t samples, uint32_t passed)
{
    if (samples - passed < k)
        return 1;
    long double none = 1;
    for (unsigned i = 0; i < k; i++)
        none *= (long double)(samples - passed - i) / (samples - i);
    return 1 - none;
}

static void add_estimates(struct summary *summary, const struct task *task)
{
    summary->task_count++;
    for (struct summary_estimate *estimate = summary->estimates; estimate->k; estimate++) {
        estimate->too_few |= task->samples < estimate->k;
        if (estimate->too_few)
            continue;
        estimate->all += pass_at(estimate->k, task->samples, task->passed);
        estimate->base += pass_at(estimate->k, task->samples, task->base_passed);
    }
}

static bool is_harder(const struct task *task, const struct task *other)
{
    uint64_t rate = (uint64_t)task->passed * other->samples,
             other_rate = (uint64_t)other->passed * task->samples;
    if (rate != other_rate)
        return rate < other_rate;
    return task->samples != other->samples ? task->samples > other->samples
                                           : strverscmp(task->name, other->name) < 0;
}

static void visit_task(void *context, const struct task *task)
{
    struct summary *summary = context;
    add_estimates(summary, task);
    if (task->passed == task->samples)
        return;
    size_t place = summary->hardest_count;
    summary->hardest_count += place < SUMMARY_HARDEST_MAX;
    for (; place && is_harder(task, &summary->hardest[place - 1]); place--) {
        if (place < SUMMARY_HARDEST_MAX)
            summary->hardest[place] = summary->hardest[place - 1];
    }
    if (place < SUMMARY_HARDEST_MAX)
        summary->hardest[place] = *task;
}

/*
 * The sample chose this name and a terminal will show it, so it is cut at the first byte that is not plain.
 */
static void add_module(struct summary *summary, struct mayfly_bytes bytes)
{
    char name[sizeof summary->modules[0].name];
    const unsigned char *data = bytes.data;
    size_t size = 0;
    for (; size < bytes.size && size < sizeof name - 1 &&
           (isalnum(data[size]) || data[size] == '_' || data[size] == '.');
         size++)
        name[size] = data[size];
    name[size] = 0;
    size_t index = 0;
    while (index < summary->module_count && strcmp(summary->modules[index].name, name) != 0)
        index++;
    if (!size || index == SUMMARY_MODULES_MAX)
        return;
    summary->module_count += index == summary->module_count;
    memcpy(summary->modules[index].name, name, size + 1);
    summary->modules[index].samples++;
}

/* A warning may quote a row, and a terminal will show it, so all but printable ASCII becomes "?". */
static void add_warning(struct summary *summary, struct mayfly_bytes bytes)
{
    struct summary_warning new = {0};
    const unsigned char *data = bytes.data;
    for (size_t i = 0; i < bytes.size && i < sizeof new.text - 1; i++)
        new.text[i] = data[i] >= ' ' && data[i] <= '~' ? data[i] : '?';
    size_t index = 0;
    while (index < summary->warning_count && index < SUMMARY_WARNINGS_MAX &&
           strcmp(summary->warnings[index].text, new.text) != 0)
        index++;
    if (index == summary->warning_count) {
        summary->warnings[index] =
            index < SUMMARY_WARNINGS_MAX ? new : (struct summary_warning){.text = "other warnings"};
        summary->warning_count++;
    }
    summary->warnings[index].samples++;
}

static void note_unjudged(struct summary *summary, yyjson_val *result, enum verdict verdict)
{
    if (summary->first_unjudged[0])
        return;
    const char *cause = yyjson_get_str(json_get(json_get(result, "failure"), "message")) ?: "";
    uint64_t line;
    if (verdict == VERDICT_INVALID && json_get_uint64(json_get(result, "line"), &line))
        snprintf(summary->first_unjudged, sizeof summary->first_unjudged, "line %" PRIu64 ": %s", line,
                 cause);
    else
        snprintf(summary->first_unjudged, sizeof summary->first_unjudged, "%s: %s", verdict_name(verdict),
                 cause);
}

enum verdict summary_verdict_of(yyjson_val *result)
{
    return verdict_named(json_get_bytes(json_get(result, "verdict")));
}

void summary_add(struct summary *summary, yyjson_val *result)
{
    struct mayfly_bytes task;
    summary_add_to_task(summary, result,
                        task_of_row(result, summary->problems != NULL, &task) ? &task : NULL);
}

void summary_add_to_task(struct summary *summary, yyjson_val *result, const struct mayfly_bytes *task)
{
    enum verdict verdict = summary_verdict_of(result);
    verdict = verdict == VERDICT_COUNT ? VERDICT_GRADER_ERROR : verdict;
    summary->samples++;
    summary->verdicts[verdict]++;
    add_module(summary, json_get_bytes(json_get(json_get(result, "failure"), "missing_module")));
    yyjson_arr_iter warnings = yyjson_arr_iter_with(json_get(result, "warnings"));
    for (yyjson_val *warning; (warning = yyjson_arr_iter_next(&warnings));)
        add_warning(summary, json_get_bytes(warning));
    if (task && summary->problems)
        problem_set_mark(summary->problems, *task);
    if (!verdict_is_judged(verdict)) {
        note_unjudged(summary, result, verdict);
        return;
    }

    double reward;
    if (json_get_double(json_get(result, "reward"), &reward))
        summary->reward_sum += reward;
    yyjson_val *base = json_get(result, "base_passed");
    bool passed = verdict == VERDICT_PASSED, base_passed = base ? yyjson_is_true(base) : passed;
    summary->has_base |= base != NULL;
    summary->base_passed += base_passed;
    struct task alone = {0}, *counts = task ? tasks_find(&summary->tasks, *task) : &alone;
    counts->samples++;
    counts->passed += passed;
    counts->base_passed += base_passed;
    if (!task)
        add_estimates(summary, &alone);
}

void summary_finish(struct summary *summary)
{
    tasks_finish(&summary->tasks, visit_task, summary);
    for (struct summary_estimate *estimate = summary->estimates; estimate->k; estimate++) {
        estimate->too_few |= !summary->task_count;
        estimate->all /= summary->task_count ?: 1;
        estimate->base /= summary->task_count ?: 1;
    }
    summary->tasks_without_samples = summary->problems ? problem_set_facts(summary->problems).unmarked : 0;
    summary->seconds = clock_now_s() - summary->started_s;
}

uint64_t summary_judged(const struct summary *summary)
{
    return summary->samples - summary->verdicts[VERDICT_INVALID] - summary->verdicts[VERDICT_GRADER_ERROR];
}

static void write_scores(struct buffer *text, const struct summary *summary, bool base)
{
    member_number(text, "passed", base ? summary->base_passed : summary->verdicts[VERDICT_PASSED]);
    for (const struct summary_estimate *estimate = summary->estimates; estimate->k; estimate++) {
        if (estimate->too_few)
            continue;
        buffer_printf(text, ",\"pass@%u\":", estimate->k);
        json_write_double(text, base ? estimate->base : estimate->all);
    }
}

void summary_write_json(struct buffer *text, const struct summary *summary)
{
    buffer_append_byte(text, '{');
    member_number(text, "samples", summary->samples);
    write_scores(text, summary, false);
    if (summary->has_base) {
        buffer_append_string(text, ",\"base\":{");
        write_scores(text, summary, true);
        buffer_append_string(text, "},\"plus\":{");
        write_scores(text, summary, false);
        buffer_append_byte(text, '}');
    }
    json_write_key(text, "mean_reward");
    json_write_double(text, summary->reward_sum / (double)summary_judged(summary)); /* null for 0 / 0 */
    buffer_append_string(text, ",\"verdicts\":{");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (summary->verdicts[verdict])
            member_number(text, verdict_name(verdict), summary->verdicts[verdict]);
    }
    buffer_append_string(text, "},\"missing_modules\":{");
    for (size_t i = 0; i < summary->module_count; i++)
        member_number(text, summary->modules[i].name, summary->modules[i].samples);
    buffer_append_string(text, "},\"warnings\":{");
    for (size_t i = 0; i < summary->warning_count; i++)
        member_number(text, summary->warnings[i].text, summary->warnings[i].samples);
    buffer_printf(text, "},\"tasks\":%" PRIu64 ",\"tasks_without_samples\":%zu,\"seconds\":%.3f}",
                  summary->task_count, summary->tasks_without_samples, summary->seconds);
}

void summary_write_table(struct buffer *text, const struct summary *summary)
{
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (summary->verdicts[verdict] || verdict == VERDICT_PASSED)
            buffer_printf(text, "%-14s %9" PRIu64 " %6.1f%%\n", verdict_name(verdict),
                          summary->verdicts[verdict],
                          100.0 * summary->verdicts[verdict] / (summary->samples ?: 1));
    }
    buffer_printf(text, "%-14s %9" PRIu64 "  in %.2f s\n\n", "samples", summary->samples, summary->seconds);
    if (summary->has_base)
        buffer_printf(text, "%-14s %9s %7s\n", "", "plus", "base");
    for (const struct summary_estimate *estimate = summary->estimates; estimate->k; estimate++) {
        if (estimate->too_few)
            continue;
        buffer_printf(text, "pass@%-9u %9.4Lf", estimate->k, estimate->all);
        if (summary->has_base)
            buffer_printf(text, " %7.4Lf", estimate->base);
        buffer_append_byte(text, '\n');
    }
    if (summary_judged(summary))
        buffer_printf(text, "%-14s %9.4f\n", "mean reward", summary->reward_sum / summary_judged(summary));
    if (summary->tasks_without_samples)
        buffer_printf(text, "\nTasks with no sample, which the scores leave out: %zu\n",
                      summary->tasks_without_samples);
    for (size_t i = 0; i < summary->module_count; i++)
        buffer_printf(text, "%s%s (%" PRIu64 ")",
                      i ? ", " : "\nModules that the image lacks: ", summary->modules[i].name,
                      summary->modules[i].samples);
    buffer_append_string(text, summary->module_count ? "\n" : "");
    for (size_t i = 0; i < summary->warning_count; i++)
        buffer_printf(text, "%s%9" PRIu64 "  %s\n", i ? "" : "\nSamples with a warning:\n",
                      summary->warnings[i].samples, summary->warnings[i].text);
}
