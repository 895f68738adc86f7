/* Keeps a histogram, the slowest samples and the first failures of each kind. All their text is escaped. */
#include "grader/report/html.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/report.h"

#define FAILURES_PER_VERDICT 50
#define SLOWEST_MAX 10
#define CODE_BYTES_MAX 8000
#define NAME_BYTES_MAX 100

static const struct {
    double below_ms;
    const char *label;
} buckets[] = {
    {0.3, "under 0.3 ms"}, {1, "0.3 to 1 ms"},    {3, "1 to 3 ms"},       {10, "3 to 10 ms"},
    {30, "10 to 30 ms"},   {100, "30 to 100 ms"}, {300, "100 to 300 ms"}, {1000, "0.3 to 1 s"},
    {3000, "1 to 3 s"},    {1e300, "over 3 s"},
};
#define BUCKET_COUNT (sizeof buckets / sizeof *buckets)

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<style>\n"
    ":root { color-scheme: light dark; }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }\n"
    "h1 { font-size: 1.5rem; overflow-wrap: anywhere; } h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem; }\n"
    "h3 { font-size: 1rem; margin: 1.2rem 0 .3rem; } h4 { margin: .6rem 0 .2rem; font-size: .85rem; }\n"
    ".figures { display: flex; flex-wrap: wrap; gap: .7rem; }\n"
    ".figures div { background: #8882; border-radius: 6px; padding: .6rem 1rem; }\n"
    ".figures b { display: block; font-size: 1.4rem; }\n"
    "main { display: grid; grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)); gap: 0 3rem; }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }\n"
    "td { padding: .15rem .6rem .15rem 0; border-bottom: 1px solid #8883; overflow-wrap: anywhere; }\n"
    "td:nth-child(2) { text-align: right; white-space: nowrap; } td:nth-child(3) { width: 40%; }\n"
    ".bar { height: .7rem; border-radius: 2px; background: #4a7fc1; }\n"
    ".good { background: #3a9a5c; } .bad { background: #cf5a4e; }\n"
    "details { border-bottom: 1px solid #8883; padding: .25rem 0; }\n"
    "summary { cursor: pointer; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }\n"
    "pre { background: #8882; border-radius: 4px; padding: .5rem; margin: 0; overflow-x: auto; }\n"
    "</style>\n";

struct html {
    bool has_problems;
    uint64_t rows, timings[BUCKET_COUNT];
    struct slow {
        double cpu_ms;
        struct buffer name;
    } slowest[SLOWEST_MAX];
    struct buffer failures[VERDICT_COUNT];
    unsigned failure_counts[VERDICT_COUNT];
};

struct html *html_new(bool has_problems)
{
    struct html *html = allocated(calloc(1, sizeof *html));
    html->has_problems = has_problems;
    return html;
}

void html_free(struct html *html)
{
    if (!html)
        return;
    for (size_t i = 0; i < SLOWEST_MAX; i++)
        buffer_free(&html->slowest[i].name);
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        buffer_free(&html->failures[i]);
    free(html);
}

static void escape(struct buffer *page, struct mayfly_bytes bytes, size_t size_max)
{
    const unsigned char *data = bytes.data;
    size_t at = 0;
    while (at < bytes.size && at < size_max) {
        uint32_t character;
        size_t size = utf8_decode(data + at, bytes.size - at, false, &character);
        if (character == UTF8_INVALID || (character < ' ' && !(character && strchr("\t\r\n", character))))
            buffer_append_string(page, "&#xfffd;");
        else if (character < 0x80 && strchr("<>&\"'", character))
            buffer_printf(page, "&#%u;", character);
        else
            buffer_append(page, data + at, size);
        at += size;
    }
    buffer_append_string(page, at < bytes.size ? "&hellip;" : "");
}

static void write_name(struct buffer *page, const struct html *html, yyjson_val *result)
{
    struct mayfly_bytes task;
    buffer_printf(page, "#%" PRIu64 " ", html->rows);
    if (task_of_row(result, html->has_problems, &task))
        escape(page, task, NAME_BYTES_MAX);
}

static void write_block(struct buffer *page, const char *heading, yyjson_val *value)
{
    if (!yyjson_is_str(value))
        return;
    buffer_printf(page, "<h4>%s</h4><pre>\n", heading);
    escape(page, json_get_bytes(value), CODE_BYTES_MAX);
    buffer_append_string(page, "</pre>");
}

static void write_failure(struct buffer *page, const struct html *html, yyjson_val *result)
{
    yyjson_val *failure = json_get(result, "failure");
    buffer_append_string(page, "<details><summary><b>");
    write_name(page, html, result);
    buffer_append_string(page, "</b> ");
    escape(page, json_get_bytes(json_get(failure, "error")), NAME_BYTES_MAX);
    buffer_append_string(page, json_get(failure, "error") && json_get(failure, "message") ? ": " : "");
    escape(page, json_get_bytes(json_get(failure, "message")), 2 * NAME_BYTES_MAX);
    buffer_append_string(page, "</summary>");
    static const char *const code_keys[] = {"code",     "solution",  "completion", "generation",
                                            "response", "responses", "output"};
    for (size_t i = 0; i < sizeof code_keys / sizeof *code_keys; i++) {
        yyjson_val *code = json_get(result, code_keys[i]);
        write_block(page, code_keys[i], yyjson_arr_size(code) == 1 ? yyjson_arr_get_first(code) : code);
    }
    for (enum detail detail = DETAIL_MESSAGE; detail < DETAIL_COUNT; detail++)
        write_block(page, detail_name(detail), json_get(failure, detail_name(detail)));
    buffer_append_string(page, "</details>\n");
}

static void add_timing(struct html *html, yyjson_val *result, double cpu_ms)
{
    size_t bucket = 0, place = SLOWEST_MAX - 1;
    while (bucket < BUCKET_COUNT - 1 && cpu_ms >= buckets[bucket].below_ms)
        bucket++;
    html->timings[bucket]++;
    if (cpu_ms <= html->slowest[place].cpu_ms)
        return;
    buffer_free(&html->slowest[place].name);
    for (; place && cpu_ms > html->slowest[place - 1].cpu_ms; place--)
        html->slowest[place] = html->slowest[place - 1];
    html->slowest[place] = (struct slow){.cpu_ms = cpu_ms};
    write_name(&html->slowest[place].name, html, result);
}

void html_add(struct html *html, yyjson_val *result)
{
    enum verdict verdict = summary_verdict_of(result);
    double cpu_ms;
    html->rows++;
    if (verdict_is_judged(verdict) && json_get_double(json_get(result, "cpu_ms"), &cpu_ms))
        add_timing(html, result, cpu_ms);
    if (verdict == VERDICT_PASSED || verdict == VERDICT_COUNT ||
        html->failure_counts[verdict] == FAILURES_PER_VERDICT)
        return;
    html->failure_counts[verdict]++;
    write_failure(&html->failures[verdict], html, result);
}

static void end_row_with_bar(struct buffer *page, const char *kind, double part, double whole)
{
    buffer_printf(page, "</td><td><div class=\"bar %s\" style=\"width: %.1f%%\"></div></td></tr>\n", kind,
                  whole > 0 ? 100 * part / whole : 0);
}

static void write_figures(struct buffer *page, const struct summary *summary)
{
    buffer_printf(
        page, "<div class=\"figures\"><div><b>%" PRIu64 "</b>samples</div><div><b>%" PRIu64 "</b>tasks</div>",
        summary->samples, summary->task_count);
    for (const struct summary_estimate *estimate = summary->estimates; estimate->k; estimate++) {
        if (estimate->too_few)
            continue;
        if (summary->has_base)
            buffer_printf(page, "<div><b>%.1Lf%%</b>base pass@%u</div>", 100 * estimate->base, estimate->k);
        buffer_printf(page, "<div><b>%.1Lf%%</b>%spass@%u</div>", 100 * estimate->all,
                      summary->has_base ? "plus " : "", estimate->k);
    }
    if (summary_judged(summary))
        buffer_printf(page, "<div><b>%.3f</b>mean reward</div>",
                      summary->reward_sum / summary_judged(summary));
    buffer_printf(page, "<div><b>%.1f s</b>to grade</div></div>\n", summary->seconds);
}

static void write_verdicts(struct buffer *page, const struct summary *summary)
{
    buffer_append_string(page, "<section><h2>Verdicts</h2><table>\n");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        buffer_printf(page, "<tr><td>%s</td><td>%" PRIu64, verdict_name(verdict), summary->verdicts[verdict]);
        end_row_with_bar(page, verdict == VERDICT_PASSED ? "good" : "bad", summary->verdicts[verdict],
                         summary->samples);
    }
    buffer_append_string(page, "</table>");
    for (size_t i = 0; i < summary->module_count; i++)
        buffer_printf(page, "%s%s (%" PRIu64 ")",
                      i ? ", " : "<p>Modules that the image lacks: ", summary->modules[i].name,
                      summary->modules[i].samples);
    buffer_append_string(page, "</section>\n");
}

static void write_warnings(struct buffer *page, const struct summary *summary)
{
    if (!summary->warning_count)
        return;
    buffer_append_string(page, "<section><h2>Warnings</h2><table>\n");
    for (const struct summary_warning *warning = summary->warnings;
         warning < summary->warnings + summary->warning_count; warning++) {
        buffer_append_string(page, "<tr><td>");
        escape(page, bytes_of_string(warning->text), SIZE_MAX);
        buffer_printf(page, "</td><td>%" PRIu64, warning->samples);
        end_row_with_bar(page, "bad", warning->samples, summary->samples);
    }
    buffer_append_string(page, "</table></section>\n");
}

static void write_timings(struct buffer *page, const struct html *html, const struct summary *summary)
{
    buffer_append_string(page, "<section><h2>CPU time per sample</h2><table>\n");
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        buffer_printf(page, "<tr><td>%s</td><td>%" PRIu64, buckets[i].label, html->timings[i]);
        end_row_with_bar(page, "", html->timings[i], summary_judged(summary));
    }
    buffer_append_string(page, "</table></section>\n<section><h2>Slowest samples</h2><table>\n");
    for (const struct slow *slow = html->slowest; slow < html->slowest + SLOWEST_MAX && slow->name.size;
         slow++) {
        buffer_printf(page, "<tr><td>%s</td><td>%.1f ms", slow->name.data, slow->cpu_ms);
        end_row_with_bar(page, "", slow->cpu_ms, html->slowest[0].cpu_ms);
    }
    buffer_append_string(page, "</table></section>\n");
}

static void write_hardest(struct buffer *page, const struct summary *summary)
{
    if (!summary->hardest_count)
        return;
    buffer_append_string(page, "<section><h2>Hardest tasks</h2><table>\n");
    for (const struct task *task = summary->hardest; task < summary->hardest + summary->hardest_count;
         task++) {
        buffer_append_string(page, "<tr><td>");
        escape(page, bytes_of_string(task->name), NAME_BYTES_MAX);
        buffer_printf(page, "</td><td>%u of %u passed", task->passed, task->samples);
        end_row_with_bar(page, "good", task->passed, task->samples);
    }
    buffer_append_string(page, "</table></section>\n");
}

void html_write(struct buffer *page, const struct html *html, const struct summary *summary,
                const char *title)
{
    buffer_printf(page, "%s<title>Mayfly: ", head);
    escape(page, bytes_of_string(title), SIZE_MAX);
    buffer_append_string(page, "</title></head>\n<body><h1>");
    escape(page, bytes_of_string(title), SIZE_MAX);
    buffer_append_string(page, "</h1>\n");
    write_figures(page, summary);
    buffer_append_string(page, "<main>\n");
    write_verdicts(page, summary);
    write_warnings(page, summary);
    write_timings(page, html, summary);
    write_hardest(page, summary);
    buffer_append_string(page, "</main>\n");
    if (summary->verdicts[VERDICT_PASSED] < summary->samples)
        buffer_append_string(page, "<h2>Failures</h2><p>Each is numbered by its line in the results.</p>\n");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (html->failure_counts[verdict])
            buffer_printf(page, "<h3>%s: the first %u of %" PRIu64 "</h3>\n%s", verdict_name(verdict),
                          html->failure_counts[verdict], summary->verdicts[verdict],
                          html->failures[verdict].data);
    }
    buffer_append_string(page, "</body></html>\n");
}
