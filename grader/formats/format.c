/* Finds a row's format, and reads its problem in that format. */
#include "grader/formats/format.h"

#include "grader/formats/in_source.h"
#include "grader/formats/known_answers.h"
#include "grader/formats/settings.h"

#include <string.h>

#define DEPTH_MAX 8

/* A row is in the first of these that matches it. */
static const struct format *const formats[] = {
    &format_evalplus,     &format_bigcodebench, &format_livecodebench, &format_ds1000,    &format_mbpp,
    &format_leetcode,     &format_apps,         &format_codecontests,  &format_humaneval, &format_fusion,
    &format_kodcode,      &format_mayfly,       &format_verl,          &format_code_r1,   &format_open_r1,
    &format_ground_truth, &format_kattis,       &format_patch,
};
#define FORMAT_COUNT (sizeof formats / sizeof formats[0]) /* NOLINT(bugprone-sizeof-expression) */

const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    }
    return NULL;
}

const char *const *format_names(void)
{
    static const char *names[FORMAT_COUNT + 1];
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        names[i] = formats[i]->name;
    return names;
}

static const struct format *find_format(yyjson_val *row)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        const char *const *key = formats[i]->keys;
        while (*key && !json_get(row, *key))
            key++;
        if (*key || (formats[i]->matches && formats[i]->matches(row)))
            return formats[i];
    }
    return NULL;
}

/* lm-eval saves the data set's row under "doc", beside its own fields. */
static yyjson_val *problem_in(yyjson_val *row)
{
    yyjson_val *document = json_get(row, "doc");
    return yyjson_is_obj(document) && !find_format(row) ? document : row;
}

const struct format *format_detect(yyjson_val *row, struct mayfly_error *error)
{
    const struct format *format = find_format(problem_in(row));
    if (!format)
        mayfly_fail(error, MAYFLY_ERROR_INVALID,
                    "the row has no \"test\" or \"tests\", nor those of a known format");
    return format;
}

bool format_fill(const struct format *format, yyjson_val *row, struct problem *problem,
                 struct mayfly_error *error)
{
    if (++problem->depth > DEPTH_MAX)
        return fail_invalid(error, "the tests are nested too deeply");
    if (format->limits.timeout_s > 0)
        problem->limits = format->limits;
    problem->never_strict = format->never_strict ? format->name : NULL;
    problem->preferred_image = format->image;
    problem->is_only_python = !format->any_language;
    yyjson_val *own = problem_in(row);
    format_read_language(problem, own);
    if (!format->read(problem, own, error) || !settings_read(problem, own, error) ||
        (own != row && !settings_read(problem, row, error)))
        return false;
    problem->language = format_language_for(problem, problem->language);
    in_source_read(problem, own);
    if (problem->wants_known_answer)
        known_answers_read(problem, own);
    return true;
}

bool format_read(const struct format *format, yyjson_val *row, enum problem_use use, struct problem *problem,
                 struct mayfly_error *error)
{
    *problem = (struct problem){.row = row,
                                .shared = use != PROBLEM_OF_A_SAMPLE,
                                .wants_known_answer = use == PROBLEM_TO_CHECK,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    return format_fill(format, row, problem, error) &&
           (problem->test_count > 0 || fail_invalid(error, "there are no tests"));
}
