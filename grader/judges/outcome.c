/* The verdicts' names, and the rule that the first failure stands. */
#include "grader/judges/outcome.h"

#include "common/encoding.h"

#include <string.h>

#define DETAIL_BYTES_MAX 1024

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {
        "passed",       "wrong_answer", "runtime_error", "syntax_error", "timeout",
        "memory_limit", "output_limit", "invalid",       "grader_error",
    };
    return names[verdict];
}

enum verdict verdict_named(struct mayfly_bytes name)
{
    enum verdict verdict = 0;
    while (verdict < VERDICT_COUNT && !bytes_equal_string(name, verdict_name(verdict)))
        verdict++;
    return verdict;
}

const char *detail_name(enum detail detail)
{
    static const char *const names[DETAIL_COUNT] = {
        "error", "message", "traceback", "missing_module", "input", "expected", "actual", "stderr",
    };
    return names[detail];
}

static void free_details(struct outcome *outcome)
{
    for (enum detail detail = 0; detail < DETAIL_COUNT; detail++)
        buffer_free(&outcome->details[detail]);
}

bool outcome_fail(struct outcome *outcome, enum verdict verdict, size_t test, const char *format, ...)
{
    bool overrules = verdict_is_judged(outcome->verdict) && !verdict_is_judged(verdict);
    if (outcome->verdict != VERDICT_PASSED && !overrules)
        return false;
    free_details(outcome);
    outcome->verdict = verdict;
    outcome->failed_test = test;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&outcome->details[DETAIL_MESSAGE], format, arguments);
    va_end(arguments);
    return true;
}

void outcome_detail(struct outcome *outcome, enum detail detail, struct mayfly_bytes bytes)
{
    struct buffer *text = &outcome->details[detail];
    bool cut = bytes.size > DETAIL_BYTES_MAX;
    if (cut)
        bytes.size = utf8_whole_size((struct mayfly_bytes){bytes.data, DETAIL_BYTES_MAX});
    buffer_truncate(text, 0);
    buffer_append(text, bytes.data, bytes.size);
    buffer_append_string(text, cut ? "..." : "");
}

void outcome_note_missing(struct outcome *outcome, struct mayfly_bytes module)
{
    if (!outcome->missing_module.size && module.size && module.size <= DETAIL_BYTES_MAX)
        buffer_append(&outcome->missing_module, module.data, module.size);
}

void outcome_warn(struct outcome *outcome, const char *text)
{
    struct buffer *warnings = &outcome->warnings;
    for (size_t at = 0; at < warnings->size; at += strlen(warnings->data + at) + 1) {
        if (strcmp(warnings->data + at, text) == 0)
            return;
    }
    buffer_append(warnings, text, strlen(text) + 1);
}

void outcome_free(struct outcome *outcome)
{
    free_details(outcome);
    buffer_free(&outcome->missing_module);
    buffer_free(&outcome->warnings);
    buffer_free(&outcome->image);
    buffer_free(&outcome->log);
}
