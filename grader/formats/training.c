/* The formats of sets that were made for training: LeetCodeDataset, KodCode, Code-R1, open-r1 and verl. */
#include "common/embed.h"
#include "common/fields.h"
#include "grader/formats/format.h"
#include "grader/formats/scripts.h"
#include "grader/formats/source.h"
#include "grader/formats/tests.h"

#include <ctype.h>

EMBED_TEXT(leetcode_helpers, "grader/formats/leetcode.py");

/* Skywork's copy has "test_code" and "import_prefix" in place of "test" and "prompt". */
static const char *test_key(yyjson_val *row)
{
    return !json_get(row, "test") && json_get(row, "test_code") ? "test_code" : "test";
}

static bool matches_leetcode(yyjson_val *row)
{
    struct mayfly_bytes entry_point = source_trimmed(json_get_bytes(json_get(row, "entry_point")));
    bool is_marked = source_starts_with(entry_point, "Solution().") || json_get(row, "input_output") ||
                     json_get(row, "import_prefix");
    return entry_point.size && is_marked &&
           source_contains(json_get_bytes(json_get(row, test_key(row))), "def check(");
}

/* The prompt holds only imports and helpers. A row that has lost it, or holds a chat there, gets ours. */
static bool read_leetcode(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!scripts_read(problem, TEST_GUARDED_SCRIPT, row, test_key(row), error) ||
        !scripts_read_entry_point(problem, row, error))
        return false;
    scripts_call_check(problem);
    struct mayfly_bytes prompt = json_get_bytes(json_get(row, "import_prefix") ?: json_get(row, "prompt"));
    scripts_share_prompt(problem, prompt.size ? PROBLEM_JOIN(problem, prompt, bytes_of_string("\n"))
                                              : bytes_of_string(leetcode_helpers));
    return true;
}

const struct format format_leetcode = {"leetcode", read_leetcode, .matches = matches_leetcode,
                                       .reference_key = "completion",
                                       .limits = {.timeout_s = 10, .memory_mib = 4096}};

static bool matches_kodcode(yyjson_val *row)
{
    if (json_get(row, "test"))
        return json_get(row, "test_info") || json_get(row, "gpt_difficulty");
    return json_get(row, "test_code") && !json_get(row, "tests");
}

static bool read_kodcode(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!tests_read(problem, row, test_key(row), error))
        return false;
    if (problem->kind != PROBLEM_ASSERTS) /* its "online_judge" rows have tests of stdin */
        return true;
    struct mayfly_error ignored;
    yyjson_val *functions = tests_decode(problem, row, "test_info", &ignored), *function;
    struct buffer names = {0};
    size_t index, count;
    yyjson_arr_foreach (functions, index, count, function) {
        const char *name = yyjson_get_str(json_get(function, "function_name"));
        if (name && *name)
            buffer_printf(&names, "%s%s", names.size ? " " : "", name);
    }
    problem->entry_point =
        names.size ? problem_keep(problem, &names) : json_get_bytes(json_get(row, "entry_point"));
    return true;
}

const struct format format_kodcode = {"kodcode", read_kodcode, .matches = matches_kodcode,
                                      .reference_key = "solution", .limits.timeout_s = 30};

static bool matches_code_r1(yyjson_val *row)
{
    return yyjson_is_str(json_get(row, "functional")) || yyjson_is_str(json_get(row, "pytest"));
}

/*
 * rllm puts LeetCode's imports and helpers before every answer. Here only a test of `Solution` gets them,
 * since otherwise an empty answer would pass a test of a function that is named like an import, such as gcd.
 */
static bool read_code_r1(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    bool is_functional = json_get_bytes(json_get(row, "functional")).size || !json_get(row, "pytest");
    if (!scripts_read(problem, TEST_SCRIPT, row, is_functional ? "functional" : "pytest", error))
        return false;
    if (!is_functional || !source_contains(problem->test, "Solution()."))
        return true;
    scripts_share_prompt(problem, bytes_of_string(leetcode_helpers));
    const char *call = source_find_line(problem->test, "check(Solution().");
    if (call) {
        const char *start = call + strlen("check("), *method = start + strlen("Solution().");
        size_t size = method - start + source_first_name(bytes_of_string(method)).size;
        problem->entry_point = (struct mayfly_bytes){start, size};
    }
    return true;
}

const struct format format_code_r1 = {"code-r1", read_code_r1, .matches = matches_code_r1,
                                      .limits = {.timeout_s = 30, .memory_mib = 4096}};

/* The object that "verification_info" holds may also come by itself. */
static bool read_open_r1(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    problem->trim_start = true;
    if (!json_get(row, "verification_info"))
        return tests_read(problem, row, "test_cases", error);
    yyjson_val *info = tests_decode(problem, row, "verification_info", error);
    format_read_language(problem, info);
    return info && tests_read_value(problem, info, row, "verification_info", error);
}

const struct format format_open_r1 = {"open-r1", read_open_r1, .keys = {"verification_info", "test_cases"},
                                      .limits.timeout_s = 5};

/* LeetCodeDataset's "input_output" would read as tests of stdin, which no right answer passes. */
static bool lists_keyword_arguments(yyjson_val *tests)
{
    struct mayfly_bytes first = json_get_bytes(json_get(yyjson_arr_get_first(tests), "input"));
    struct mayfly_bytes name = source_first_name(first);
    if (!name.size || isdigit(*(const unsigned char *)name.data) ||
        strncmp((const char *)first.data + name.size, " = ", strlen(" = ")) != 0)
        return false;
    size_t index, count;
    yyjson_val *test;
    yyjson_arr_foreach (tests, index, count, test) {
        const char *input = yyjson_get_str(json_get(test, "input")) ?: "";
        if (yyjson_obj_size(test) != 2 || strncmp(input, name.data, name.size + 1) != 0 ||
            strchr(input, '\n'))
            return false;
    }
    return true;
}

static bool read_ground_truth(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *holder =
        json_get(row, "ground_truth") ? row : problem_get_object(problem, row, "reward_model");
    yyjson_val *tests = tests_decode(problem, holder, "ground_truth", error);
    if (lists_keyword_arguments(tests))
        return fail_invalid(error,
                            "the tests list keyword arguments but name no function: for LeetCodeDataset, "
                            "give the row's \"prompt\", \"test\" and \"entry_point\"");
    problem->trim_start = yyjson_is_arr(tests);
    if (!tests || !tests_read_value(problem, tests, row, "ground_truth", error))
        return false;
    if (yyjson_is_str(tests)) /* rllm keeps KodCode's tests so */
        scripts_import_pytest(problem);
    if (problem->kind == PROBLEM_ASSERTS && !problem->entry_point.size)
        problem->entry_point = json_get_bytes(json_get(row, "entry_point"));
    return true;
}

static bool matches_ground_truth(yyjson_val *row)
{
    yyjson_val *model = json_get(row, "reward_model");
    return json_get(model, "ground_truth") || source_contains(json_get_bytes(model), "\"ground_truth\"");
}

const struct format format_ground_truth = {"ground_truth", read_ground_truth, .keys = {"ground_truth"},
                                           .matches = matches_ground_truth, .any_language = true};
