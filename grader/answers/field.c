/*
 * A row may have a field of code, a model's reply, or both. If it has both, the code is either the data set's
 * reference or what someone extracted from the reply. Its text can tell which, and may decide the field that
 * is graded. It never decides that the row is invalid, or a model could avoid a reward of 0.
 */
#include "grader/answers/field.h"

#include "grader/answers/marks.h"
#include "grader/answers/reply.h"

#include <stdio.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The fields of code, in the order that they are tried: in a row that stands alone, and in one that names its
 * task or has its reference in "code". */
static const char *const own_keys[] = {"code", "code_list", "completion", "solution", "solutions", NULL};
static const char *const sample_keys[] = {"solution",  "completion", "code_list", "code",
                                          "solutions", "output",     NULL};

/* How sure it is that a field holds a model's reply. */
enum rank {
    RANK_NONE,
    RANK_HINT, /* only its name suggests so, and it is never graded unasked */
    RANK_NULL,
    RANK_COPY, /* such as "raw_response", which is often kept beside another */
    RANK_REPLY
};

struct rivals {
    enum rank rank;
    struct field first, second; /* of that rank */
};

struct context {
    yyjson_val *row;
    const struct format *format;
    struct problem_set *problems;
    bool stands_alone;
};

static bool is_among(const char *key, const char *const *keys)
{
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys != NULL;
}

static bool starts_with_any(const char *key, const char *const *starts)
{
    while (*starts && strncmp(key, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts != NULL;
}

static enum rank rank_of_key(const char *key)
{
    if (is_among(key, LIST("generation", "generations", "response", "responses", "completions", "output",
                           "filtered_resps", "choices")))
        return RANK_REPLY;
    const char *last_word = strrchr(key, '_') ?: "";
    bool ends_as_reply = is_among(last_word, LIST("_response", "_responses", "_generation", "_generations",
                                                  "_completion", "_completions"));
    if (starts_with_any(key, LIST("raw_", "model_", "generated_")) &&
        (ends_as_reply || is_among(last_word, LIST("_output", "_outputs"))))
        return RANK_COPY;
    if (starts_with_any(key, LIST("canonical_", "reference_")))
        return RANK_NONE;
    bool is_hint = ends_as_reply || is_among(last_word, LIST("_solution", "_answer")) ||
                   is_among(key, LIST("answer", "prediction", "predictions", "output_list", "generated_code",
                                      "generated_text", "extracted_code", "model_code"));
    return is_hint ? RANK_HINT : RANK_NONE;
}

/* A chat that does not end with the assistant may be only the prompt, with its examples. */
static enum rank rank_of(const char *key, yyjson_val *value)
{
    if (is_among(key, LIST("messages", "conversations", "conversation"))) {
        yyjson_val *said = reply_in_chat(value);
        return !said ? RANK_NONE : said == yyjson_arr_get_last(value) ? RANK_REPLY : RANK_COPY;
    }
    enum rank rank = rank_of_key(key);
    if (yyjson_is_null(value))
        return rank > RANK_HINT ? RANK_NULL : RANK_NONE;
    return yyjson_is_str(value) || yyjson_is_ctn(value) ? rank : RANK_NONE;
}

/* Beside "code" that may well be the answer, "output" may be what it printed, and a chat repeats a reply. */
static struct rivals find_rivals(yyjson_val *row, const struct field *code, bool is_reference)
{
    bool is_in_doubt = code->key && !is_reference;
    struct rivals rivals = {0};
    size_t index, count;
    yyjson_val *name, *value;
    yyjson_obj_foreach (row, index, count, name, value) {
        const char *key = yyjson_get_str(name);
        enum rank rank = value == code->value ? RANK_NONE : rank_of(key, value);
        if (is_reference && yyjson_is_null(value) && is_among(key, own_keys))
            rank = RANK_NULL;
        else if (is_in_doubt && rank && strcmp(key, "output") == 0)
            rank = yyjson_is_null(value) ? RANK_NONE : RANK_HINT;
        else if (is_in_doubt && rank && reply_in_chat(value))
            rank = RANK_COPY;
        else if (is_in_doubt && yyjson_is_str(value) && strcmp(key, "completion") == 0)
            rank = RANK_REPLY;
        if (rank > rivals.rank)
            rivals = (struct rivals){rank, .first = {.key = key, .value = value}};
        else if (rank && rank == rivals.rank && !rivals.second.key)
            rivals.second = (struct field){.key = key, .value = value};
    }
    return rivals;
}

static bool is_copy_of_problem(const struct context *context, const char *key)
{
    struct mayfly_bytes task;
    struct mayfly_error ignored;
    if (!context->problems || !task_of_row(context->row, true, &task))
        return false;
    const struct problem *problem = problem_set_acquire(context->problems, task, &ignored);
    bool is_copy = problem && yyjson_equals(json_get(context->row, key), json_get(problem->row, key));
    if (problem)
        problem_set_release(context->problems, task);
    return is_copy;
}

static bool holds_reference(const struct context *context, const char *key)
{
    const char *reference_key = context->format ? context->format->reference_key : NULL;
    return (reference_key && strcmp(key, reference_key) == 0) || is_copy_of_problem(context, key);
}

/* Whether `text` has all of `code`, ending where a line or a fence does. */
static bool has_code(struct range text, struct range code)
{
    code = range_trim(code);
    const char *at = memmem(text.start, range_size(text), code.start, range_size(code));
    if (!at || !range_size(code))
        return at != NULL;
    text.start = at + range_size(code);
    struct range after = range_trim(range_take_line(&text));
    return !range_size(after) || range_starts_with(after, "```") || range_starts_with(after, "</");
}

/* Code that was made from a completion starts with the prompt. A draft in the reasoning does not count. */
static bool came_from_reply(yyjson_val *row, yyjson_val *code, yyjson_val *reply)
{
    struct buffer text = {0};
    bool is_readable = yyjson_is_str(code) && reply_append(&text, reply);
    struct range said = range_of(buffer_bytes(&text)), own = range_of(json_get_bytes(code));
    struct range prompt = range_of(json_get_bytes(json_get(row, "prompt")));
    if (range_starts_with_range(own, prompt))
        own.start += range_size(prompt);
    bool came = is_readable && marks_drop_reasoning(&said) && has_code(said, own);
    buffer_free(&text);
    return came;
}

/* A list of code is compared with a list of replies entry by entry, and a result row by its "code_index". */
static bool came_from(yyjson_val *row, yyjson_val *code, yyjson_val *value)
{
    struct mayfly_error ignored;
    yyjson_val *replies = reply_unwrap(value, &ignored), *reply;
    if (!reply_is_list(replies))
        return came_from_reply(row, code, replies);
    uint64_t entry;
    if (!yyjson_is_arr(code))
        return json_get_uint64(json_get(row, "code_index"), &entry) &&
               came_from_reply(row, code, yyjson_arr_get(replies, entry));
    yyjson_arr_iter codes = yyjson_arr_iter_with(code);
    size_t index, count;
    yyjson_arr_foreach (replies, index, count, reply) {
        if (!came_from_reply(row, yyjson_arr_iter_next(&codes), reply))
            return false;
    }
    return count == yyjson_arr_size(code);
}

static bool fail_ambiguous(const char *first, const char *second, struct mayfly_error *error)
{
    return fail_invalid(error,
                        "the answer could be in \"%.60s\" or in \"%.60s\": name its field with --code-field",
                        first, second);
}

static void warn(struct field *field, const char *passed_over)
{
    snprintf(field->warning, sizeof field->warning,
             "graded \"%.40s\" and not \"%.40s\"; --code-field names the answer's field", field->key,
             passed_over);
}

static bool choose_reply(struct field *field, const struct rivals *rivals, struct mayfly_error *error)
{
    if (!rivals->rank)
        return fail_invalid(error, "the row has no \"code\", \"completion\", \"solution\" or other known "
                                   "field of an answer: name one with --code-field");
    if (rivals->rank == RANK_HINT)
        return fail_invalid(error, "the answer may be in \"%.60s\": name its field with --code-field",
                            rivals->first.key);
    if (rivals->second.key && rivals->rank != RANK_NULL)
        return fail_ambiguous(rivals->first.key, rivals->second.key, error);
    *field = rivals->first;
    return true;
}

static bool looks_like_code(yyjson_val *value)
{
    struct range text = range_of(json_get_bytes(yyjson_arr_get_first(value) ?: value));
    for (const char *const *sign = LIST("```", "def ", "return ", "print("); *sign; sign++) {
        if (range_find(text, *sign))
            return true;
    }
    return false;
}

/* `field` is code that is a reference or may be one. */
static bool choose_between(struct field *field, yyjson_val *row, bool is_reference,
                           struct mayfly_error *error)
{
    struct field code = *field;
    struct rivals rivals = find_rivals(row, &code, is_reference);
    bool is_empty = yyjson_equals_str(code.value, "");
    if (!rivals.rank || (is_empty && !is_reference && rivals.rank == RANK_NULL))
        return true;
    if (rivals.rank == (is_reference ? RANK_HINT : RANK_NULL))
        return fail_ambiguous(code.key, rivals.first.key, error);
    if (rivals.rank == RANK_HINT && looks_like_code(json_get(row, "output")))
        rivals = (struct rivals){RANK_COPY, .first = {.key = "output", .value = json_get(row, "output")}};
    if (rivals.rank > RANK_HINT && !choose_reply(field, &rivals, error))
        return false;
    /* A data set that lacks a reference has an empty one, or the text of an empty list, which any reply has.
     */
    bool may_be_lacking =
        (is_empty && is_reference) || (yyjson_is_str(code.value) && strcmp(code.key, "solutions") == 0);
    if (rivals.rank != RANK_NULL && !may_be_lacking && came_from(row, code.value, rivals.first.value)) {
        *field = code;
    } else {
        field->is_raw = rivals.rank > RANK_HINT;
        warn(field, field->is_raw ? code.key : rivals.first.key);
    }
    return true;
}

/* Data sets keep their references under these names. A sample of its own may call its answer "solution". */
static bool may_be_reference(const struct context *context, const char *key)
{
    return !json_get(context->row, "canonical_solution") &&
           (is_among(key, LIST("code", "solutions")) ||
            (context->stands_alone && strcmp(key, "solution") == 0));
}

bool field_choose(struct field *field, yyjson_val *row, const struct format *format, bool stands_alone,
                  struct problem_set *problems, struct mayfly_error *error)
{
    const struct context context = {row, format, problems, stands_alone};
    bool is_code_last = format && format->reference_key && strcmp(format->reference_key, "code") == 0;
    const char *const *keys = !stands_alone || is_code_last ? sample_keys : own_keys;
    const char *code = NULL, *reference = NULL;
    size_t count = 0;
    for (const char *const *key = keys; *key; key++)
        count += yyjson_obj_get(row, *key) != NULL;
    bool has_choice = count > 1 || find_rivals(row, &(struct field){0}, false).rank;
    for (; *keys; keys++) {
        if (json_get(row, *keys) && has_choice && holds_reference(&context, *keys))
            reference = reference ?: *keys;
        else if (json_get(row, *keys))
            code = code ?: *keys;
    }
    const char *key = code ?: reference;
    *field = (struct field){key, key ? json_get(row, key) : NULL, .is_code = key != NULL};
    if (!key) {
        struct rivals rivals = find_rivals(row, field, false);
        return choose_reply(field, &rivals, error);
    }
    if (code && (reference || !may_be_reference(&context, code)))
        return true;
    return choose_between(field, row, !code, error);
}
