/*
 * A Python list or dict is also a script that does nothing, and so would pass every answer. That is why text
 * which starts with a bracket must be read as data, or else be refused.
 */
#include "grader/formats/tests.h"

#include "common/fields.h"
#include "grader/formats/cases.h"
#include "grader/formats/format.h"
#include "grader/formats/fusion.h"
#include "grader/formats/literal.h"
#include "grader/formats/packed.h"
#include "grader/formats/scripts.h"
#include "grader/formats/source.h"

/* Tests that pass through several tools are sometimes encoded by each. */
#define ENCODINGS_MAX 3

bool tests_look_like_data(struct mayfly_bytes text)
{
    text = source_trimmed(text);
    bool is_of_shell = (source_starts_with(text, "[ ") || source_starts_with(text, "[[ ")) &&
                       (source_contains(text, " \"$(") || source_contains(text, " $("));
    return source_starts_with(text, "{") || (source_starts_with(text, "[") && !is_of_shell);
}

static yyjson_val *parse_data(struct problem *problem, struct mayfly_bytes text, const char *key,
                              struct mayfly_error *error)
{
    yyjson_val *value = problem_parse(problem, text, key, error);
    if (value)
        return value;
    struct buffer json = {0};
    literal_to_json(&json, text);
    struct mayfly_error ignored;
    value = problem_parse(problem, buffer_bytes(&json), key, &ignored);
    buffer_free(&json);
    return value;
}

static yyjson_val *unpack(struct problem *problem, struct mayfly_bytes packed, const char *key,
                          struct mayfly_error *error)
{
    struct buffer text = {0};
    const char *failure = packed_read(&text, packed);
    if (failure)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" %s", key, failure);
    yyjson_val *value = failure ? NULL : problem_parse(problem, buffer_bytes(&text), key, error);
    buffer_free(&text);
    return value;
}

yyjson_val *tests_decode(struct problem *problem, yyjson_val *row, const char *key,
                         struct mayfly_error *error)
{
    if (!field_required(row, key, error))
        return NULL;
    yyjson_val *value = json_get(row, key);
    for (int round = 0; round < ENCODINGS_MAX && yyjson_is_str(value); round++) {
        struct mayfly_bytes text = source_of(value);
        if (tests_look_like_data(text))
            return parse_data(problem, text, key, error);
        if (packed_looks_so(text))
            return unpack(problem, text, key, error);
        struct mayfly_error ignored;
        yyjson_val *scalar = problem_parse(problem, text, key, &ignored);
        if (!scalar)
            break;
        value = scalar;
    }
    return value;
}

bool tests_read_value(struct problem *problem, yyjson_val *value, yyjson_val *row, const char *key,
                      struct mayfly_error *error)
{
    if (yyjson_is_str(value)) {
        scripts_set(problem, TEST_SCRIPT, source_of(value));
        return true;
    }
    if (yyjson_is_str(yyjson_arr_get_first(value)))
        return scripts_read_list(problem, value, key, error);
    if (yyjson_is_arr(value))
        return cases_read_list(problem, value, row, error);
    if (!yyjson_is_obj(value))
        return fail_invalid(error, "\"%s\" is neither Python, a list of tests nor an object", key);
    if (fusion_is_test(value))
        return fusion_read_test(problem, value, error);
    const struct format *format = format_detect(value, error);
    if (!format)
        return fail_invalid(error, "\"%s\" is an object that holds no tests of a known format", key);
    /* The row may name the function for the lists of inputs and outputs that it holds. */
    return field_bytes(row, "fn_name", &problem->entry_point, error) &&
           format_fill(format, value, problem, error);
}

bool tests_read(struct problem *problem, yyjson_val *row, const char *key, struct mayfly_error *error)
{
    yyjson_val *value = tests_decode(problem, row, key, error);
    return value && tests_read_value(problem, value, row, key, error);
}
