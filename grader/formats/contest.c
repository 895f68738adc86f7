/* The formats whose tests are inputs and outputs: APPS, TACO, verl, CodeContests and LiveCodeBench. */
#include "common/embed.h"
#include "common/fields.h"
#include "grader/formats/cases.h"
#include "grader/formats/format.h"
#include "grader/formats/settings.h"
#include "grader/formats/source.h"
#include "grader/formats/tests.h"

#define CONTEST_TOLERANCE 1e-5

EMBED_TEXT(verl_imports, "grader/formats/verl.py");

/* TACO runs a program that has failed once more, with these files in place of stdin and stdout. */
static void follow_taco(struct problem *problem)
{
    problem->integer_keys = problem->files_are_fallback = true;
    problem->input_file = "input.txt";
    problem->output_file = "output.txt";
}

static bool read_apps(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (yyjson_equals_str(json_get(row, "input_output"), ""))
        return true; /* there are no tests */
    follow_taco(problem);
    problem->may_wrap_expected = true;
    yyjson_val *tests = problem_get_nested(problem, row, "input_output", YYJSON_TYPE_OBJ, error);
    return tests && cases_read_lists(problem, tests, error);
}

const struct format format_apps = {"apps",
                                   read_apps,
                                   .keys = {"input_output"},
                                   .limits.timeout_s = 4,
                                   .reference_key = "solutions",
                                   .names_repeat = true};

/* verl treats an empty script as none. */
static bool has_script(yyjson_val *scripts)
{
    size_t index, count;
    yyjson_val *script;
    yyjson_arr_foreach (scripts, index, count, script) {
        if (!yyjson_is_str(script) || source_trimmed(source_of(script)).size)
            return true;
    }
    return false;
}

/* Gives NULL for a list that is absent or empty. */
static bool get_list_beside(struct problem *problem, yyjson_val *row, const char *key, size_t count,
                            yyjson_val **list, struct mayfly_error *error)
{
    *list = NULL;
    if (json_get(row, key) && !(*list = problem_get_nested(problem, row, key, YYJSON_TYPE_ARR, error)))
        return false;
    size_t size = yyjson_arr_size(*list);
    return size == 0 || size == count ||
           fail_invalid(error, "\"assert_case\" has %zu items and \"%s\" has %zu", count, key, size);
}

static bool add_assert_case(struct problem *problem, yyjson_val *script, yyjson_val *input,
                            yyjson_val *output, struct mayfly_error *error)
{
    struct mayfly_bytes input_text = bytes_of_string(""), output_text = input_text;
    bool ignores_output = !output || yyjson_is_null(output);
    if (!yyjson_is_str(script))
        return cases_fail(problem, error, "its item of \"assert_case\" is not a string");
    if (input && !yyjson_is_null(input) && !cases_read_input(problem, input, &input_text))
        return cases_fail(problem, error, "the input is not text");
    if (!ignores_output && !cases_read_text(problem, output, &output_text))
        return cases_fail(problem, error, "the output is not text");
    if (!ignores_output && problem->entry_point.size)
        return cases_fail(problem, error,
                          "a call of \"fn_name\" cannot be checked beside an \"assert_case\"");
    problem_add_test(problem, input_text, output_text);
    problem->tests[problem->test_count - 1].script = source_of(script);
    problem->tests[problem->test_count - 1].ignores_output = ignores_output;
    return true;
}

static bool read_assert_cases(struct problem *problem, yyjson_val *row, yyjson_val *scripts,
                              struct mayfly_error *error)
{
    problem->kind = PROBLEM_ASSERTS;
    problem->shape = TEST_SCRIPT_PER_CASE;
    problem->limits = (struct problem_limits){.timeout_s = 10, .memory_mib = 1024};
    size_t index, count = yyjson_arr_size(scripts);
    yyjson_val *inputs, *outputs, *script;
    if (!field_bytes(row, "fn_name", &problem->entry_point, error) ||
        !get_list_beside(problem, row, "inputs", count, &inputs, error) ||
        !get_list_beside(problem, row, "outputs", count, &outputs, error))
        return false;
    if (problem->entry_point.size) {
        problem->helpers = bytes_of_string(verl_imports);
        problem->shares_helpers = true;
    }
    yyjson_arr_iter next_input = yyjson_arr_iter_with(inputs), next_output = yyjson_arr_iter_with(outputs);
    yyjson_arr_foreach (scripts, index, count, script) {
        if (!add_assert_case(problem, script, yyjson_arr_iter_next(&next_input),
                             yyjson_arr_iter_next(&next_output), error))
            return false;
    }
    return true;
}

static bool matches_verl(yyjson_val *row)
{
    return (json_get(row, "inputs") && json_get(row, "outputs")) ||
           (yyjson_is_arr(json_get(row, "stdin")) && json_get(row, "stdout"));
}

static bool read_verl(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (json_get(row, "assert_case")) {
        yyjson_val *scripts = problem_get_nested(problem, row, "assert_case", YYJSON_TYPE_ARR, error);
        if (!scripts || has_script(scripts))
            return scripts && read_assert_cases(problem, row, scripts, error);
        if (!matches_verl(row))
            return true; /* there are no tests */
    }
    follow_taco(problem);
    problem->may_expect_bare = true;
    return cases_read_lists(problem, row, error);
}

const struct format format_verl = {"verl", read_verl, .keys = {"assert_case"}, .matches = matches_verl,
                                   .limits.timeout_s = 5};

/* SandboxFusion's copy keeps a list of {input: {stdin}, output: {stdout}} in "test", often as a string. */
static bool has_fusion_tests(yyjson_val *row)
{
    yyjson_val *test = json_get(row, "test");
    const char *text = yyjson_get_str(test);
    if (!text)
        return json_get(json_get(yyjson_arr_get_first(test), "input"), "stdin");
    return text[0] == '[' && text[1 + strspn(text + 1, " \r\n")] == '{' && strstr(text, "\"stdin\"") &&
           !strstr(text, "\"testtype\"");
}

/* A group is a list of {input, output}, or in Hugging Face's copy, {input: [...], output: [...]}. */
static bool add_test_group(struct problem *problem, yyjson_val *row, const char *key,
                           struct mayfly_error *error)
{
    yyjson_val *group = tests_decode(problem, row, key, error);
    if (!group || yyjson_is_arr(group))
        return group && cases_read_list(problem, group, NULL, error);
    yyjson_val *inputs = json_get(group, "input"), *outputs = json_get(group, "output");
    if (!yyjson_is_arr(inputs) || !yyjson_is_arr(outputs) ||
        yyjson_arr_size(inputs) != yyjson_arr_size(outputs))
        return fail_invalid(error, "\"%s\" needs lists \"input\" and \"output\" of one length", key);
    return cases_add_pairs(problem, inputs, outputs, error);
}

/* A task that has no such file has an empty name for it. */
static bool read_file_name(yyjson_val *row, const char *key, const char **path, struct mayfly_error *error)
{
    struct mayfly_bytes name = {0};
    return field_bytes(row, key, &name, error) && (!name.size || settings_check_path(name, path, error));
}

static bool read_codecontests(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    bool is_fusion = has_fusion_tests(row);
    problem->kind = PROBLEM_STDIN;
    problem->trim_start = problem->any_case = true;
    problem->any_lines = !is_fusion;
    problem->usual_tolerance = CONTEST_TOLERANCE;
    if (is_fusion && !add_test_group(problem, row, "test", error))
        return false;
    for (const char *const *group = format_codecontests.keys; *group; group++) {
        if (json_get(row, *group) && !add_test_group(problem, row, *group, error))
            return false;
    }
    return read_file_name(row, "input_file", &problem->input_file, error) &&
           read_file_name(row, "output_file", &problem->output_file, error);
}

const struct format format_codecontests = {"codecontests", read_codecontests,
                                           .keys = {"public_tests", "private_tests", "generated_tests"},
                                           .matches = has_fusion_tests, .reference_key = "solutions"};

static bool add_test_cases(struct problem *problem, yyjson_val *row, const char *key,
                           struct mayfly_error *error)
{
    yyjson_val *tests = tests_decode(problem, row, key, error), *test;
    if (tests && !yyjson_is_arr(tests))
        return fail_invalid(error, "\"%s\" is not a list, as JSON or packed", key);
    size_t index, count;
    yyjson_arr_foreach (tests, index, count, test) {
        if (problem->kind != PROBLEM_CALLS && yyjson_equals_str(json_get(test, "testtype"), "functional"))
            return cases_fail(problem, error, "it is functional, but \"metadata\" has no \"func_name\"");
        if (!cases_add(problem, json_get(test, "input"), json_get(test, "output"), error))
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
    return cases_read_function(problem, metadata, "func_name", error) &&
           add_test_cases(problem, row, "public_test_cases", error) &&
           add_test_cases(problem, row, "private_test_cases", error);
}

const struct format format_livecodebench = {"livecodebench", read_livecodebench,
                                            .keys = {"public_test_cases", "private_test_cases"},
                                            .limits = {.timeout_s = 6, .memory_mib = 4096}};
