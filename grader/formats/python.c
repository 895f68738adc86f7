/* The formats whose tests are Python, or Python values: HumanEval, MBPP, EvalPlus, DS-1000, BigCodeBench. */
#include "common/fields.h"
#include "grader/formats/format.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static bool contains(struct mayfly_bytes text, const char *part)
{
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

static bool is_name_byte(unsigned char byte)
{
    return isalnum(byte) || byte == '_' || byte >= 0x80;
}

/* Counts the places where `text` has `name` as a whole word, and not as an attribute. */
static size_t count_mentions(struct mayfly_bytes text, const char *name, size_t size)
{
    const char *start = text.data, *end = start + text.size;
    size_t count = 0;
    for (const char *at = start; (at = memmem(at, end - at, name, size)); at++) {
        bool starts = at == start || (!is_name_byte(at[-1]) && at[-1] != '.');
        count += starts && (at + size == end || !is_name_byte(at[size]));
    }
    return count;
}

static bool read_entry_point(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!field_required(row, "entry_point", error) ||
        !field_bytes(row, "entry_point", &problem->entry_point, error))
        return false;
    return problem->entry_point.size > 0 || fail_invalid(error, "\"entry_point\" is empty");
}

static bool read_asserts(struct problem *problem, enum test_shape shape, yyjson_val *row, const char *key,
                         struct mayfly_error *error)
{
    problem->kind = PROBLEM_ASSERTS;
    problem->shape = shape;
    problem->test_count = 1;
    return field_required(row, key, error) && field_bytes(row, key, &problem->test, error);
}

/*
 * A row that defines `check` without calling it must match here, prompt or no prompt. If it were read as one
 * of Mayfly's own rows, nothing would call `check` and any code would pass.
 */
static bool matches_humaneval(yyjson_val *row)
{
    struct mayfly_bytes test = json_get_bytes(json_get(row, "test"));
    if (!json_get(row, "entry_point") || !contains(test, "def check("))
        return false;
    return json_get(row, "prompt") || contains(test, "def check(candidate") ||
           count_mentions(test, "check", strlen("check")) == 1;
}

static bool read_humaneval(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!read_asserts(problem, TEST_GUARDED_SCRIPT, row, "test", error) ||
        !read_entry_point(problem, row, error))
        return false;
    problem->prompt = problem->helpers = json_get_bytes(json_get(row, "prompt"));
    problem->shares_helpers = true;
    struct buffer test = {0};
    buffer_append(&test, problem->test.data, problem->test.size);
    buffer_append_string(&test, "\ncheck(");
    buffer_append(&test, problem->entry_point.data, problem->entry_point.size);
    buffer_append_string(&test, ")");
    problem->test = problem_keep(problem, &test);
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
            const char *name = line + 4 + strspn(line + 4, " ");
            int name_size = 0;
            while (is_name_byte(name[name_size]))
                name_size++;
            if (name_size && count_mentions(tests, name, name_size))
                buffer_printf(&names, "%s%.*s", names.size ? " " : "", name_size, name);
        }
        line += size;
    }
    problem->entry_point = problem_keep(problem, &names);
    problem->helpers = problem_keep(problem, &imports);
}

static bool append_lines(struct buffer *text, yyjson_val *list, const char *key, struct mayfly_error *error)
{
    if (list && !yyjson_is_arr(list))
        return fail_invalid(error, "\"%s\" is not a list", key);
    size_t index, count;
    yyjson_val *item;
    yyjson_arr_foreach (list, index, count, item) {
        if (!yyjson_is_str(item))
            return fail_invalid(error, "item %zu of \"%s\" is not a string", index + 1, key);
        buffer_append(text, yyjson_get_str(item), yyjson_get_len(item));
        buffer_append_byte(text, '\n');
    }
    return true;
}

static bool read_mbpp(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *assertions = problem_get_nested(problem, row, "test_list", YYJSON_TYPE_ARR, error);
    struct buffer setup = {0}, all = {0}, steps = {0};
    bool valid = assertions && append_lines(&all, assertions, "test_list", error) &&
                 append_lines(&setup, json_get(row, "test_imports"), "test_imports", error);
    if (valid) {
        struct mayfly_bytes setup_code = json_get_bytes(json_get(row, "test_setup_code"));
        buffer_append(&setup, setup_code.data, setup_code.size);
        buffer_append(&all, setup.data, setup.size);
        buffer_append_byte(&steps, '[');
        json_write_string(&steps, buffer_bytes(&setup), JSON_SURROGATES);
        size_t index, count;
        yyjson_val *assertion;
        yyjson_arr_foreach (assertions, index, count, assertion) {
            json_write_item(&steps);
            json_write_value(&steps, assertion, 0);
        }
        yyjson_val *further =
            json_get(row, "test"); /* Hugging Face's copy of MBPP+ has its plus tests here. */
        if (yyjson_is_str(further)) {
            json_write_item(&steps);
            json_write_value(&steps, further, 0);
            count++;
        }
        buffer_append_byte(&steps, ']');

        problem->kind = PROBLEM_ASSERTS;
        problem->shape = TEST_ASSERTION_LIST;
        problem->test = problem_keep(problem, &steps);
        problem->test_count = count;
        /*
         * In a row that stands alone, "code" may be the answer. It is not read then, because an answer must
         * not choose which functions a strict test calls in the solution's VM.
         */
        const char *reference = json_get_c_string(json_get(row, "code"));
        if (reference && problem->shared)
            read_mbpp_reference(problem, reference, buffer_bytes(&all));
    }
    buffer_free(&setup);
    buffer_free(&all);
    return valid;
}

const struct format format_mbpp = {"mbpp", read_mbpp, .keys = {"test_list"}, .code_is_reference = true};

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
    if (!read_entry_point(problem, row, error) || !field_required(row, "prompt", error) ||
        !field_bytes(row, "prompt", &problem->prompt, error) ||
        !field_required(row, "canonical_solution", error) ||
        !field_bytes(row, "canonical_solution", &solution, error) ||
        !field_number(row, "atol", 0, INFINITY, &problem->tolerance, error))
        return false;

    struct buffer reference = {0};
    buffer_append(&reference, problem->prompt.data, problem->prompt.size);
    buffer_append(&reference, solution.data, solution.size);
    problem->reference = problem_keep(problem, &reference);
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
    return read_asserts(problem, TEST_GIVEN_THE_SOURCE, row, "code_context", error);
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
    return contains(json_get_bytes(json_get(row, "test")), "class TestCases(") &&
           (json_get(row, "entry_point") || json_get(row, "code_prompt") || json_get(row, "complete_prompt"));
}

static bool read_bigcodebench(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    problem->prompt = json_get_bytes(json_get(row, "complete_prompt"));
    problem->entry_point = json_get_bytes(json_get(row, "entry_point"));
    struct mayfly_bytes signature = json_get_bytes(json_get(row, "code_prompt"));
    if (signature.size) { /* as in the harness, an answer need not repeat the prompt's imports */
        struct buffer preamble = {0};
        buffer_append(&preamble, signature.data, signature.size);
        buffer_append_string(&preamble, "\n    pass\n");
        problem->preamble = problem_keep(problem, &preamble);
    }
    return read_asserts(problem, TEST_UNITTEST_CLASS, row, "test", error);
}

const struct format format_bigcodebench = {"bigcodebench",
                                           read_bigcodebench,
                                           .matches = matches_bigcodebench,
                                           .limits = {.timeout_s = 240, .memory_mib = 4096},
                                           .image = "data",
                                           .never_strict = true};
