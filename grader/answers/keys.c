/* The names are those of the harnesses, inference servers and data sets that people save rows from. */
#include "grader/answers/keys.h"

#include "grader/formats/words.h"

static const char *const other_keys[] = {
    /* code, which is chosen by other rules */
    "code", "code_list", "completion", "solution", "solutions", "solution_code", "incorrect_solutions",
    /* a problem's statement and what describes it */
    "assertion", "challenge_test_list", "code_context", "code_preface", "contract", "declaration",
    "description", "difficulty", "doc", "docstring", "entry_point", "extra_info", "import_prefix",
    "instruction", "labels", "meta", "metadata", "name", "query", "source", "system", "tags", "target",
    "title", "trials",
    /* its tests */
    "assert_case", "base_input", "checker", "files", "functional", "ground_truth", "input", "input_output",
    "inputs", "interactor", "kattis_package", "mayfly", "plus_input", "pytest", "reward_model", "stdin",
    "stdout", "verification_info",
    /* a result */
    "failure", "warnings", NULL};

static bool starts_with_any(const char *key, const char *const *starts)
{
    while (*starts && strncmp(key, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts != NULL;
}

enum rank key_rank(const char *key)
{
    if (is_among(key, other_keys) || starts_with_any(key, LIST("canonical_", "reference_")))
        return RANK_NONE;
    if (is_among(key, LIST("generation", "generations", "response", "responses", "completions", "output",
                           "filtered_resps", "choices")))
        return RANK_REPLY;
    if (is_among(key, LIST("outputs", "pred", "preds", "prediction", "predictions", "reply", "replies",
                           "resps", "generated_text", "generated_code")))
        return RANK_LIKELY;
    const char *last_word = strrchr(key, '_') ?: "";
    bool ends_as_reply = is_among(last_word, LIST("_response", "_responses", "_generation", "_generations",
                                                  "_completion", "_completions"));
    if (starts_with_any(key, LIST("raw_", "model_", "generated_")) &&
        (ends_as_reply || is_among(last_word, LIST("_output", "_outputs"))))
        return RANK_COPY;
    if (ends_as_reply ||
        is_among(last_word, LIST("_solution", "_answer", "_pred", "_prediction", "_reply")) ||
        is_among(key, LIST("answer", "answers", "candidates", "rollouts", "output_list", "extracted_code",
                           "model_code")))
        return RANK_HINT;
    if (starts_with_any(key, LIST("test", "prompt", "question", "problem", "starter_", "Expected ")) ||
        is_among(last_word, LIST("_id", "_prompt", "_test", "_tests", "_cases", "_description", "_limit",
                                 "_tags", "_types")))
        return RANK_NONE;
    return strcmp(key, "text") == 0 ? RANK_TEXT : RANK_STRAY;
}
