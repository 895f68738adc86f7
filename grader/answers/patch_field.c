/*
 * Data sets keep their reference in "patch". Beside another field that may be the answer it is therefore not
 * graded unasked, or every sample would pass. Only the names of the fields decide that, never their text.
 */
#include "grader/answers/patch_field.h"

#include "grader/answers/keys.h"
#include "grader/formats/words.h"

bool patch_field_applies(struct origin *origin)
{
    if (!yyjson_obj_get(origin->row, "patch") && !yyjson_obj_get(origin->row, "model_patch"))
        return false;
    const struct problem *problem = origin_problem(origin);
    return !problem || problem->kind == PROBLEM_REPOSITORY; /* grading says why there is none */
}

static bool may_be_answer(const char *key)
{
    if (is_among(key, LIST("patch", "test_patch", "gold_patch", "golden_patch", "reference_patch")))
        return false;
    return key_rank(key) >= RANK_HINT ||
           is_among(key, LIST("code", "code_list", "completion", "solution", "solutions", "diff", "patches",
                              "submission", "messages", "conversations", "conversation")) ||
           is_among(strrchr(key, '_') ?: "", LIST("_patch", "_patches", "_diff"));
}

bool patch_field_choose(struct field *field, yyjson_val *row, struct mayfly_error *error)
{
    *field = (struct field){.key = "model_patch", .value = yyjson_obj_get(row, "model_patch")};
    if (field->value)
        return true;
    size_t index, count;
    yyjson_val *name, *value;
    yyjson_obj_foreach (row, index, count, name, value) {
        if (may_be_answer(yyjson_get_str(name)))
            return fail_invalid(
                error, "the answer could be in \"patch\" or in \"%.60s\": name its field with --code-field",
                yyjson_get_str(name));
    }
    *field = (struct field){.key = "patch", .value = yyjson_obj_get(row, "patch")};
    return true;
}
