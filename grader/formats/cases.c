/* Reads one test of input and output at a time, in any of the ways that the data sets write them. */
#include "grader/formats/cases.h"

#include "common/fields.h"
#include "grader/formats/source.h"

bool cases_read_text(struct problem *problem, yyjson_val *value, struct mayfly_bytes *text)
{
    if (yyjson_is_str(value) || yyjson_is_raw(value)) {
        *text = yyjson_is_str(value) ? json_get_bytes(value) : problem_keep_json(problem, value);
        return true;
    }
    struct buffer lines = {0};
    bool valid = yyjson_is_arr(value);
    size_t index, count;
    yyjson_val *line;
    yyjson_arr_foreach (value, index, count, line) {
        valid &= yyjson_is_str(line);
        if (index)
            buffer_append_byte(&lines, '\n');
        buffer_append(&lines, json_get_bytes(line).data, json_get_bytes(line).size);
    }
    *text = problem_keep(problem, &lines);
    return valid;
}

bool cases_read_input(struct problem *problem, yyjson_val *value, struct mayfly_bytes *text)
{
    if (!cases_read_text(problem, value, text))
        return false;
    if (!source_contains(*text, "\r"))
        return true;
    struct buffer plain = {0};
    for (const char *line = text->data, *end = line + text->size; line < end;) {
        const char *newline = memchr(line, '\n', end - line), *last = newline ?: end;
        while (last > line && last[-1] == '\r')
            last--;
        buffer_append(&plain, line, last - line);
        buffer_append_string(&plain, newline ? "\n" : "");
        line = newline ? newline + 1 : end;
    }
    *text = problem_keep(problem, &plain);
    return true;
}

static bool add_stdin_test(struct problem *problem, yyjson_val *input, yyjson_val *output,
                           struct mayfly_error *error)
{
    struct mayfly_bytes input_text, output_text;
    if (!cases_read_input(problem, input, &input_text))
        return cases_fail(problem, error, "the input is missing or is not text");
    if (!cases_read_text(problem, output, &output_text))
        return cases_fail(problem, error, "the output is missing or is not text");
    problem_add_test(problem, input_text, output_text);
    return true;
}

static bool is_json(struct mayfly_bytes text)
{
    struct mayfly_error ignored;
    yyjson_doc *document = json_parse(text, &ignored);
    yyjson_doc_free(document);
    return document != NULL;
}

/* LiveCodeBench and verl write a call with a JSON value on each line of the input, and JSON as the output. */
static bool add_encoded_call_test(struct problem *problem, yyjson_val *input, yyjson_val *output,
                                  struct mayfly_error *error)
{
    struct mayfly_bytes expected = json_get_bytes(output);
    if (!yyjson_is_str(output))
        expected = problem_keep_json(problem, output);
    else if (!problem->may_expect_bare && !is_json(expected))
        return cases_fail(problem, error, "the input is a string, so the output must hold JSON");
    struct buffer arguments = {0};
    buffer_append_byte(&arguments, '[');
    const char *next = yyjson_get_str(input), *end = next + yyjson_get_len(input);
    while (next < end) {
        const char *line_end = memchr(next, '\n', end - next) ?: end;
        if (next + strspn(next, " \t\r") < line_end) {
            if (arguments.size > 1)
                buffer_append_byte(&arguments, ',');
            buffer_append(&arguments, next, line_end - next);
        }
        next = line_end + 1;
    }
    buffer_append_byte(&arguments, ']');
    struct mayfly_bytes kept = problem_keep(problem, &arguments);
    if (!is_json(kept))
        return cases_fail(problem, error, "a line of the input is not JSON");
    problem_add_test(problem, kept, expected);
    return true;
}

bool cases_add(struct problem *problem, yyjson_val *input, yyjson_val *output, struct mayfly_error *error)
{
    if (problem->kind == PROBLEM_STDIN)
        return add_stdin_test(problem, input, output, error);
    if (!output || (yyjson_is_str(input) && yyjson_is_null(output)))
        return cases_fail(problem, error, "the output is missing");
    if (yyjson_is_str(input))
        return add_encoded_call_test(problem, input, output, error);
    if (!yyjson_is_arr(input))
        return cases_fail(problem, error, "the input is not a list of arguments");
    problem_add_test(problem, problem_keep_json(problem, input), problem_keep_json(problem, output));
    return true;
}

bool cases_add_pairs(struct problem *problem, yyjson_val *inputs, yyjson_val *outputs,
                     struct mayfly_error *error)
{
    if (yyjson_arr_size(inputs) != yyjson_arr_size(outputs))
        return fail_invalid(error, "there are %zu inputs and %zu outputs", yyjson_arr_size(inputs),
                            yyjson_arr_size(outputs));
    yyjson_arr_iter next_output = yyjson_arr_iter_with(outputs);
    size_t index, count;
    yyjson_val *input;
    yyjson_arr_foreach (inputs, index, count, input) {
        if (!cases_add(problem, input, yyjson_arr_iter_next(&next_output), error))
            return false;
    }
    return true;
}

bool cases_read_function(struct problem *problem, yyjson_val *object, const char *key,
                         struct mayfly_error *error)
{
    if (!field_bytes(object, key, &problem->entry_point, error))
        return false;
    problem->kind = problem->entry_point.size ? PROBLEM_CALLS : PROBLEM_STDIN;
    return true;
}

bool cases_read_lists(struct problem *problem, yyjson_val *object, struct mayfly_error *error)
{
    bool is_kodcode = !json_get(object, "inputs") && json_get(object, "stdin");
    yyjson_val *inputs =
        problem_get_nested(problem, object, is_kodcode ? "stdin" : "inputs", YYJSON_TYPE_ARR, error);
    if (!inputs)
        return false;
    yyjson_val *outputs =
        problem_get_nested(problem, object, is_kodcode ? "stdout" : "outputs", YYJSON_TYPE_ARR, error);
    problem->trim_start = true;
    /* APPS and TACO give a call a list of arguments. verl cannot read one, so such tests are theirs. */
    problem->may_wrap_expected |= yyjson_is_arr(yyjson_arr_get_first(inputs));
    problem->may_expect_bare &= !problem->may_wrap_expected;
    return outputs && cases_read_function(problem, object, "fn_name", error) &&
           cases_add_pairs(problem, inputs, outputs, error);
}

static struct mayfly_bytes type_of(yyjson_val *test)
{
    return json_get_bytes(json_get(test, "testtype") ?: json_get(test, "type"));
}

static struct mayfly_bytes function_in_metadata(struct problem *problem, yyjson_val *object)
{
    return json_get_bytes(json_get(problem_get_object(problem, object, "metadata"), "func_name"));
}

/* Gives an empty name for a test of stdin. */
static bool find_function(struct problem *problem, yyjson_val *test, yyjson_val *row,
                          struct mayfly_bytes *name, struct mayfly_error *error)
{
    *name = bytes_of_string("");
    if (source_starts_with(type_of(test), "stdin"))
        return true;
    if (!field_bytes(row, "fn_name", name, error) || !field_bytes(test, "fn_name", name, error))
        return false;
    struct mayfly_bytes own = function_in_metadata(problem, test);
    if (own.size)
        *name = own;
    if (name->size || !source_starts_with(type_of(test), "function"))
        return true;
    *name = function_in_metadata(problem, row);
    return name->size > 0 ||
           cases_fail(problem, error, "it calls a function, but no \"fn_name\" or \"func_name\" says which");
}

static bool add_listed_test(struct problem *problem, yyjson_val *test, yyjson_val *row, struct buffer *names,
                            struct mayfly_error *error)
{
    struct mayfly_bytes name;
    if (!find_function(problem, test, row, &name, error))
        return false;
    enum problem_kind kind = name.size ? PROBLEM_CALLS : PROBLEM_STDIN;
    if (problem->test_count && kind != problem->kind)
        return cases_fail(problem, error, "tests of stdin and tests of a function cannot be mixed");
    problem->kind = kind;
    yyjson_val *input = yyjson_obj_get(test, "input"), *output = yyjson_obj_get(test, "output");
    if (kind == PROBLEM_STDIN) { /* SandboxFusion wraps both */
        input = json_get(input, "stdin") ?: input;
        output = json_get(output, "stdout") ?: output;
    }
    if (!cases_add(problem, input, output, error))
        return false;
    problem->tests[problem->test_count - 1].function = name;
    if (name.size && !source_count_mentions(buffer_bytes(names), name))
        buffer_printf(names, "%s%.*s", names->size ? " " : "", (int)name.size, (const char *)name.data);
    return true;
}

bool cases_read_list(struct problem *problem, yyjson_val *tests, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *test = yyjson_arr_get_first(tests);
    problem->trim_start |= type_of(test).size > 0;
    /* Such tests were taken from APPS and TACO, and DeepCoder runs them with TACO's harness. */
    if (json_get(test, "fn_name") && yyjson_is_arr(json_get(test, "input")))
        problem->may_wrap_expected = problem->integer_keys = true;

    struct buffer names = {0};
    bool valid = true;
    size_t index, count;
    yyjson_arr_foreach (tests, index, count, test)
        valid = valid && add_listed_test(problem, test, row, &names, error);
    problem->entry_point = problem_keep(problem, &names);
    return valid;
}
