/* A sample's fields that are named like a result's are left out, so that results can be graded again. */
#include "grader/report/result_row.h"

#include "grader/formats/spans.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_replaced(struct mayfly_bytes key, const struct outcome *outcome)
{
    static const char *const keys[] = {"passed",      "verdict",    "result",   "tests_passed",
                                       "tests_total", "reward",     "cpu_ms",   "base_passed",
                                       "failure",     "tests_free", "warnings", "graded_in"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (span_is_key(key, keys[i]))
            return true;
    }
    if (outcome->has_score && (span_is_key(key, "score") || span_is_key(key, "max_score")))
        return true;
    return (outcome->verdict == VERDICT_INVALID && span_is_key(key, "line")) ||
           (outcome->log.size && span_is_key(key, "log"));
}

static void start_member(struct buffer *text)
{
    if (text->data[text->size - 1] != '{')
        buffer_append_byte(text, ',');
}

/* Writes a value in which the sample's list holds only one entry, so that a result is graded again as one. */
static void write_narrowed(struct buffer *text, yyjson_val *value, const struct sample *sample, size_t entry)
{
    size_t index, count;
    yyjson_val *key, *member;
    if (value == sample->nested)
        value = yyjson_doc_get_root(sample->nested_document);
    if (yyjson_is_obj(value)) {
        buffer_append_byte(text, '{');
        yyjson_obj_foreach (value, index, count, key, member) {
            start_member(text);
            json_write_value(text, key, 0);
            buffer_append_byte(text, ':');
            write_narrowed(text, member, sample, entry);
        }
        buffer_append_byte(text, '}');
    } else if (yyjson_is_arr(value)) {
        buffer_append_byte(text, '[');
        yyjson_arr_foreach (value, index, count, member) {
            if (value == sample->list && index != entry)
                continue;
            json_write_item(text);
            write_narrowed(text, member, sample, entry);
        }
        buffer_append_byte(text, ']');
    } else {
        json_write_value(text, value, 0);
    }
}

/* A list in a field of code gives way to its entry, under the key that this returns. Otherwise it is NULL. */
static const char *key_of_entry(const struct sample *sample)
{
    const char *key = sample->field.key;
    if (!sample->list || !sample->field.is_code)
        return NULL;
    return strcmp(key, "completion") == 0 || strcmp(key, "solution") == 0 ? key : "code";
}

/* A sample that is itself a result keeps its own number. */
static bool is_numbered(const struct sample *sample, size_t entry)
{
    return yyjson_arr_get(sample->list, entry) &&
           (key_of_entry(sample) || sample->count > 1 || !json_get(sample->root, "code_index"));
}

int64_t result_row_code_index_in(yyjson_val *row)
{
    uint64_t index;
    return json_get_uint64(json_get(row, "code_index"), &index) ? (int64_t)index : -1;
}

int64_t result_row_code_index(const struct sample *sample, size_t entry)
{
    return is_numbered(sample, entry) ? (int64_t)entry : result_row_code_index_in(sample->root);
}

static void write_own_fields(struct buffer *text, const struct sample *sample, size_t entry,
                             const struct outcome *outcome)
{
    yyjson_val *listed = yyjson_arr_get(sample->list, entry);
    const char *entry_key = listed ? key_of_entry(sample) : NULL;
    bool numbered = is_numbered(sample, entry);
    struct spans members;
    struct mayfly_bytes key, value;
    if (!spans_open(&members, buffer_bytes(&sample->text), '{'))
        return;
    yyjson_obj_iter parsed = yyjson_obj_iter_with(sample->root);
    while (spans_next(&members, &key) && spans_next(&members, &value)) {
        bool has_list =
            yyjson_obj_iter_get_val(yyjson_obj_iter_next(&parsed)) == sample->field.value && listed;
        if ((entry_key && (has_list || span_is_key(key, entry_key))) ||
            (numbered && span_is_key(key, "code_index")) || is_replaced(key, outcome))
            continue;
        start_member(text);
        buffer_append(text, key.data, key.size);
        buffer_append_byte(text, ':');
        if (has_list)
            write_narrowed(text, sample->field.value, sample, entry);
        else
            span_append_flat(text, value);
    }
    if (entry_key)
        member_value(text, entry_key, listed);
    if (numbered)
        member_number(text, "code_index", entry);
}

/* The field "result" says what the verdict does, in human-eval's words. */
static void write_result(struct buffer *text, const struct outcome *outcome)
{
    if (outcome->verdict == VERDICT_PASSED || outcome->verdict == VERDICT_TIMEOUT) {
        member_string(text, "result", outcome->verdict == VERDICT_PASSED ? "passed" : "timed out");
        return;
    }
    struct buffer result = {0};
    buffer_append_string(&result, "failed: ");
    buffer_append(&result, outcome->details[DETAIL_MESSAGE].data, outcome->details[DETAIL_MESSAGE].size);
    member_bytes(text, "result", buffer_bytes(&result));
    buffer_free(&result);
}

static void write_reward(struct buffer *text, const struct outcome *outcome, bool binary)
{
    json_write_key(text, "reward");
    if (!verdict_is_judged(outcome->verdict) && !outcome->earns_nothing)
        buffer_append_string(text, "null");
    else if (outcome->verdict == VERDICT_PASSED || binary || outcome->earns_nothing || !outcome->tests_passed)
        buffer_append_string(text, outcome->verdict == VERDICT_PASSED ? "1.0" : "0.0");
    else if (outcome->full_score > 0)
        json_write_double(text, fmin(fmax(outcome->score / outcome->full_score, 0), 1));
    else
        json_write_double(text, (double)outcome->tests_passed / outcome->tests_total);
}

static void write_failure(struct buffer *text, const struct outcome *outcome)
{
    member_json(text, "failure", "{");
    if (outcome->failed_test)
        member_number(text, "test", outcome->failed_test);
    for (enum detail detail = 0; detail < DETAIL_COUNT; detail++) {
        bool was_compared =
            detail >= DETAIL_INPUT && detail <= DETAIL_ACTUAL && outcome->details[detail].data;
        if (outcome->details[detail].size || was_compared)
            member_bytes(text, detail_name(detail), buffer_bytes(&outcome->details[detail]));
    }
    buffer_append_byte(text, '}');
}

static void write_warnings(struct buffer *text, const struct buffer *warnings)
{
    member_json(text, "warnings", "[");
    for (size_t at = 0; at < warnings->size; at += strlen(warnings->data + at) + 1) {
        json_write_item(text);
        json_write_string(text, bytes_of_string(warnings->data + at), 0);
    }
    buffer_append_byte(text, ']');
}

void result_row_write_outcome(struct buffer *text, const struct outcome *outcome, bool binary_reward)
{
    bool passed = outcome->verdict == VERDICT_PASSED;
    member_bool(text, "passed", passed);
    member_string(text, "verdict", verdict_name(outcome->verdict));
    write_result(text, outcome);
    member_number(text, "tests_passed", outcome->tests_passed);
    member_number(text, "tests_total", outcome->tests_total);
    if (outcome->tests_free)
        member_number(text, "tests_free", outcome->tests_free);
    if (outcome->has_score)
        member_number(text, "score", outcome->score);
    if (outcome->full_score > 0)
        member_number(text, "max_score", outcome->full_score);
    write_reward(text, outcome, binary_reward);
    uint64_t cpu_us = outcome->cpu_ms * 1000;
    buffer_printf(text, ",\"cpu_ms\":%" PRIu64 ".%03u", cpu_us / 1000, (unsigned)(cpu_us % 1000));
    if (outcome->has_base)
        member_bool(text, "base_passed", outcome->base_passed);
    if (outcome->image.size)
        member_bytes(text, "graded_in", buffer_bytes(&outcome->image));
    if (outcome->log.size)
        member_bytes(text, "log", buffer_bytes(&outcome->log));
    if (outcome->warnings.size)
        write_warnings(text, &outcome->warnings);
    if (!passed)
        write_failure(text, outcome);
}

void result_row_write(struct buffer *text, const struct sample *sample, size_t entry,
                      const struct outcome *outcome, bool binary_reward)
{
    buffer_append_byte(text, '{');
    write_own_fields(text, sample, entry, outcome);
    struct outcome warned = *outcome;
    const char *warning = sample_warning(sample, entry);
    warned.warnings = (struct buffer){0};
    buffer_append(&warned.warnings, outcome->warnings.data, outcome->warnings.size);
    if (warning)
        outcome_warn(&warned, warning);
    result_row_write_outcome(text, &warned, binary_reward);
    buffer_free(&warned.warnings);
    if (outcome->verdict == VERDICT_INVALID)
        member_number(text, "line", sample->line);
    buffer_append_byte(text, '}');
}
