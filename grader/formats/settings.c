/* Reads a row's files, its own image and limits, and how its output is compared. */
#include "grader/formats/settings.h"

#include "common/fields.h"
#include "grader/formats/source.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define FILES_MAX 1000
#define PATH_BYTES_MAX 1024

bool settings_check_path(struct mayfly_bytes given, const char **path, struct mayfly_error *error)
{
    const char *whole = given.size ? given.data : "";
    *path = whole + (source_starts_with(given, "./") ? 2 : 0);
    if (strlen(whole) != given.size || !utf8_is_valid(given))
        return fail_invalid(error, "a file's path holds a NUL or a lone surrogate");
    for (const char *part = *path;; part++) {
        size_t size = strcspn(part, "/");
        if (size <= 2 && strspn(part, ".") >= size)
            return fail_invalid(
                error, "the path \"%.100s\" does not name a file inside the working directory", whole);
        if (size > NAME_MAX || given.size > PATH_BYTES_MAX)
            return fail_invalid(error, "the path \"%.100s\" is too long", whole);
        part += size;
        if (!*part)
            return true;
    }
}

static bool is_folder_of(const char *folder, const char *path)
{
    size_t size = strlen(folder);
    return strncmp(folder, path, size) == 0 && path[size] == '/';
}

bool settings_add_file(struct problem *problem, struct mayfly_bytes path, struct mayfly_bytes content,
                       struct mayfly_error *error)
{
    struct mayfly_file file = {.content = content};
    if (!settings_check_path(path, &file.path, error))
        return false;
    for (size_t i = 0; i < problem->file_count; i++) {
        const char *other = problem->files[i].path;
        if (is_folder_of(other, file.path) || is_folder_of(file.path, other))
            return fail_invalid(error, "\"%.100s\" and \"%.100s\" cannot both be files", other, file.path);
        if (strcmp(other, file.path) == 0) {
            problem->files[i] = file;
            return true;
        }
    }
    if (problem->file_count == FILES_MAX)
        return fail_invalid(error, "there are more than %d files", FILES_MAX);
    problem->files = allocated(reallocarray(problem->files, problem->file_count + 1, sizeof file));
    problem->files[problem->file_count++] = file;
    return true;
}

/* Parquet gives each row the paths of every other row too, with null for their text. */
static bool read_file(struct problem *problem, yyjson_val *path, yyjson_val *text, struct mayfly_error *error)
{
    if (!yyjson_is_str(path) || !(yyjson_is_str(text) || yyjson_is_null(text)))
        return fail_invalid(error, "\"files\" must map each path to its text");
    return yyjson_is_null(text) ||
           settings_add_file(problem, json_get_bytes(path), json_get_bytes(text), error);
}

bool settings_read_files(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    yyjson_val *files = json_get(row, "files"), *path, *item;
    if (!files)
        return true;
    size_t index, count;
    if (yyjson_is_arr(files)) { /* a Parquet map comes as a list of pairs */
        yyjson_arr_foreach (files, index, count, item) {
            if (!read_file(problem, yyjson_arr_get(item, 0), yyjson_arr_get(item, 1), error))
                return false;
        }
        return true;
    }
    files = problem_get_nested(problem, row, "files", YYJSON_TYPE_OBJ, error);
    if (!files)
        return false;
    yyjson_obj_foreach (files, index, count, path, item) {
        if (!read_file(problem, path, item, error))
            return false;
    }
    return true;
}

static bool read_image_and_limits(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (!json_get(row, "mayfly"))
        return true;
    yyjson_val *asked = problem_get_nested(problem, row, "mayfly", YYJSON_TYPE_OBJ, error), *key, *value;
    if (!asked)
        return false;
    size_t index, count;
    yyjson_obj_foreach (asked, index, count, key, value) {
        if (!yyjson_is_null(value) && !yyjson_equals_str(key, "image") &&
            !yyjson_equals_str(key, "timeout") && !yyjson_equals_str(key, "memory_mib") &&
            !yyjson_equals_str(key, "disk_mib"))
            return fail_invalid(
                error, "\"mayfly\" has \"%.100s\", but takes only image, timeout, memory_mib and disk_mib",
                yyjson_get_str(key));
    }
    uint64_t memory_mib = problem->asked.memory_mib, disk_mib = 0;
    if (!field_string(asked, "image", &problem->image, error) ||
        !field_seconds(asked, "timeout", &problem->asked.timeout_s, error) ||
        !field_count(asked, "memory_mib", 1, MAYFLY_MEMORY_MIB_MAX, &memory_mib, error) ||
        !field_count(asked, "disk_mib", 0, MAYFLY_DISK_MIB_MAX, &disk_mib, error))
        return false;
    problem->asked.memory_mib = memory_mib;
    problem->asked.disk_mib = disk_mib;
    return !problem->image || *problem->image || fail_invalid(error, "\"image\" is empty");
}

static bool read_comparison(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    if (problem->kind == PROBLEM_REFERENCE ||
        (problem->kind == PROBLEM_ASSERTS && problem->shape != TEST_SCRIPT_PER_CASE))
        return !json_get(row, "interactor") || jury_source_read(problem, row, error);
    problem->has_tolerance |= json_get(row, "tolerance") != NULL;
    if (!field_number(row, "tolerance", 0, INFINITY, &problem->tolerance, error))
        return false;
    if (isinf(problem->tolerance))
        return fail_invalid(error, "\"tolerance\" must be finite");
    return jury_source_read(problem, row, error);
}

bool settings_read(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    return settings_read_files(problem, row, error) && read_image_and_limits(problem, row, error) &&
           read_comparison(problem, row, error);
}
