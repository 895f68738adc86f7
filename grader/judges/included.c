/* The problem's `included` maps a language, or "default", to {"files", "sources"} or else to a "refusal". */
#include "grader/judges/included.h"

#include "common/fields.h"
#include "grader/formats/settings.h"

static bool is_own_language(const struct grading *grading, const char *name)
{
    return grading->language ? language_is_called(grading->language, bytes_of_string(name))
                             : language_is_python(name);
}

static bool is_allowed(const struct grading *grading, struct mayfly_error *error)
{
    const char *const *name = grading->problem->allowed_languages;
    while (name && *name && !is_own_language(grading, *name))
        name++;
    return !name || *name ||
           fail_invalid(error, "the problem does not allow solutions in %s",
                        grading->language ? grading->language->name : "python");
}

static bool add_files(yyjson_val *included, struct buffer *files, struct string_list *sources,
                      struct mayfly_error *error)
{
    if (json_get(included, "refusal"))
        return fail_invalid(error, "%s", json_get_text(included, "refusal"));
    size_t index, count;
    yyjson_val *path, *text, *all = json_get(included, "files");
    yyjson_obj_foreach (all, index, count, path, text) {
        struct mayfly_file file = {.content = json_get_bytes(text)};
        if (!settings_check_path(json_get_bytes(path), &file.path, error))
            return false;
        buffer_append(files, &file, sizeof file);
    }
    return field_strings(included, "sources", sources, error);
}

bool included_list(struct grading *grading, struct buffer *files, struct string_list *sources)
{
    yyjson_val *all = grading->problem->included, *chosen = json_get(all, "default"), *name, *value;
    size_t index, count;
    yyjson_obj_foreach (all, index, count, name, value) {
        if (is_own_language(grading, yyjson_get_str(name)))
            chosen = value;
    }
    struct mayfly_error error;
    if (is_allowed(grading, &error) && (!chosen || add_files(chosen, files, sources, &error)))
        return true;
    outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "%s", error.message);
    return false;
}
