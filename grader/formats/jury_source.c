/* Reads a checker or an interactor, which is Python's source or an object that describes a program. */
#include "grader/formats/jury_source.h"

#include "common/fields.h"
#include "grader/formats/settings.h"
#include "grader/formats/source.h"

#include <math.h>
#include <stdlib.h>

bool validator_rules_read(struct validator_rules *rules, const char *const *arguments,
                          struct mayfly_error *error)
{
    for (const char *const *word = arguments; word && *word; word++) {
        bool both = strcmp(*word, "float_tolerance") == 0;
        bool absolute = both || strcmp(*word, "float_absolute_tolerance") == 0;
        bool relative = both || strcmp(*word, "float_relative_tolerance") == 0;
        if (strcmp(*word, "case_sensitive") == 0) {
            rules->heeds_case = true;
        } else if (strcmp(*word, "space_change_sensitive") == 0) {
            rules->heeds_space = true;
        } else if (absolute || relative) {
            char *end = NULL;
            double tolerance = word[1] ? strtod(word[1], &end) : NAN;
            if (!end || end == word[1] || *end || !isfinite(tolerance) || tolerance < 0)
                return fail_invalid(error, "%s must be followed by a number of at least 0", *word);
            rules->has_tolerance = true;
            rules->absolute_tolerance = absolute ? tolerance : rules->absolute_tolerance;
            rules->relative_tolerance = relative ? tolerance : rules->relative_tolerance;
            word++;
        } else {
            return fail_invalid(error, "Kattis's default validator has no argument \"%.100s\"", *word);
        }
    }
    return true;
}

bool jury_source_read_words(struct problem *problem, yyjson_val *object, const char *key,
                            const char *const **words, struct mayfly_error *error)
{
    SCOPED(string_list_free) struct string_list list = {0};
    if (!field_strings(object, key, &list, error))
        return false;
    if (list.count)
        *words = PROBLEM_JOIN(problem, {list.items, (list.count + 1) * sizeof *list.items}).data;
    return true;
}

/* The files are read as a row's own are, by a problem that has nothing else. */
static bool read_files(struct problem *problem, struct jury_source *source, yyjson_val *object,
                       struct mayfly_error *error)
{
    struct problem holder = {.storage = problem->storage};
    bool valid = settings_read_files(&holder, object, error);
    problem->storage = holder.storage;
    source->files = PROBLEM_JOIN(problem, {holder.files, holder.file_count * sizeof *holder.files}).data;
    source->file_count = holder.file_count;
    free(holder.files);
    return valid;
}

static bool has_known_members(yyjson_val *object, struct mayfly_error *error)
{
    static const char *const known[] = {"language", "code",  "protocol",  "filename", "files",
                                        "sources",  "flags", "arguments", NULL};
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (object, index, count, key, value) {
        const char *const *name = known;
        while (*name && !yyjson_equals_str(key, *name))
            name++;
        if (!*name && !yyjson_is_null(value))
            return fail_invalid(error, "\"%.100s\" is not a known member", yyjson_get_str(key));
    }
    return true;
}

static bool read_program(struct problem *problem, struct jury_source *source, yyjson_val *object,
                         struct mayfly_error *error)
{
    yyjson_val *protocol = json_get(object, "protocol");
    if (!yyjson_equals_str(protocol, "testlib") && !yyjson_equals_str(protocol, "kattis"))
        return fail_invalid(error, "\"protocol\" must be \"testlib\" or \"kattis\"");
    source->protocol = yyjson_equals_str(protocol, "testlib") ? JURY_TESTLIB : JURY_KATTIS;
    if (!has_known_members(object, error) || !field_bytes(object, "code", &source->code, error) ||
        !field_string(object, "language", &source->language, error) ||
        !field_string(object, "filename", &source->filename, error) ||
        (source->filename &&
         !settings_check_path(bytes_of_string(source->filename), &source->filename, error)) ||
        !read_files(problem, source, object, error) ||
        !jury_source_read_words(problem, object, "sources", &source->sources, error) ||
        !jury_source_read_words(problem, object, "flags", &source->flags, error) ||
        !jury_source_read_words(problem, object, "arguments", &source->arguments, error))
        return false;
    if (source == &problem->checker && jury_source_is_default_validator(source) && !source->language)
        return validator_rules_read(&(struct validator_rules){0}, source->arguments, error);
    return (source->code.size && source->language) ||
           fail_invalid(error, "a program needs a \"language\" and its \"code\"");
}

static bool read_member(struct problem *problem, struct jury_source *source, yyjson_val *row, const char *key,
                        struct mayfly_error *error)
{
    yyjson_val *value = json_get(row, key);
    struct mayfly_bytes text = source_of(value);
    if (!value || (yyjson_is_str(value) && !text.size))
        return true;
    if (problem->kind != PROBLEM_STDIN)
        return fail_invalid(error, "%s \"%s\" works only with tests of stdin and stdout",
                            source == &problem->checker ? "a" : "an", key);
    *source = (struct jury_source){0};
    if (yyjson_is_str(value) && !source_starts_with(source_trimmed(text), "{")) {
        *source = (struct jury_source){.protocol = JURY_FUNCTION, .code = text_without_bom(text)};
        return true;
    }
    yyjson_val *object = problem_get_nested(problem, row, key, YYJSON_TYPE_OBJ, error);
    struct mayfly_error cause;
    return object && (read_program(problem, source, object, &cause) ||
                      fail_invalid(error, "in \"%s\": %s", key, cause.message));
}

bool jury_source_read(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!read_member(problem, &problem->checker, row, "checker", error) ||
        !read_member(problem, &problem->interactor, row, "interactor", error))
        return false;
    enum jury_protocol protocol = problem->interactor.protocol;
    return !problem->checker.protocol || !protocol || protocol == JURY_TESTLIB ||
           fail_invalid(error, "only a testlib \"interactor\" leaves an output for a \"checker\" to judge");
}
