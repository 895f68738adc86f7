/* Reads patch rows. docs/repositories.md describes them. */
#include "grader/formats/repository.h"

#include "common/fields.h"
#include "grader/formats/format.h"
#include "grader/formats/source.h"

/* SWE-bench keeps its lists as JSON in a string, and rows that are made from it do too. */
static bool read_list(struct problem *problem, yyjson_val *row, const char *key, yyjson_val **list,
                      struct mayfly_error *error)
{
    if (!json_get(row, key))
        return true;
    *list = problem_get_nested(problem, row, key, YYJSON_TYPE_ARR, error);
    yyjson_arr_iter items = yyjson_arr_iter_with(*list);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (!yyjson_is_str(item) || !yyjson_get_len(item) ||
            strlen(yyjson_get_str(item)) != yyjson_get_len(item))
            return fail_invalid(error, "\"%s\" must list strings that are not empty and hold no NUL", key);
    }
    return *list != NULL;
}

static bool read_members(struct repository *repository, struct problem *problem, yyjson_val *row,
                         struct mayfly_error *error)
{
    if (!json_get(row, "command"))
        return fail_invalid(
            error, "the row has no \"command\" that runs its tests%s",
            json_get(row, "FAIL_TO_PASS") ? "; `python -m mayfly.swebench` grades SWE-bench's own rows" : "");
    return field_string(row, "command", &repository->command, error) &&
           field_bytes(row, "test_patch", &repository->test_patch, error) &&
           field_string(row, "directory", &repository->directory, error) &&
           field_string(row, "run_as", &repository->user, error) &&
           field_string(row, "junit", &repository->junit, error) &&
           field_bool(row, "keep_log", &repository->keeps_log, error) &&
           read_list(problem, row, "must_pass", &repository->must_pass, error) &&
           read_list(problem, row, "protect", &repository->protect, error);
}

static bool read_patch_row(struct problem *problem, yyjson_val *row, struct mayfly_error *error)
{
    struct repository repository = {.directory = ".", .junit = ""};
    if (!read_members(&repository, problem, row, error))
        return false;
    if (!source_trimmed(bytes_of_string(repository.command)).size)
        return fail_invalid(error, "\"command\" is empty");
    if (!*repository.directory)
        return fail_invalid(error, "\"directory\" is empty");
    if (repository.user && !*repository.user)
        return fail_invalid(error, "\"run_as\" is empty");
    if (repository.must_pass && !*repository.junit)
        return fail_invalid(error, "\"must_pass\" needs \"junit\", the path of the command's report");

    struct buffer kept = {0};
    buffer_append(&kept, &repository, sizeof repository);
    problem->repository = problem_keep(problem, &kept).data;
    problem->kind = PROBLEM_REPOSITORY;
    problem->test_count = repository.must_pass ? yyjson_arr_size(repository.must_pass) : 1;
    struct mayfly_bytes reference = json_get_bytes(json_get(row, "patch"));
    if (problem->wants_known_answer && source_trimmed(reference).size)
        problem->known_answers[problem->known_answer_count++] = reference;
    return true;
}

const struct format format_patch = {
    "patch", read_patch_row, .keys = {"command", "test_patch"},
    .limits = {.timeout_s = 600, .memory_mib = 4096, .max_output_bytes = 64 << 20}};
