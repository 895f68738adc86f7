/* Reads what HumanEval-X, MBXP, MultiPL-E and SandboxFusion put around a test that is not Python. */
#include "grader/formats/in_source.h"

#include "grader/formats/source.h"

#include <strings.h>

/* HumanEval-X's harness puts these before every answer in C++, and its references rely on them. */
#define HUMANEVAL_X_HEADERS                                                                                  \
    "#include <stdlib.h>\n#include <algorithm>\n#include <math.h>\n#include <stdio.h>\n#include <vector>\n"  \
    "#include <string>\n#include <climits>\n#include <cstring>\n#include <iostream>\n"

/* One task's test gives `strlen` only literals, and so would call the C library's in place of the answer's.
 */
#define HUMANEVAL_X_STRLEN "int strlen(string str)"
#define CALL_THE_ANSWERS_STRLEN "\n#define strlen(text) strlen(std::string(text))\n"

static bool is_in(const struct problem *problem, const char *language)
{
    return problem->language && strcasecmp(problem->language, language) == 0;
}

static void follow_humaneval_x(struct problem *problem, yyjson_val *row)
{
    struct in_source *parts = &problem->in_source;
    struct mayfly_bytes declaration = source_of(json_get(row, "declaration"));
    struct mayfly_bytes setup = source_of(json_get(row, "test_setup"));
    if (is_in(problem, "cpp") || is_in(problem, "c++"))
        parts->prompt = PROBLEM_JOIN(problem, bytes_of_string(HUMANEVAL_X_HEADERS), parts->prompt);
    if (source_contains(declaration, HUMANEVAL_X_STRLEN))
        problem->test = PROBLEM_JOIN(problem, bytes_of_string(CALL_THE_ANSWERS_STRLEN), problem->test);
    /* There the prompt is only a comment, but HumanEvalPack's copy has the signature too. */
    if (is_in(problem, "rust") && !source_find_line(parts->prompt, "fn "))
        parts->prompt = PROBLEM_JOIN(problem, parts->prompt, declaration);
    if (setup.size && is_in(problem, "go"))
        problem->test = PROBLEM_JOIN(problem, setup, bytes_of_string("\n"), problem->test);
}

void in_source_read(struct problem *problem, yyjson_val *row)
{
    struct in_source *parts = &problem->in_source;
    if (problem->kind != PROBLEM_ASSERTS || problem->shape != TEST_SCRIPT || problem->is_only_python)
        return;
    struct mayfly_error ignored;
    if (json_get(row, "stop_tokens"))
        parts->stop_tokens = problem_get_nested(problem, row, "stop_tokens", YYJSON_TYPE_ARR, &ignored);
    if (parts->prompt.size)
        return;
    /* SandboxFusion's "content" is a question in prose, except in its copy of MultiPL-E. */
    parts->prompt = source_of(json_get(row, "prompt")
                                  ?: parts->stop_tokens ? json_get(row, "content")
                                                        : NULL);
    if (problem->preamble.size) {
        parts->prompt = problem->preamble;
        parts->is_inserted = true;
    } else if (json_get(row, "declaration")) {
        follow_humaneval_x(problem, row);
    }
}
