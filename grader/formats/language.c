/* Finds the programming language that a row says it is in. */
#include "grader/formats/format.h"

#include <stdio.h>
#include <strings.h>

/* Some rows keep the language of the question's prose under the same key. */
static bool is_spoken(const char *name)
{
    static const char *const spoken[] = {
        "en",     "zh",        "de",      "es",         "fr",         "ja",         "ko",      "pt",
        "ru",     "it",        "ar",      "hi",         "english",    "chinese",    "german",  "spanish",
        "french", "japanese",  "korean",  "russian",    "portuguese", "italian",    "arabic",  "hindi",
        "dutch",  "polish",    "turkish", "vietnamese", "thai",       "indonesian", "bengali", "swahili",
        "telugu", "ukrainian", "nl",      "tr",         "vi",         "th",         "id",      "bn",
        "sw",     "te",        "uk",      "fa",         "he",
    };
    size_t size = strcspn(name, "-_");
    for (size_t i = 0; i < sizeof spoken / sizeof spoken[0]; i++) {
        if (strlen(spoken[i]) == size && strncasecmp(name, spoken[i], size) == 0)
            return true;
    }
    return false;
}

static const char *const keys[] = {"programming_language", "execution_language", "language", NULL};

/* As in CodeContests, where 0 is unknown and 1 is Python 2. */
static const char numbered[][8] = {"", "python", "cpp", "python", "java"};
#define NUMBERED_COUNT (sizeof numbered / sizeof *numbered)

static const char *name_in(yyjson_val *value)
{
    uint64_t number;
    return json_get_uint64(value, &number) && number < NUMBERED_COUNT ? numbered[number]
                                                                      : yyjson_get_str(value);
}

const char *format_language_for(const struct problem *problem, const char *name)
{
    for (size_t i = 0; i < NUMBERED_COUNT && problem->kind != PROBLEM_STDIN; i++)
        if (name == numbered[i])
            return NULL;
    return name;
}

void format_warn_of_keys(char warning[MISSPELT_WARNING_BYTES], yyjson_val *object)
{
    misspelt_warn(warning, object);
    for (const char *const *key = keys; *key && !*warning; key++) {
        yyjson_val *value = json_get(object, *key);
        bool is_gap = !value || (!yyjson_is_ctn(value) && !json_is_finite(value)); /* as pandas writes one */
        if (!is_gap && !name_in(value) && !format_language_member(object))
            snprintf(warning, MISSPELT_WARNING_BYTES,
                     "the key \"%s\" is ignored, as it holds neither a name nor one of CodeContests' numbers",
                     *key);
    }
}

const char *format_language_member(yyjson_val *object)
{
    for (const char *const *key = keys; *key; key++) {
        const char *name = name_in(json_get(object, *key));
        if (name && *name && !is_spoken(name))
            return name;
    }
    return NULL;
}

void format_read_language(struct problem *problem, yyjson_val *row)
{
    const char *task = yyjson_get_str(json_get(row, "task_id"));
    const char *name =
        format_language_member(row) ?: format_language_member(problem_get_object(problem, row, "labels"));
    if (json_get(row, "code_preface")) /* VerilogEval */
        name = "verilog";
    else if (!name && task && strchr(task, '/') && json_get(row, "declaration")) /* HumanEval-X */
        name = PROBLEM_JOIN(problem, (struct mayfly_bytes){task, strcspn(task, "/")}).data;
    problem->language = problem->language ?: name;
    format_warn_of_keys(problem->warning, row);
}
