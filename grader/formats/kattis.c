/* The rows that kattis_package makes of Kattis's problem packages. Its module `problem` describes them. */
#include "common/fields.h"
#include "grader/formats/format.h"
#include "grader/formats/settings.h"

/* Bytes that are not UTF-8 come as {"base64": text}. */
static bool read_bytes(struct problem *problem, yyjson_val *value, struct mayfly_bytes *bytes,
                       struct mayfly_error *error)
{
    yyjson_val *encoded = json_get(value, "base64");
    struct buffer decoded = {0};
    bool valid = yyjson_is_str(encoded ?: value) && base64_decode(&decoded, json_get_bytes(encoded));
    *bytes = problem_keep(problem, &decoded);
    if (!encoded)
        *bytes = json_get_bytes(value);
    return valid || fail_invalid(error, "a test's input or output is missing or is not text");
}

static bool read_test(struct problem *problem, yyjson_val *item, struct mayfly_error *error)
{
    struct mayfly_bytes input, output;
    if (!read_bytes(problem, json_get(item, "input"), &input, error) ||
        !read_bytes(problem, json_get(item, "output"), &output, error))
        return false;
    problem_add_test(problem, input, output);
    struct problem_test *test = &problem->tests[problem->test_count - 1];
    return field_string(item, "name", &test->name, error) &&
           jury_source_read_words(problem, item, "arguments", &test->arguments, error) &&
           (!jury_source_is_default_validator(&problem->checker) ||
            validator_rules_read(&(struct validator_rules){0}, test->arguments, error));
}

static void read_references(struct problem *problem, yyjson_val *references)
{
    size_t index, count;
    yyjson_val *item;
    yyjson_arr_foreach (references, index, count, item) {
        if (index == KNOWN_ANSWERS_MAX)
            return;
        problem->known_answers[index] = json_get_bytes(json_get(item, "code"));
        problem->known_answer_languages[index] = json_get_c_string(json_get(item, "language"));
        problem->known_answer_count++;
    }
}

static bool read_kattis(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *package = problem_get_nested(problem, row, "kattis_package", YYJSON_TYPE_OBJ, error), *item;
    if (!package)
        return false;
    if (json_get(package, "refusal"))
        return fail_invalid(error, "%s", json_get_text(package, "refusal"));
    problem->kind = PROBLEM_STDIN;
    uint64_t memory_mib = 0, output_mib = 0;
    if (!field_seconds(package, "timeout", &problem->limits.timeout_s, error) ||
        !field_count(package, "memory_mib", 1, MAYFLY_MEMORY_MIB_MAX, &memory_mib, error) ||
        !field_count(package, "output_mib", 1, 1024, &output_mib, error) ||
        !field_object(package, "included", &problem->included, error) ||
        !field_object(package, "scoring", &problem->scoring, error) ||
        !jury_source_read_words(problem, package, "languages", &problem->allowed_languages, error) ||
        !jury_source_read(problem, package, error))
        return false;
    problem->limits.memory_mib = memory_mib;
    problem->limits.max_output_bytes = output_mib << 20;
    yyjson_arr_iter tests = yyjson_arr_iter_with(json_get(package, "tests"));
    while ((item = yyjson_arr_iter_next(&tests))) {
        if (!read_test(problem, item, error))
            return false;
    }
    if (problem->wants_known_answer)
        read_references(problem, json_get(package, "references"));
    return true;
}

const struct format format_kattis = {"kattis", read_kattis, .keys = {"kattis_package"}};
