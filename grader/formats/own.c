/* Mayfly's own rows, which have a "test" or "tests". Many data sets use the same two names. */
#include "grader/formats/format.h"
#include "grader/formats/packed.h"
#include "grader/formats/scripts.h"
#include "grader/formats/source.h"
#include "grader/formats/tests.h"

/* A "test" is source unless it can be read as data. */
static bool read_test(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *test = json_get(row, "test");
    struct mayfly_bytes text = source_of(test);
    if (tests_look_like_data(text) || packed_looks_so(text))
        test = tests_decode(problem, row, "test", error) ?: test;
    return tests_read_value(problem, test, row, "test", error);
}

static bool read_mayfly(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (json_get(row, "test") && json_get(row, "tests"))
        return fail_invalid(error, "the row has both \"test\" and \"tests\"");
    if (!(json_get(row, "test") ? read_test(problem, row, error) : tests_read(problem, row, "tests", error)))
        return false;
    if (problem->kind != PROBLEM_ASSERTS)
        return true;
    if (!problem->entry_point.size)
        problem->entry_point = json_get_bytes(json_get(row, "entry_point") ?: json_get(row, "fn_name"));
    if (json_get(row, "declaration") || json_get(row, "stop_tokens")) /* HumanEval-X and MultiPL-E */
        scripts_share_unfinished(problem, json_get_bytes(json_get(row, "prompt")));
    return true;
}

const struct format format_mayfly = {"mayfly", read_mayfly, .keys = {"test", "tests"}, .any_language = true};
