/* The formats whose tests are Python, or Python values: HumanEval, MBPP, EvalPlus, DS-1000, BigCodeBench. */
#include "common/fields.h"
#include "grader/formats/format.h"
#include "grader/formats/scripts.h"
#include "grader/formats/source.h"

#include <math.h>
#include <string.h>

/*
 * A row that defines `check` without calling it must match here, prompt or no prompt. If it were read as one
 * of Mayfly's own rows, nothing would call `check` and any code would pass.
 */
static bool matches_humaneval(yyjson_val *row)
{
    struct mayfly_bytes test = json_get_bytes(json_get(row, "test"));
    if (!json_get(row, "entry_point") || !source_contains(test, "def check("))
        return false;
    return json_get(row, "prompt") || source_contains(test, "def check(candidate") ||
           source_count_mentions(test, bytes_of_string("check")) == 1;
}

static bool read_humaneval(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!scripts_read(problem, TEST_GUARDED_SCRIPT, row, "test", error) ||
        !scripts_read_entry_point(problem, row, error))
        return false;
    scripts_share_prompt(problem, json_get_bytes(json_get(row, "prompt")));
    scripts_call_check(problem);
    return true;
}

const struct format format_humaneval = {"humaneval", read_humaneval, .matches = matches_humaneval,
                                        .limits.timeout_s = 3};

/*
 * MBPP names no entry point, and some of its tests use the reference solution's imports. Both are read from
 * the reference's text, and none of its functions is ever run.
 */
static void read_mbpp_reference(struct problem *problem, const char *code, struct mayfly_bytes tests)
{
    struct buffer names = {0}, imports = {0};
    for (const char *line = code; *line; line += strspn(line, "\r\n")) {
        size_t size = strcspn(line, "\r\n");
        if (strncmp(line, "import ", 7) == 0 || strncmp(line, "from ", 5) == 0) {
            buffer_append(&imports, line, size);
            buffer_append_byte(&imports, '\n');
        } else if (strncmp(line, "def ", 4) == 0) {
            size_t start = 4 + strspn(line + 4, " ");
            struct mayfly_bytes name = source_first_name((struct mayfly_bytes){line + start, size - start});
            if (name.size && source_count_mentions(tests, name))
                buffer_printf(&names, "%s%.*s", names.size ? " " : "", (int)name.size, line + start);
        }
        line += size;
    }
    problem->entry_point = problem_keep(problem, &names);
    problem->helpers = problem_keep(problem, &imports);
}

/*
 * In a row that stands alone, "code" may be the answer. It is not read then, because an answer must not
 * choose which functions a strict test calls in the solution's VM.
 */
static const char *find_mbpp_reference(const struct problem *problem, yyjson_val *row)
{
    bool is_apart = problem->shared || row != problem->row;
    return json_get_c_string(json_get(row, "canonical_solution") ?: is_apart ? json_get(row, "code") : NULL);
}

static bool read_mbpp(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *assertions = problem_get_nested(problem, row, "test_list", YYJSON_TYPE_ARR, error);
    struct buffer setup = {0}, all = {0};
    bool valid = assertions && scripts_append_lines(&all, assertions, "test_list", error) &&
                 scripts_append_lines(&setup, json_get(row, "test_imports"), "test_imports", error);
    if (valid) {
        yyjson_val *labels = problem_get_object(problem, row, "labels");
        struct mayfly_bytes setup_code =
            source_of(json_get(row, "test_setup_code") ?: json_get(labels, "test_setup_code"));
        buffer_append(&setup, setup_code.data, setup_code.size);
        buffer_append(&all, setup.data, setup.size);
        yyjson_val *plus = json_get(row, "test"); /* Hugging Face's copy of MBPP+ has its plus tests here. */
        scripts_set_assertions(problem, buffer_bytes(&setup), assertions, yyjson_is_str(plus) ? plus : NULL);
        const char *reference = find_mbpp_reference(problem, row);
        if (reference)
            read_mbpp_reference(problem, text_without_bom(bytes_of_string(reference)).data,
                                buffer_bytes(&all));
    }
    buffer_free(&setup);
    buffer_free(&all);
    return valid;
}

const struct format format_mbpp = {"mbpp", read_mbpp, .keys = {"test_list"}, .reference_key = "code"};

static bool read_argument_lists(struct problem *problem, yyjson_val *row, const char *key,
                                struct mayfly_error *error)
{
    yyjson_val *lists = json_get(row, key), *arguments;
    if (yyjson_is_obj(lists) && yyjson_obj_size(lists) == 0) /* Mbpp/793 has {} for an empty list */
        return true;
    lists = problem_get_nested(problem, row, key, YYJSON_TYPE_ARR, error);
    size_t index, count;
    yyjson_arr_foreach (lists, index, count, arguments) {
        if (!yyjson_is_arr(arguments))
            return fail_invalid(error, "item %zu of \"%s\" is not a list of arguments", index + 1, key);
        problem_add_test(problem, problem_keep_json(problem, arguments), bytes_of_string(""));
    }
    return lists != NULL;
}

static bool read_evalplus(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    problem->kind = PROBLEM_REFERENCE;
    problem->task_id = json_get_bytes(json_get(row, "task_id"));
    struct mayfly_bytes solution = {0};
    if (!scripts_read_entry_point(problem, row, error) || !field_required(row, "prompt", error) ||
        !field_bytes(row, "prompt", &problem->prompt, error) ||
        !field_required(row, "canonical_solution", error) ||
        !field_bytes(row, "canonical_solution", &solution, error) ||
        !field_number(row, "atol", 0, INFINITY, &problem->tolerance, error))
        return false;

    problem->has_tolerance = problem->tolerance > 0;
    problem->prompt = text_without_bom(problem->prompt);
    problem->reference = PROBLEM_JOIN(problem, problem->prompt, text_without_bom(solution));
    if (!read_argument_lists(problem, row, "base_input", error))
        return false;
    problem->base_count = problem->test_count;
    return read_argument_lists(problem, row, "plus_input", error);
}

const struct format format_evalplus = {
    "evalplus", read_evalplus, .keys = {"base_input", "plus_input"},
    .limits = {.timeout_s = 4, .suite_timeout_s = 60, .memory_mib = 4096, .max_output_bytes = 256 << 20}};

static bool read_ds1000(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    problem->asks_for_tags = true;
    return scripts_read(problem, TEST_GIVEN_THE_SOURCE, row, "code_context", error);
}

const struct format format_ds1000 = {"ds1000",
                                     read_ds1000,
                                     .keys = {"code_context"},
                                     .limits = {.timeout_s = 120, .memory_mib = 4096},
                                     .image = "data",
                                     .never_strict = true};

/* If such a row were read as one of Mayfly's own, it would define its tests, run none, and pass any code. */
static bool matches_bigcodebench(yyjson_val *row)
{
    return source_contains(json_get_bytes(json_get(row, "test")), "class TestCases(") &&
           (json_get(row, "entry_point") || json_get(row, "code_prompt") ||
            json_get(row, "complete_prompt") ||
            source_starts_with(json_get_bytes(json_get(row, "id")), "BigCodeBench/"));
}

static bool read_bigcodebench(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *labels = problem_get_object(problem, row, "labels"); /* SandboxFusion's copy has these */
    problem->prompt = source_of(json_get(row, "complete_prompt") ?: labels ? json_get(row, "content") : NULL);
    problem->entry_point = json_get_bytes(json_get(row, "entry_point") ?: json_get(labels, "entry_point"));
    struct mayfly_bytes signature = source_of(json_get(row, "code_prompt"));
    if (signature.size) /* as in the harness, an answer need not repeat the prompt's imports */
        problem->preamble = PROBLEM_JOIN(problem, signature, bytes_of_string("\n    pass\n"));
    return scripts_read(problem, TEST_UNITTEST_CLASS, row, "test", error);
}

const struct format format_bigcodebench = {"bigcodebench",
                                           read_bigcodebench,
                                           .matches = matches_bigcodebench,
                                           .limits = {.timeout_s = 240, .memory_mib = 4096},
                                           .image = "data",
                                           .never_strict = true};
