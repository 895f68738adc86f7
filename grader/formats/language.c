/* Refuses a row in a programming language other than Python, whose every answer would earn a silent zero. */
#include "grader/formats/format.h"
#include "grader/formats/source.h"

#include <strings.h>

/* Some rows keep the language of the question's prose under the same key. */
static bool is_spoken(const char *name)
{
    static const char *const spoken[] = {
        "en", "zh", "de",      "es",      "fr",     "ja",      "ko",     "pt",       "ru",     "it",
        "ar", "hi", "english", "chinese", "german", "spanish", "french", "japanese", "korean", "russian",
    };
    size_t size = strcspn(name, "-_");
    for (size_t i = 0; i < sizeof spoken / sizeof spoken[0]; i++) {
        if (strlen(spoken[i]) == size && strncasecmp(name, spoken[i], size) == 0)
            return true;
    }
    return false;
}

static bool refuse(const char *name, size_t size, struct mayfly_error *error)
{
    return fail_invalid(error, "the row's language is %.*s, and only Python can be graded",
                        size < 40 ? (int)size : 40, name);
}

static bool check_members(yyjson_val *object, struct mayfly_error *error)
{
    static const char *const keys[] = {"programming_language", "execution_language", "language", NULL};
    for (const char *const *key = keys; *key; key++) {
        const char *name = yyjson_get_str(json_get(object, *key));
        /* python, Python3, py, pypy and pytest all start alike */
        if (name && *name && strncasecmp(name, "py", 2) != 0 && strcasecmp(name, "cpython") != 0 &&
            !is_spoken(name))
            return refuse(name, strlen(name), error);
    }
    return true;
}

bool format_check_language(yyjson_val *row, struct mayfly_error *error)
{
    if (json_get(row, "code_preface")) /* VerilogEval */
        return refuse("Verilog", strlen("Verilog"), error);
    const char *task = yyjson_get_str(json_get(row, "task_id"));
    bool is_humaneval_x = task && strchr(task, '/') && json_get(row, "declaration");
    if (is_humaneval_x && strncmp(task, "Python/", strlen("Python/")) != 0)
        return refuse(task, strcspn(task, "/"), error);

    struct problem scratch = {0};
    bool valid =
        check_members(row, error) && check_members(problem_get_object(&scratch, row, "labels"), error);
    problem_free(&scratch);
    return valid;
}
