/* Adds up the rows of `mayfly check`, and writes the totals as JSON or a table. */
#include "grader/report/findings.h"

#include "common/clock.h"
#include "grader/formats/problem_set.h"

#include <inttypes.h>
#include <stdio.h>

#define TASK_SHOWN_MAX 50

const char *finding_name(enum finding finding)
{
    static const char *const names[FINDING_COUNT] = {"ok", "unwinnable", "free", "unreadable"};
    return names[finding];
}

void findings_start(struct findings *findings)
{
    *findings = (struct findings){.started_s = clock_now_s()};
}

/* A terminal will show the line, and a problem chose its words, so only printable ASCII is left as it is. */
static void describe(char *line, size_t size, yyjson_val *row, enum finding finding)
{
    struct mayfly_bytes task = {0};
    uint64_t number = 0;
    json_get_uint64(json_get(row, "line"), &number);
    task_of_row(row, false, &task);
    int length = snprintf(line, size, "line %" PRIu64 "%s%.*s: %s: %s", number, task.size ? ", task " : "",
                          task.size < TASK_SHOWN_MAX ? (int)task.size : TASK_SHOWN_MAX,
                          task.size ? (const char *)task.data : "", finding_name(finding),
                          yyjson_get_str(json_get(row, "cause")) ?: "");
    if ((size_t)length >= size)
        memcpy(line + size - sizeof "...", "...", sizeof "...");
    for (unsigned char *at = (unsigned char *)line; *at; at++)
        *at = *at < ' ' ? ' ' : *at > '~' ? '?' : *at;
}

bool findings_add(struct findings *findings, yyjson_val *row)
{
    enum finding finding = 0;
    while (finding < FINDING_COUNT && !yyjson_equals_str(json_get(row, "finding"), finding_name(finding)))
        finding++;
    if (finding == FINDING_COUNT)
        return false;
    uint64_t faults = findings->problems++ - findings->counts[FINDING_OK], tests_free = 0;
    findings->counts[finding]++;
    if (finding == FINDING_OK) {
        findings->without_reference += !json_get(row, "reference");
        findings->partly_free += json_get_uint64(json_get(row, "tests_free"), &tests_free) && tests_free;
    } else if (faults < FINDINGS_SHOWN_MAX) {
        describe(findings->shown[faults], sizeof findings->shown[faults], row, finding);
    }
    return true;
}

void findings_write_json(struct buffer *text, const struct findings *findings)
{
    buffer_append_byte(text, '{');
    member_number(text, "problems", findings->problems);
    member_json(text, "findings", "{");
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        member_number(text, finding_name(finding), findings->counts[finding]);
    buffer_append_byte(text, '}');
    member_number(text, "without_reference", findings->without_reference);
    member_number(text, "partly_free", findings->partly_free);
    buffer_printf(text, ",\"seconds\":%.3f}", clock_now_s() - findings->started_s);
}

void findings_write_table(struct buffer *text, const struct findings *findings)
{
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        buffer_printf(text, "%-14s %9" PRIu64 " %6.1f%%\n", finding_name(finding), findings->counts[finding],
                      100.0 * findings->counts[finding] / (findings->problems ?: 1));
    buffer_printf(text, "%-14s %9" PRIu64 "  in %.2f s\n", "problems", findings->problems,
                  clock_now_s() - findings->started_s);
    if (findings->without_reference)
        buffer_printf(text,
                      "\nOf those that are ok, with no reference to show that they can be won: %" PRIu64 "\n",
                      findings->without_reference);
    if (findings->partly_free)
        buffer_printf(
            text, "\nOf those that are ok, with tests that an empty answer or a stub passes: %" PRIu64 "\n",
            findings->partly_free);
    uint64_t faults = findings->problems - findings->counts[FINDING_OK];
    for (size_t i = 0; i < faults && i < FINDINGS_SHOWN_MAX; i++)
        buffer_printf(text, "%s%s\n", i ? "" : "\n", findings->shown[i]);
    if (faults > FINDINGS_SHOWN_MAX)
        buffer_printf(text, "and %" PRIu64 " more\n", faults - FINDINGS_SHOWN_MAX);
}
