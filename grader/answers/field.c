/*
 * A row may have a field of code, a model's reply, or both. If it has both, the code is either the data set's
 * reference or what someone extracted from the reply. Its text can tell which, and may decide the field that
 * is graded. It never decides that the row is invalid, or a model could avoid a reward of 0.
 */
#include "grader/answers/field.h"

#include "grader/answers/keys.h"
#include "grader/answers/origin.h"
#include "grader/answers/patch_field.h"
#include "grader/answers/reply.h"
#include "grader/answers/syntax.h"
#include "grader/formats/words.h"

#include <stdio.h>

/* To find that a signature has no body may take a scan of all the text after it. */
#define SIGNATURES_MAX 32

/* The fields of code, in the order that they are tried: in a row that stands alone, and in one that names its
 * task or has its reference in "code". */
static const char *const own_keys[] = {"code", "code_list", "completion", "solution", "solutions", NULL};
static const char *const sample_keys[] = {"solution",  "completion", "code_list", "code",
                                          "solutions", "output",     NULL};

struct rivals {
    enum rank rank;
    struct field first, second; /* of that rank */
};

/* What a row's field of code is taken for. */
enum standing {
    CODE_ABSENT,
    CODE_ANSWER,
    CODE_IN_DOUBT,
    CODE_REFERENCE
};

static bool has_reference_in(const struct origin *origin, const char *key)
{
    return origin->format && origin->format->reference_key && strcmp(origin->format->reference_key, key) == 0;
}

/* A name, a number or a date has none. */
static bool has_words(struct range text)
{
    text = range_trim(text);
    for (const char *at = text.start; at + 1 < text.end; at++) {
        if (*at == '\n' || (at[1] == ' ' && !isdigit((unsigned char)*at)))
            return true;
    }
    return false;
}

/* A statement may show a signature, or say "return" in a sentence. Neither counts. */
static bool has_code(struct range text)
{
    for (size_t signatures = 0; text.start < text.end;) {
        struct range rest = text, line = range_take_line(&text), words = range_trim(line);
        struct statement statement;
        if (range_starts_with(words, "def ") && syntax_next_statement(&rest, &statement)) {
            if (statement.has_body || ++signatures > SIGNATURES_MAX)
                return true;
            text = rest;
        } else if (range_starts_with(words, "print(") || range_find(words, "input()") ||
                   range_find(words, "sys.stdin") || range_find(words, "= lambda ") ||
                   (range_starts_with(words, "return ") && words.start > line.start)) {
            return true;
        }
    }
    return false;
}

static bool has_text(yyjson_val *value, bool (*is_wanted)(struct range text))
{
    size_t index, count;
    yyjson_val *key, *member;
    yyjson_arr_foreach (value, index, count, member) {
        if (has_text(member, is_wanted))
            return true;
    }
    yyjson_obj_foreach (value, index, count, key, member) {
        if (has_text(member, is_wanted))
            return true;
    }
    return yyjson_is_str(value) && is_wanted(range_of(json_get_bytes(value)));
}

/* "text" is MBPP's name for a statement, and other rows with code may use it so too. */
static enum rank rank_of_text(struct origin *origin, yyjson_val *value, enum standing code)
{
    bool is_mbpp = has_reference_in(origin, "code");
    if (code == CODE_ANSWER || (code == CODE_ABSENT && is_mbpp))
        return RANK_NONE;
    if (code != CODE_ABSENT && has_text(value, has_code))
        return RANK_TEXT;
    if (origin_is_problem(origin, "text"))
        return origin->format && !is_mbpp ? RANK_STRAY : RANK_NONE;
    if (!is_mbpp)
        return code == CODE_IN_DOUBT ? RANK_STRAY : RANK_TEXT;
    return origin->problems || json_get(origin->row, "prompt") ? RANK_STRAY : RANK_NONE;
}

/* Beside a known reference any words may be an answer. Beside code that may well be one, only code is. */
static enum rank rank_of_stray(yyjson_val *row, const char *key, yyjson_val *value, enum standing code)
{
    if (code == CODE_ANSWER || (strcmp(key, "result") == 0 && json_get(row, "passed")) || misspelt_key(key))
        return RANK_NONE;
    return has_text(value, code == CODE_IN_DOUBT ? has_code : has_words) ? RANK_STRAY : RANK_NONE;
}

/* vLLM's "outputs" are objects. Others are the expected ones of tests, if there are inputs to go with them.
 */
static bool are_expected_outputs(yyjson_val *row, yyjson_val *value)
{
    return (json_get(row, "inputs") || json_get(row, "assert_case")) &&
           !json_get(yyjson_arr_get_first(value), "text");
}

/*
 * A chat that does not end with the assistant may be only the prompt, with its examples. One in which the
 * assistant never speaks may have lost its answer.
 */
static enum rank rank_of(struct origin *origin, const char *key, yyjson_val *value, enum standing code)
{
    if (is_among(key, LIST("messages", "conversations", "conversation"))) {
        yyjson_val *said = reply_in_chat(value);
        return !said ? RANK_HINT : said == yyjson_arr_get_last(value) ? RANK_REPLY : RANK_COPY;
    }
    enum rank rank = strcmp(key, "message") == 0 && json_get(value, "role") ? RANK_LIKELY : key_rank(key);
    if (yyjson_is_null(value))
        return rank > RANK_HINT                              ? RANK_NULL
               : rank == RANK_TEXT && code == CODE_REFERENCE ? RANK_STRAY
                                                             : RANK_NONE;
    if (!yyjson_is_str(value) && !yyjson_is_ctn(value))
        return RANK_NONE;
    if (strcmp(key, "outputs") == 0 && are_expected_outputs(origin->row, value))
        return code == CODE_REFERENCE && !yyjson_is_arr(json_get(origin->row, "inputs")) ? RANK_STRAY
                                                                                         : RANK_NONE;
    if (rank == RANK_TEXT)
        return rank_of_text(origin, value, code);
    return rank == RANK_STRAY ? rank_of_stray(origin->row, key, value, code) : rank;
}

static bool may_be_printed(const char *key, yyjson_val *value)
{
    return is_among(key, LIST("output", "outputs")) && !json_get(yyjson_arr_get_first(value), "text");
}

/* Beside "code" that may well be the answer, "output" may be what it printed, and a chat repeats a reply. */
static struct rivals find_rivals(struct origin *origin, yyjson_val *skipped, enum standing code)
{
    bool may_be_answer = code == CODE_ANSWER || code == CODE_IN_DOUBT;
    struct rivals rivals = {0};
    size_t index, count;
    yyjson_val *name, *value;
    yyjson_obj_foreach (origin->row, index, count, name, value) {
        const char *key = yyjson_get_str(name);
        if (value == skipped)
            continue;
        enum rank rank = rank_of(origin, key, value, code);
        if (code == CODE_REFERENCE && yyjson_is_null(value) && is_among(key, own_keys))
            rank = RANK_NULL;
        else if (may_be_answer && rank && may_be_printed(key, value))
            rank = yyjson_is_null(value) ? RANK_NONE : RANK_HINT;
        else if (may_be_answer && rank > RANK_COPY && reply_in_chat(value))
            rank = RANK_COPY;
        else if (code == CODE_IN_DOUBT && yyjson_is_str(value) && strcmp(key, "completion") == 0)
            rank = RANK_REPLY;
        if (rank > rivals.rank)
            rivals = (struct rivals){rank, .first = {.key = key, .value = value}};
        else if (rank && rank == rivals.rank && !rivals.second.key)
            rivals.second = (struct field){.key = key, .value = value};
    }
    return rivals;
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

static bool is_graded(enum rank rank)
{
    return rank == RANK_TEXT || rank > RANK_HINT;
}

static bool choose_reply(struct field *field, const struct rivals *rivals, struct mayfly_error *error)
{
    if (rivals->rank <= RANK_STRAY)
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

/* With no code beside it, "text" is graded whatever it holds, although it may be only the statement. */
static bool choose_without_code(struct field *field, struct origin *origin, struct mayfly_error *error)
{
    struct rivals rivals = find_rivals(origin, NULL, CODE_ABSENT);
    if (!choose_reply(field, &rivals, error))
        return false;
    if (rivals.rank == RANK_TEXT && !has_text(field->value, has_code))
        snprintf(field->warning, sizeof field->warning,
                 "graded \"text\", which may be no answer; --code-field names the answer's field");
    return true;
}

/* `field` is code that is a reference or may be one. */
static bool choose_between(struct field *field, struct origin *origin, enum standing standing,
                           struct mayfly_error *error)
{
    struct field code = *field;
    struct rivals rivals = find_rivals(origin, code.value, standing);
    bool is_reference = standing == CODE_REFERENCE, is_empty = yyjson_equals_str(code.value, "");
    if (!rivals.rank || (is_empty && !is_reference && rivals.rank == RANK_NULL))
        return true;
    if (rivals.rank == (is_reference ? RANK_HINT : RANK_NULL))
        return fail_ambiguous(code.key, rivals.first.key, error);
    for (const char *const *key = LIST("output", "outputs"); *key && rivals.rank == RANK_HINT; key++) {
        yyjson_val *printed = json_get(origin->row, *key);
        if (rank_of(origin, *key, printed, standing) && has_text(printed, has_code))
            rivals = (struct rivals){RANK_COPY, .first = {.key = *key, .value = printed}};
    }
    if (is_graded(rivals.rank) && !choose_reply(field, &rivals, error))
        return false;
    /* A data set that lacks a reference has an empty one, or the text of an empty list. */
    bool may_be_lacking =
        (is_empty && is_reference) || (yyjson_is_str(code.value) && strcmp(code.key, "solutions") == 0);
    if (rivals.rank != RANK_NULL && !may_be_lacking &&
        origin_is_reply(origin, code.value, rivals.first.value)) {
        *field = code;
    } else {
        field->is_raw = is_graded(rivals.rank);
        warn(field, field->is_raw ? code.key : rivals.first.key);
    }
    return true;
}

/* LeetCodeDataset brings a "response" of its own, which must not hide an answer that was added to its row. */
static bool check_beside_response(struct field *field, struct origin *origin, struct mayfly_error *error)
{
    yyjson_val *response = json_get(origin->row, "response");
    struct rivals rivals = response ? find_rivals(origin, response, CODE_REFERENCE) : (struct rivals){0};
    if (rivals.rank > RANK_STRAY)
        return fail_ambiguous("response", rivals.first.key, error);
    if (rivals.rank)
        warn(field, rivals.first.key);
    return true;
}

/* `field` is code under a name that references seldom have, so it is graded even if the reply differs. */
static void check_against_reply(struct field *field, struct origin *origin)
{
    struct rivals rivals = find_rivals(origin, field->value, CODE_ANSWER);
    if (rivals.rank > RANK_NULL && !origin_is_reply(origin, field->value, rivals.first.value))
        warn(field, rivals.first.key);
}

/* Data sets keep their references under these names. A sample of its own may call its answer "solution". */
static bool may_be_reference(const struct origin *origin, const char *key)
{
    return !json_get(origin->row, "canonical_solution") &&
           (is_among(key, LIST("code", "solutions")) || (!origin->problems && strcmp(key, "solution") == 0));
}

/* Most rows have one field of code and nothing like an answer beside it, so their problem can wait. */
static bool has_choice(struct origin *origin, const char *const *keys)
{
    size_t index, count, found = 0;
    yyjson_val *name, *value;
    yyjson_obj_foreach (origin->row, index, count, name, value) {
        const char *key = yyjson_get_str(name);
        found += is_among(key, keys) || rank_of(origin, key, value, CODE_REFERENCE);
    }
    return found > 1;
}

static bool choose(struct field *field, struct origin *origin, struct mayfly_error *error)
{
    const char *const *keys = origin->problems || has_reference_in(origin, "code") ? sample_keys : own_keys;
    const char *code = NULL, *reference = NULL;
    bool is_sole = !has_choice(origin, keys);
    for (; *keys; keys++) {
        if (!json_get(origin->row, *keys))
            continue;
        if (!is_sole && (has_reference_in(origin, *keys) || origin_is_problem(origin, *keys)))
            reference = reference ?: *keys;
        else
            code = code ?: *keys;
    }
    const char *key = code ?: reference;
    if (!key)
        return choose_without_code(field, origin, error);
    *field = (struct field){key, json_get(origin->row, key), .is_code = true};
    if (is_sole)
        return true;
    if (code && (reference || !may_be_reference(origin, code))) {
        check_against_reply(field, origin);
        return true;
    }
    return choose_between(field, origin, code ? CODE_IN_DOUBT : CODE_REFERENCE, error) &&
           (code || strcmp(reference, "completion") != 0 || check_beside_response(field, origin, error));
}

bool field_choose(struct field *field, yyjson_val *row, const struct format *format,
                  struct problem_set *problems, struct mayfly_error *error)
{
    struct origin origin = {.row = row, .format = format, .problems = problems};
    bool is_chosen =
        patch_field_applies(&origin) ? patch_field_choose(field, row, error) : choose(field, &origin, error);
    origin_free(&origin);
    return is_chosen;
}
