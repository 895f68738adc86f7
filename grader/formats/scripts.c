/* Puts a problem's Python test together from the parts that its row has. */
#include "grader/formats/scripts.h"

#include "common/fields.h"
#include "grader/formats/source.h"

void scripts_set(struct problem *problem, enum test_shape shape, struct mayfly_bytes source)
{
    problem->kind = PROBLEM_ASSERTS;
    problem->shape = shape;
    problem->test = text_without_bom(source);
    problem->test_count = source_trimmed(problem->test).size > 0;
}

bool scripts_read(struct problem *problem, enum test_shape shape, yyjson_val *row, const char *key,
                  struct mayfly_error *error)
{
    struct mayfly_bytes source;
    if (!field_required(row, key, error) || !field_bytes(row, key, &source, error))
        return false;
    scripts_set(problem, shape, source);
    return true;
}

bool scripts_read_entry_point(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!field_required(row, "entry_point", error) ||
        !field_bytes(row, "entry_point", &problem->entry_point, error))
        return false;
    problem->entry_point = source_trimmed(problem->entry_point);
    return problem->entry_point.size > 0 || fail_invalid(error, "\"entry_point\" is empty");
}

void scripts_call_check(struct problem *problem)
{
    problem->test = PROBLEM_JOIN(problem, problem->test, bytes_of_string("\ncheck("), problem->entry_point,
                                 bytes_of_string(")"));
}

void scripts_share_prompt(struct problem *problem, struct mayfly_bytes prompt)
{
    problem->prompt = problem->helpers = text_without_bom(prompt);
    problem->shares_helpers = true;
}

void scripts_share_unfinished(struct problem *problem, struct mayfly_bytes prompt)
{
    scripts_share_prompt(problem, prompt);
    if (problem->entry_point.size)
        return;
    prompt = problem->prompt;
    const char *end = (const char *)prompt.data + prompt.size;
    for (const char *line; (line = source_find_line(prompt, "def "));) {
        const char *name = line + strlen("def ");
        prompt = (struct mayfly_bytes){name, end - name};
        problem->entry_point = source_first_name(prompt);
    }
}

void scripts_import_pytest(struct problem *problem)
{
    if (source_contains(problem->test, "pytest.") && !source_find_line(problem->test, "import pytest") &&
        !source_find_line(problem->test, "from __future__"))
        problem->test = PROBLEM_JOIN(problem, bytes_of_string("import pytest\n"), problem->test);
}

bool scripts_append_lines(struct buffer *text, yyjson_val *list, const char *key, struct mayfly_error *error)
{
    if (list && !yyjson_is_arr(list))
        return fail_invalid(error, "\"%s\" is not a list", key);
    size_t index, count;
    yyjson_val *item;
    yyjson_arr_foreach (list, index, count, item) {
        if (!yyjson_is_str(item))
            return fail_invalid(error, "item %zu of \"%s\" is not a string", index + 1, key);
        buffer_append(text, source_of(item).data, source_of(item).size);
        buffer_append_byte(text, '\n');
    }
    return true;
}

/* The steps are a JSON list: the setup code, then the tests. */
static void add_step(struct buffer *steps, struct mayfly_bytes source)
{
    buffer_append_byte(steps, steps->size ? ',' : '[');
    json_write_string(steps, source, JSON_SURROGATES);
}

static void set_steps(struct problem *problem, struct buffer *steps, size_t test_count)
{
    buffer_append_byte(steps, ']');
    scripts_set(problem, TEST_ASSERTION_LIST, problem_keep(problem, steps));
    problem->test_count = test_count;
}

void scripts_set_assertions(struct problem *problem, struct mayfly_bytes setup, yyjson_val *list,
                            yyjson_val *last)
{
    struct buffer steps = {0};
    add_step(&steps, setup);
    size_t index, count;
    yyjson_val *assertion;
    yyjson_arr_foreach (list, index, count, assertion)
        add_step(&steps, source_of(assertion));
    if (last)
        add_step(&steps, source_of(last));
    set_steps(problem, &steps, count + (last != NULL));
}

/*
 * A text such as "import math" would be a test that every answer passes, so each text that checks nothing
 * joins the next that does. One that only defines a function checks nothing yet.
 */
static bool checks_something(struct mayfly_bytes source)
{
    bool defines = source_starts_with(source, "def ") || source_starts_with(source, "class ");
    return source_contains(source, "assert") && !defines;
}

static void group_assertions(struct problem *problem, yyjson_val *list)
{
    struct buffer steps = {0}, group = {0};
    add_step(&steps, bytes_of_string(""));
    size_t index, count, left = 0, test_count = 0;
    yyjson_val *item;
    yyjson_arr_foreach (list, index, count, item)
        left += checks_something(source_of(item));
    yyjson_arr_foreach (list, index, count, item) {
        buffer_append_string(&group, group.size ? "\n" : "");
        buffer_append(&group, source_of(item).data, source_of(item).size);
        if (index + 1 == count || (checks_something(source_of(item)) && --left > 0)) {
            add_step(&steps, buffer_bytes(&group));
            buffer_truncate(&group, 0);
            test_count++;
        }
    }
    buffer_free(&group);
    set_steps(problem, &steps, test_count);
}

bool scripts_read_list(struct problem *problem, yyjson_val *list, const char *key, struct mayfly_error *error)
{
    struct buffer lines = {0};
    bool valid = scripts_append_lines(&lines, list, key, error);
    struct mayfly_bytes all = problem_keep(problem, &lines);
    bool is_collected = source_find_line(all, "def test") || source_find_line(all, "async def test") ||
                        source_find_line(all, "class Test") || source_contains(all, "TestCase");
    if (valid && !is_collected && source_contains(all, "assert"))
        group_assertions(problem, list);
    else
        scripts_set(problem, TEST_SCRIPT, all);
    return valid;
}
