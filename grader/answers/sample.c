/* Finds the answers in a row. */
#include "grader/answers/sample.h"

#include "grader/formats/problem_set.h"

#include <string.h>

/*
 * The keys that may hold the answer, in the order that they are tried. In a row that stands alone, the key
 * where its data set keeps the reference solution comes late: that is "solution" in most, and "code" in some.
 */
static const char *const own_keys[] = {"code", "code_list", "completion", "solution", "solutions", NULL};
static const char *const code_last_keys[] = {"solution", "completion", "code_list", "code", NULL};
static const char *const sample_keys[] = {"solution",  "completion", "code_list", "code",
                                          "solutions", "output",     NULL};

static bool find_code(struct sample *sample, const char *const *keys)
{
    struct mayfly_error *error = &sample->error;
    while (*keys && !json_get(sample->root, *keys))
        keys++;
    if (!*keys)
        return fail_invalid(error, "the row has no \"code\", \"completion\" or \"solution\"");
    yyjson_val *code = json_get(sample->root, *keys);
    if (strcmp(*keys, "solutions") == 0 && yyjson_is_str(code)) { /* APPS keeps the list in a string */
        sample->list_document = json_parse(json_get_bytes(code), error);
        code = yyjson_doc_get_root(sample->list_document);
        if (!yyjson_is_arr(code))
            return fail_invalid(error, "\"solutions\" is not a list");
    }
    if (!yyjson_is_str(code) && !yyjson_arr_size(code))
        return fail_invalid(error, "\"%s\" is %s", *keys,
                            yyjson_is_arr(code) ? "an empty list" : "not a string");
    sample->code_key = *keys;
    sample->code = code;
    sample->count = yyjson_arr_size(code) ?: 1;
    return true;
}

static bool parse(struct sample *sample, const struct row *row, const struct sample_rules *rules)
{
    if (row->failure)
        return fail_invalid(&sample->error, "%s", row->failure);
    sample->document = json_parse(row->text, &sample->error);
    if (!sample->document)
        return false;
    if (!yyjson_is_obj(yyjson_doc_get_root(sample->document)))
        return fail_invalid(&sample->error, "the row is not a JSON object");
    buffer_append(&sample->text, row->text.data, row->text.size);
    sample->root = yyjson_doc_get_root(sample->document);
    if (!rules->stands_alone)
        return find_code(sample, sample_keys);

    sample->format = rules->format ?: format_detect(sample->root, &sample->error);
    struct mayfly_bytes task;
    if (!sample->format && task_of_row(sample->root, false, &task))
        return fail_invalid(&sample->error,
                            "the row has no \"test\" or \"tests\", and no --problems were given");
    return sample->format && find_code(sample, sample->format->code_is_reference ? code_last_keys : own_keys);
}

void sample_read(struct sample *sample, const struct row *row, const struct sample_rules *rules)
{
    *sample = (struct sample){.index = row->index, .line = row->line, .count = 1};
    parse(sample, row, rules);
}

void sample_free(struct sample *sample)
{
    buffer_free(&sample->text);
    yyjson_doc_free(sample->document);
    yyjson_doc_free(sample->list_document);
}

bool sample_answer(const struct sample *sample, size_t entry, struct answer *answer,
                   struct mayfly_error *error)
{
    if (!sample->code)
        return mayfly_fail(error, sample->error.kind, "%s", sample->error.message);
    yyjson_val *code = yyjson_arr_get(sample->code, entry) ?: sample->code;
    *answer = (struct answer){json_get_bytes(code),
                              strcmp(sample->code_key, "completion") == 0 ? ANSWER_COMPLETION : ANSWER_WHOLE};
    return yyjson_is_str(code) ||
           fail_invalid(error, "item %zu of \"%s\" is not a string", entry + 1, sample->code_key);
}
