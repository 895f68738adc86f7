/* Reads a row: names its task, follows the way to its answers, and takes the text of each. */
#include "grader/answers/sample.h"

#include "common/report.h"
#include "grader/answers/reply.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct entry_text {
    yyjson_val *value;
    struct buffer joined; /* the text, if the value is not simply a string */
    bool is_readable;
};

static bool parse_text(struct sample *sample)
{
    yyjson_doc_free(sample->document);
    sample->document = json_parse(buffer_bytes(&sample->text), &sample->error);
    sample->root = yyjson_doc_get_root(sample->document);
    return sample->root != NULL;
}

/* Puts a member before the row's others. `value` is JSON. */
static bool add_task(struct sample *sample, const struct buffer *value)
{
    struct buffer text = {0};
    buffer_append_string(&text, "{\"task_id\":");
    buffer_append(&text, value->data, value->size);
    buffer_append_byte(&text, ',');
    const char *members = strchr(sample->text.data, '{') + 1;
    buffer_append(&text, members, sample->text.data + sample->text.size - members);
    buffer_free(&sample->text);
    sample->text = text;
    return parse_text(sample);
}

static bool name_task_by_place(struct buffer *value, const struct sample_rules *rules, uint64_t place,
                               struct mayfly_error *error)
{
    struct mayfly_bytes task;
    if (!rules->problems)
        return fail_invalid(error, "the row names its task by its place, and no --problems were given");
    if (!problem_set_task_at(rules->problems, place, &task))
        return fail_invalid(error, "the row is for problem %" PRIu64 ", counted from 0, but there are fewer",
                            place);
    json_write_string(value, task, JSON_SURROGATES);
    return true;
}

/*
 * OpenAI's batch output names a task in "custom_id", lm-eval by its place in "doc_id", and a row that is only
 * a list by the row's own place. Each is given a "task_id", so that its results name their task as others do.
 */
static bool name_task(struct sample *sample, const struct sample_rules *rules, bool was_list)
{
    struct buffer value = {0};
    struct mayfly_bytes task;
    uint64_t place = rules->first_index + sample->index;
    yyjson_val *root = sample->root;
    bool named = true;
    if (json_get(root, "custom_id") && !task_of_row(root, false, &task))
        json_write_value(&value, json_get(root, "custom_id"), 0);
    else if (was_list || (rules->problems && !task_of_row(root, true, &task) &&
                          json_get_uint64(json_get(root, "doc_id"), &place)))
        named = name_task_by_place(&value, rules, place, &sample->error);
    named = named && (!value.size || add_task(sample, &value));
    buffer_free(&value);
    return named;
}

static bool parse_row(struct sample *sample, const struct row *row, const struct sample_rules *rules)
{
    if (row->failure)
        return fail_invalid(&sample->error, "%s", row->failure);
    sample->document = json_parse(row->text, &sample->error);
    yyjson_val *root = yyjson_doc_get_root(sample->document);
    if (!root)
        return false;
    if (yyjson_is_str(yyjson_arr_get_first(root))) {
        buffer_append_byte(&sample->text, '{');
        member_value(&sample->text, "solution", root);
        buffer_append_byte(&sample->text, '}');
        return parse_text(sample) && name_task(sample, rules, true);
    }
    if (!yyjson_is_obj(root))
        return fail_invalid(&sample->error, "the row is not a JSON object");
    buffer_append(&sample->text, row->text.data, row->text.size);
    sample->root = root;
    return name_task(sample, rules, false);
}

/* Returns the list or object that a string holds as JSON, or else `value` itself. One on a path is enough. */
static yyjson_val *open_nested(struct sample *sample, yyjson_val *value)
{
    if (!yyjson_is_str(value) || sample->nested_document)
        return value;
    sample->nested_document = json_parse(json_get_bytes(value), &sample->error);
    yyjson_val *root = yyjson_doc_get_root(sample->nested_document);
    sample->nested = yyjson_is_ctn(root) ? value : NULL;
    return sample->nested ? root : value;
}

static yyjson_val *take_step(yyjson_val *value, const char *step, size_t size)
{
    if (!yyjson_is_arr(value))
        return yyjson_obj_getn(value, step, size);
    char *end;
    long index = strtol(step, &end, 10);
    return end == step + size
               ? yyjson_arr_get(value, index < 0 ? index + yyjson_arr_size(value) : (size_t)index)
               : NULL;
}

/* A path is a field's whole name, or steps such as a.b[0].c and a.b.-1. */
static yyjson_val *follow_path(struct sample *sample, const char *path)
{
    const char *step = path + (yyjson_obj_get(sample->root, path) ? strlen(path) : strcspn(path, ".[]"));
    yyjson_val *value = yyjson_obj_getn(sample->root, path, step - path);
    sample->field = (struct field){.key = path, .value = value};
    while (value && *(step += strspn(step, ".[]"))) {
        size_t size = strcspn(step, ".[]");
        value = take_step(open_nested(sample, value), step, size);
        step += size;
    }
    if (!value)
        mayfly_fail(&sample->error, MAYFLY_ERROR_INVALID,
                    "the row has no \"%.200s\", which --code-field names", path);
    return value;
}

static bool ends_in(const char *path, const char *key)
{
    const char *dot = strrchr(path, '.');
    return strcmp(dot ? dot + 1 : path, key) == 0;
}

static void read_entry(struct entry_text *entry, yyjson_val *value, bool is_code)
{
    entry->value = value;
    entry->is_readable =
        yyjson_is_str(value) || (!(is_code && yyjson_is_null(value)) && reply_append(&entry->joined, value));
}

static bool read_entries(struct sample *sample, yyjson_val *value)
{
    const struct field *field = &sample->field;
    if (ends_in(field->key, "solutions")) /* APPS keeps the list in a string */
        value = open_nested(sample, value);
    if (field->is_code && ends_in(field->key, "solutions") && !yyjson_is_arr(value))
        return fail_invalid(&sample->error, "\"solutions\" is not a list");
    value = reply_unwrap(value, &sample->error);
    if (!value)
        return false;
    sample->list = reply_is_list(value) ? value : NULL;
    if (sample->list && !yyjson_arr_size(value))
        return fail_invalid(&sample->error, "\"%.200s\" is an empty list", field->key);
    sample->kind = ends_in(field->key, "completion") || ends_in(field->key, "completions") ? ANSWER_COMPLETION
                                                                                           : ANSWER_WHOLE;
    sample->count = yyjson_arr_size(sample->list) ?: 1;
    sample->entries = allocated(calloc(sample->count, sizeof *sample->entries));
    yyjson_arr_iter items = yyjson_arr_iter_with(sample->list);
    for (size_t i = 0; i < sample->count; i++)
        read_entry(&sample->entries[i], sample->list ? yyjson_arr_iter_next(&items) : value, field->is_code);
    return true;
}

static bool find_format(struct sample *sample, const struct sample_rules *rules)
{
    struct mayfly_bytes task;
    struct mayfly_error cause;
    sample->format = (rules->stands_alone ? rules->format : NULL) ?: format_detect(sample->root, &cause);
    if (!rules->stands_alone)
        return true;
    if (!sample->format && task_of_row(sample->root, false, &task))
        return fail_invalid(&sample->error,
                            "the row has no \"test\" or \"tests\", and no --problems were given");
    return sample->format || fail_invalid(&sample->error, "%s", cause.message);
}

void sample_read(struct sample *sample, const struct row *row, const struct sample_rules *rules)
{
    *sample = (struct sample){.index = row->index, .line = row->line, .count = 1};
    if (!parse_row(sample, row, rules) || !find_format(sample, rules))
        return;
    /* A request that OpenAI's batch could not send has its error in the row itself. */
    if (json_get(sample->root, "custom_id") && json_get(sample->root, "error") &&
        !reply_unwrap(sample->root, &sample->error))
        return;
    yyjson_val *value = NULL;
    if (rules->code_field)
        value = follow_path(sample, rules->code_field);
    else if (field_choose(&sample->field, sample->root, sample->format, rules->problems, &sample->error))
        value = sample->field.value;
    if (value)
        read_entries(sample, value);
}

void sample_free(struct sample *sample)
{
    for (size_t i = 0; sample->entries && i < sample->count; i++)
        buffer_free(&sample->entries[i].joined);
    free(sample->entries);
    buffer_free(&sample->text);
    yyjson_doc_free(sample->document);
    yyjson_doc_free(sample->nested_document);
}

bool sample_answer(const struct sample *sample, size_t entry, struct answer *answer,
                   struct mayfly_error *error)
{
    if (!sample->entries)
        return mayfly_fail(error, sample->error.kind, "%s", sample->error.message);
    const struct entry_text *text = &sample->entries[entry];
    if (!text->is_readable && sample->list)
        return fail_invalid(error, "item %zu of \"%.200s\" is not a string", entry + 1, sample->field.key);
    if (!text->is_readable)
        return fail_invalid(error, "\"%.200s\" is not a string, nor a chat in which the assistant speaks",
                            sample->field.key);
    *answer = (struct answer){.text = yyjson_is_str(text->value) ? json_get_bytes(text->value)
                                                                 : buffer_bytes(&text->joined),
                              .kind = sample->kind,
                              .language = format_language_member(sample->root),
                              .is_raw = sample->field.is_raw};
    return true;
}

const char *sample_warning(const struct sample *sample, size_t entry)
{
    if (sample->entries && sample->entries[entry].is_readable && yyjson_is_null(sample->entries[entry].value))
        return "the answer is null, and was graded as an empty one";
    return *sample->field.warning ? sample->field.warning : NULL;
}
