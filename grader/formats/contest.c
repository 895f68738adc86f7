/* The formats whose tests are inputs and outputs: APPS, TACO, verl, CodeContests, LiveCodeBench and ours. */
#include "common/fields.h"
#include "grader/formats/format.h"
#include "grader/formats/packed.h"

#include <math.h>
#include <string.h>

#define test_fail(problem, error, what) fail_invalid(error, "test %zu: %s", (problem)->test_count + 1, what)

/* Text may be given as a string, as a number, which is taken as it was written, or as a list of lines. */
static bool read_text(struct problem *problem, yyjson_val *value, struct mayfly_bytes *bytes)
{
    if (yyjson_is_str(value) || yyjson_is_raw(value)) {
        *bytes = yyjson_is_str(value) ? json_get_bytes(value) : problem_keep_json(problem, value);
        return true;
    }
    struct buffer text = {0};
    bool valid = yyjson_is_arr(value);
    size_t index, count;
    yyjson_val *line;
    yyjson_arr_foreach (value, index, count, line) {
        valid &= yyjson_is_str(line);
        if (index)
            buffer_append_byte(&text, '\n');
        buffer_append(&text, json_get_bytes(line).data, json_get_bytes(line).size);
    }
    *bytes = problem_keep(problem, &text);
    return valid;
}

static bool add_stdin_test(struct problem *problem, yyjson_val *input, yyjson_val *output,
                           struct mayfly_error *error)
{
    struct mayfly_bytes input_text, output_text;
    if (!read_text(problem, input, &input_text))
        return test_fail(problem, error, "the input is missing or is not text");
    if (!read_text(problem, output, &output_text))
        return test_fail(problem, error, "the output is missing or is not text");
    problem_add_test(problem, input_text, output_text);
    return true;
}

static bool add_call_test(struct problem *problem, yyjson_val *input, yyjson_val *output,
                          struct mayfly_error *error)
{
    if (!yyjson_is_arr(input))
        return test_fail(problem, error, "the input is not a list of arguments");
    if (!output)
        return test_fail(problem, error, "the output is missing");
    problem_add_test(problem, problem_keep_json(problem, input), problem_keep_json(problem, output));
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
    if (!yyjson_is_str(input) || !yyjson_is_str(output) || !is_json(json_get_bytes(output)))
        return test_fail(problem, error, "the input and the output must be strings that hold JSON");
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
        return test_fail(problem, error, "a line of the input is not JSON");
    problem_add_test(problem, kept, json_get_bytes(output));
    return true;
}

/* If a function is named, the tests call it. Otherwise they are tests of stdin and stdout. */
static bool read_function_name(struct problem *problem, yyjson_val *object, const char *key,
                               struct mayfly_error *error)
{
    if (!field_bytes(object, key, &problem->entry_point, error))
        return false;
    problem->kind = problem->entry_point.size ? PROBLEM_CALLS : PROBLEM_STDIN;
    return true;
}

/* Any row of these formats may say how its output is to be compared. */
static bool read_comparison(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!field_number(row, "tolerance", 0, INFINITY, &problem->tolerance, error))
        return false;
    if (isinf(problem->tolerance))
        return fail_invalid(error, "\"tolerance\" must be finite");
    if (!field_bytes(row, "checker", &problem->checker, error))
        return false;
    if (problem->checker.size && problem->kind != PROBLEM_STDIN)
        return fail_invalid(error, "a \"checker\" works only with tests of stdin and stdout");
    return true;
}

/* Reads an object with the lists "inputs" and "outputs", and perhaps "fn_name". */
static bool read_parallel_lists(struct problem *problem, yyjson_val *object, struct mayfly_error *error)
{
    yyjson_val *inputs = problem_get_nested(problem, object, "inputs", YYJSON_TYPE_ARR, error);
    yyjson_val *outputs =
        inputs ? problem_get_nested(problem, object, "outputs", YYJSON_TYPE_ARR, error) : NULL;
    if (!outputs || !read_function_name(problem, object, "fn_name", error))
        return false;
    if (yyjson_arr_size(inputs) != yyjson_arr_size(outputs))
        return fail_invalid(error, "there are %zu inputs and %zu outputs", yyjson_arr_size(inputs),
                            yyjson_arr_size(outputs));
    problem->trim_start = problem->may_wrap_expected = problem->integer_keys = true;
    yyjson_arr_iter next_output = yyjson_arr_iter_with(outputs);
    size_t index, count;
    yyjson_val *input;
    yyjson_arr_foreach (inputs, index, count, input) {
        yyjson_val *output = yyjson_arr_iter_next(&next_output);
        bool added = problem->kind == PROBLEM_STDIN ? add_stdin_test(problem, input, output, error)
                     : yyjson_is_str(input)         ? add_encoded_call_test(problem, input, output, error)
                                                    : add_call_test(problem, input, output, error);
        if (!added)
            return false;
    }
    return true;
}

static bool read_apps(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (yyjson_equals_str(json_get(row, "input_output"), ""))
        return true; /* there are no tests */
    yyjson_val *tests = problem_get_nested(problem, row, "input_output", YYJSON_TYPE_OBJ, error);
    return tests && read_parallel_lists(problem, tests, error) && read_comparison(problem, row, error);
}

const struct format format_apps = {"apps", read_apps, .keys = {"input_output"}, .limits.timeout_s = 4,
                                   .names_repeat = true};

static bool matches_verl(yyjson_val *row)
{
    return json_get(row, "inputs") && json_get(row, "outputs");
}

static bool read_verl(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    return read_parallel_lists(problem, row, error) && read_comparison(problem, row, error);
}

const struct format format_verl = {"verl", read_verl, .matches = matches_verl, .limits.timeout_s = 5};

/* SandboxFusion's copy keeps a list of {input: {stdin}, output: {stdout}} in "test", often as a string. */
static bool has_fusion_tests(yyjson_val *row)
{
    yyjson_val *test = json_get(row, "test");
    const char *text = yyjson_get_str(test);
    if (!text)
        return json_get(json_get(yyjson_arr_get_first(test), "input"), "stdin");
    return text[0] == '[' && text[1 + strspn(text + 1, " \r\n")] == '{' && strstr(text, "\"stdin\"");
}

static bool add_listed_tests(struct problem *problem, yyjson_val *tests, struct mayfly_error *error)
{
    size_t index, count;
    yyjson_val *test;
    yyjson_arr_foreach (tests, index, count, test) {
        yyjson_val *input = json_get(test, "input"), *output = json_get(test, "output");
        if (!add_stdin_test(problem, json_get(input, "stdin") ?: input, json_get(output, "stdout") ?: output,
                            error))
            return false;
    }
    return true;
}

/* A group is a list of {input, output}, or in Hugging Face's copy, {input: [...], output: [...]}. */
static bool add_test_group(struct problem *problem, yyjson_val *group, const char *name,
                           struct mayfly_error *error)
{
    if (!group || yyjson_is_arr(group))
        return add_listed_tests(problem, group, error);
    yyjson_val *inputs = json_get(group, "input"), *outputs = json_get(group, "output"), *input;
    if (!yyjson_is_arr(inputs) || !yyjson_is_arr(outputs) ||
        yyjson_arr_size(inputs) != yyjson_arr_size(outputs))
        return fail_invalid(error, "\"%s\" needs lists \"input\" and \"output\" of one length", name);
    yyjson_arr_iter next_output = yyjson_arr_iter_with(outputs);
    size_t index, count;
    yyjson_arr_foreach (inputs, index, count, input) {
        if (!add_stdin_test(problem, input, yyjson_arr_iter_next(&next_output), error))
            return false;
    }
    return true;
}

static bool read_codecontests(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    problem->kind = PROBLEM_STDIN;
    problem->trim_start = true;
    if (has_fusion_tests(row)) {
        yyjson_val *tests = problem_get_nested(problem, row, "test", YYJSON_TYPE_ARR, error);
        if (!tests || !add_listed_tests(problem, tests, error))
            return false;
    }
    for (const char *const *group = format_codecontests.keys; *group; group++) {
        if (!add_test_group(problem, json_get(row, *group), *group, error))
            return false;
    }
    return read_comparison(problem, row, error);
}

const struct format format_codecontests = {"codecontests", read_codecontests,
                                           .keys = {"public_tests", "private_tests", "generated_tests"},
                                           .matches = has_fusion_tests};

static yyjson_val *get_test_cases(struct problem *problem, yyjson_val *row, const char *key,
                                  struct mayfly_error *error)
{
    const char *string = yyjson_get_str(json_get(row, key));
    if (!string || string[strspn(string, " \r\n")] == '[')
        return problem_get_nested(problem, row, key, YYJSON_TYPE_ARR, error);
    struct buffer text = {0};
    const char *failure = packed_read(&text, json_get_bytes(json_get(row, key)));
    yyjson_val *tests = failure ? NULL : problem_parse(problem, buffer_bytes(&text), key, error);
    buffer_free(&text);
    if (tests && !yyjson_is_arr(tests))
        failure = "is not a list";
    if (failure)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" %s", key, failure);
    return failure ? NULL : tests;
}

static bool add_test_cases(struct problem *problem, yyjson_val *row, const char *key,
                           struct mayfly_error *error)
{
    yyjson_val *tests = get_test_cases(problem, row, key, error), *test;
    size_t index, count;
    yyjson_arr_foreach (tests, index, count, test) {
        yyjson_val *input = json_get(test, "input"), *output = json_get(test, "output");
        bool calls = problem->kind == PROBLEM_CALLS;
        if (!calls && yyjson_equals_str(json_get(test, "testtype"), "functional"))
            return test_fail(problem, error, "it is functional, but \"metadata\" has no \"func_name\"");
        if (!(calls ? add_encoded_call_test : add_stdin_test)(problem, input, output, error))
            return false;
    }
    return tests != NULL;
}

static bool read_livecodebench(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    problem->trim_start = true;
    yyjson_val *metadata = json_get(row, "metadata");
    if (metadata) {
        metadata = problem_get_nested(problem, row, "metadata", YYJSON_TYPE_OBJ, error);
        if (!metadata)
            return false;
    }
    return read_function_name(problem, metadata, "func_name", error) &&
           add_test_cases(problem, row, "public_test_cases", error) &&
           add_test_cases(problem, row, "private_test_cases", error) && read_comparison(problem, row, error);
}

const struct format format_livecodebench = {"livecodebench", read_livecodebench,
                                            .keys = {"public_test_cases", "private_test_cases"},
                                            .limits = {.timeout_s = 6, .memory_mib = 4096}};

static bool read_own_test(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (json_get(row, "tests"))
        return fail_invalid(error, "the row has both \"test\" and \"tests\"");
    if (!field_bytes(row, "test", &problem->test, error))
        return false;
    problem->kind = PROBLEM_ASSERTS;
    problem->shape = TEST_SCRIPT;
    problem->test_count = strspn(problem->test.data, " \t\r\n") < problem->test.size;
    return true;
}

static bool read_mayfly(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (json_get(row, "test"))
        return read_own_test(problem, row, error);
    yyjson_val *tests = problem_get_nested(problem, row, "tests", YYJSON_TYPE_ARR, error), *test;
    if (!tests || !read_function_name(problem, row, "fn_name", error))
        return false;
    size_t index, count;
    yyjson_arr_foreach (tests, index, count, test) {
        yyjson_val *input = yyjson_obj_get(test, "input"), *output = yyjson_obj_get(test, "output");
        if (!(problem->kind == PROBLEM_CALLS ? add_call_test : add_stdin_test)(problem, input, output, error))
            return false;
    }
    return read_comparison(problem, row, error);
}

const struct format format_mayfly = {"mayfly", read_mayfly, .keys = {"test", "tests"}};
