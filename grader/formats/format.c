/* Finds a row's format, and reads its problem in that format. */
#include "grader/formats/format.h"

#include <string.h>

/* A row is in the first of these that matches it. */
static const struct format *const formats[] = {
    &format_evalplus, &format_bigcodebench, &format_livecodebench, &format_ds1000, &format_mbpp,
    &format_apps,     &format_codecontests, &format_humaneval,     &format_mayfly, &format_verl,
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

const struct format *format_detect(yyjson_val *row, struct mayfly_error *error)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        const char *const *key = formats[i]->keys;
        while (*key && !json_get(row, *key))
            key++;
        if (*key || (formats[i]->matches && formats[i]->matches(row)))
            return formats[i];
    }
    mayfly_fail(error, MAYFLY_ERROR_INVALID,
                "the row has no \"test\" or \"tests\", nor those of a known format");
    return NULL;
}

bool format_read(const struct format *format, yyjson_val *row, enum problem_use use, struct problem *problem,
                 struct mayfly_error *error)
{
    *problem = (struct problem){.limits = format->limits,
                                .never_strict = format->never_strict ? format->name : NULL,
                                .preferred_image = format->image,
                                .shared = use != PROBLEM_OF_A_SAMPLE,
                                .wants_known_answer = use == PROBLEM_TO_CHECK,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!format->read(problem, row, error))
        return false;
    return problem->test_count > 0 || fail_invalid(error, "there are no tests");
}
