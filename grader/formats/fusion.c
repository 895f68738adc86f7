/*
 * SandboxFusion's copies of many data sets. Each row has its question in "content", its tests in "test", and
 * all else in "labels". Its MBPP, BigCodeBench and CodeContests are read by those formats.
 */
#include "grader/formats/fusion.h"

#include "common/fields.h"
#include "grader/formats/cases.h"
#include "grader/formats/format.h"
#include "grader/formats/packed.h"
#include "grader/formats/scripts.h"
#include "grader/formats/settings.h"
#include "grader/formats/source.h"
#include "grader/formats/tests.h"
#include "languages/language.h"

#define INSERT_MARK "#<INSERT>"

bool fusion_is_test(yyjson_val *value)
{
    bool alone = yyjson_obj_size(value) == 1;
    return json_get(value, "asset") ||
           (yyjson_is_str(json_get(value, "code")) && !json_get(value, "test") &&
            (alone || yyjson_obj_get(value, "asset") ||
             source_contains(json_get_bytes(json_get(value, "code")), INSERT_MARK)));
}

/* Gives what stands between `opening` and the next quote. */
static struct mayfly_bytes quoted_after(struct mayfly_bytes source, const char *opening)
{
    const char *end = (const char *)source.data + source.size;
    const char *start = memmem(source.data, source.size, opening, strlen(opening));
    start = start ? start + strlen(opening) : end;
    const char *quote = memchr(start, '"', end - start) ?: start;
    return (struct mayfly_bytes){start, quote - start};
}

/*
 * The script of an Aider task copies itself to MODULE.py and runs the unittest file MODULE_test.py, which is
 * an asset. That file becomes the test, so that the answer's VM need not be given it.
 */
static void take_unittest_file(struct problem *problem, struct mayfly_bytes module, struct mayfly_bytes file)
{
    struct mayfly_bytes import =
        PROBLEM_JOIN(problem, bytes_of_string("from "), module, bytes_of_string(" import"));
    struct buffer test = {0};
    for (const char *line; (line = source_find_line(file, import.data));) {
        struct mayfly_bytes before = {0};
        bytes_split(&file, &before, line - (const char *)file.data + import.size);
        buffer_append(&test, before.data, before.size - import.size);
        buffer_append_string(&test, "from solution import");
    }
    buffer_append(&test, file.data, file.size);
    scripts_set(problem, TEST_SCRIPT, problem_keep(problem, &test));
}

static bool read_assets(struct problem *problem, yyjson_val *test, struct mayfly_error *error)
{
    if (!json_get(test, "asset"))
        return true;
    struct mayfly_bytes module = quoted_after(problem->test, "shutil.copy(__file__, \"");
    module.size = source_ends_with(module, ".py") ? module.size - strlen(".py") : 0;
    struct mayfly_bytes suite =
        PROBLEM_JOIN(problem, quoted_after(problem->test, "unittest.main(\""), bytes_of_string(".py"));

    yyjson_val *assets = problem_get_nested(problem, test, "asset", YYJSON_TYPE_OBJ, error), *path, *encoded;
    if (!assets)
        return false;
    size_t index, count;
    yyjson_obj_foreach (assets, index, count, path, encoded) {
        struct buffer decoded = {0};
        if (yyjson_is_null(encoded))
            continue;
        bool valid = yyjson_is_str(encoded) && base64_decode(&decoded, json_get_bytes(encoded));
        struct mayfly_bytes content = problem_keep(problem, &decoded);
        if (!valid)
            return fail_invalid(error, "the asset \"%.100s\" is not base64", yyjson_get_str(path));
        if (module.size && yyjson_equals_strn(path, suite.data, suite.size))
            take_unittest_file(problem, module, text_without_bom(content));
        else if (!settings_add_file(problem, json_get_bytes(path), content, error))
            return false;
    }
    return true;
}

bool fusion_read_test(struct problem *problem, yyjson_val *test, struct mayfly_error *error)
{
    if (!json_get(test, "code"))
        return fail_invalid(error, "\"test\" has assets but no \"code\": SandboxFusion's server holds the "
                                   "program that checks this task, and Mayfly cannot run it");
    struct mayfly_bytes code, before = {0}, mark;
    if (!field_bytes(test, "code", &code, error))
        return false;
    code = text_without_bom(code);
    if (source_contains(code, INSERT_MARK)) {
        const char *line = language_is_python(problem->language)
                               ? source_find_line(code, INSERT_MARK)
                               : memmem(code.data, code.size, INSERT_MARK, strlen(INSERT_MARK));
        if (!line)
            return fail_invalid(error, "the answer can be inserted only at the start of a line of the test");
        bytes_split(&code, &before, line - (const char *)code.data);
        bytes_split(&code, &mark, strlen(INSERT_MARK));
    }
    if (source_trimmed(before).size)
        problem->preamble = problem->helpers = before;
    scripts_set(problem, TEST_SCRIPT, code);
    scripts_import_pytest(problem);
    return read_assets(problem, test, error);
}

/* MHPP's question is a sentence and then a function that ends with its docstring. */
static struct mayfly_bytes code_in_question(struct mayfly_bytes question)
{
    const char *start = source_find_line(question, "def ");
    if (!start || !source_ends_with(source_trimmed(question), "\"\"\""))
        return bytes_of_string("");
    for (const char *const *word = (const char *const[]){"import ", "from ", NULL}; *word; word++) {
        const char *line = source_find_line(question, *word);
        if (line && line < start)
            start = line;
    }
    return (struct mayfly_bytes){start, (const char *)question.data + question.size - start};
}

static bool read_script(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *labels = problem_get_object(problem, row, "labels");
    if (!scripts_read(problem, TEST_SCRIPT, row, "test", error) ||
        !field_bytes(row, "entry_point", &problem->entry_point, error) ||
        !field_bytes(labels, "entry_point", &problem->entry_point, error))
        return false;
    struct mayfly_bytes prompt = source_of(json_get(row, "content") ?: json_get(row, "prompt"));
    bool is_like_humaneval = problem->entry_point.size && source_find_line(problem->test, "def check(");
    if (is_like_humaneval)
        scripts_call_check(problem);
    else
        prompt = code_in_question(prompt);
    if (prompt.size)
        scripts_share_unfinished(problem, PROBLEM_JOIN(problem, prompt, bytes_of_string("\n")));
    return true;
}

static bool read_fusion(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *test = json_get(row, "test");
    struct mayfly_bytes text = source_of(test);
    if (yyjson_is_str(test) && !tests_look_like_data(text) && !packed_looks_so(text))
        return read_script(problem, row, error);
    test = tests_decode(problem, row, "test", error);
    if (json_get(test, "input_output"))
        test = problem_get_nested(problem, test, "input_output", YYJSON_TYPE_OBJ, error);
    if (json_get(test, "inputs")) {
        problem->limits = format_livecodebench.limits;
        return cases_read_lists(problem, test, error);
    }
    problem->entry_point =
        json_get_bytes(json_get(problem_get_object(problem, row, "labels"), "entry_point"));
    return test && tests_read_value(problem, test, row, "test", error);
}

/* A row of the user's own may have a column of labels that means something else. */
static bool matches_fusion(yyjson_val *row)
{
    yyjson_val *labels = json_get(row, "labels");
    if (!labels || !json_get(row, "test"))
        return false;
    return json_get(row, "content") || json_get(labels, "entry_point") ||
           source_contains(json_get_bytes(labels), "\"entry_point\"");
}

const struct format format_fusion = {"sandboxfusion", read_fusion, .matches = matches_fusion,
                                     .limits.timeout_s = 20, .any_language = true};
