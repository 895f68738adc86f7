/* The data sets name their solutions differently, but no two use one name for different things. */
#include "grader/formats/known_answers.h"

#include "grader/formats/source.h"

/* Some data sets keep a solution in a Markdown fence. */
static struct mayfly_bytes without_fence(struct mayfly_bytes text)
{
    struct mayfly_bytes trimmed = source_trimmed(text);
    const char *start = memchr(trimmed.data, '\n', trimmed.size);
    if (!start || !source_starts_with(trimmed, "```"))
        return text;
    struct mayfly_bytes code = {start, (const char *)trimmed.data + trimmed.size - start};
    const char *end = source_find_line(code, "```");
    if (end)
        code.size = end - start;
    else if (source_ends_with(code, "```"))
        code.size -= strlen("```");
    return code;
}

static void name_language(struct problem *problem, const char *name)
{
    for (size_t i = 0; i < problem->known_answer_count; i++)
        problem->known_answer_languages[i] = name;
}

static void add(struct problem *problem, yyjson_val *value)
{
    struct mayfly_bytes code = source_of(value);
    if (source_trimmed(code).size && problem->known_answer_count < KNOWN_ANSWERS_MAX)
        problem->known_answers[problem->known_answer_count++] = without_fence(code);
}

/* CodeContests numbers its languages, and some copies name them. */
struct contest_language {
    int64_t number;
    const char *label, *name;
};

static const struct contest_language contest_languages[] = {
    {3, "PYTHON3", "python"}, {2, "CPP", "cpp"}, {4, "JAVA", "java"}};

static bool is_in(yyjson_val *language, const struct contest_language *wanted)
{
    int64_t number;
    return (json_get_int64(language, &number) && number == wanted->number) ||
           yyjson_equals_str(language, wanted->label);
}

/* The list holds programs or {language, solution}. Hugging Face's copy has a list under each of the two. */
static void add_solutions(struct problem *problem, yyjson_val *solutions,
                          const struct contest_language *wanted)
{
    struct mayfly_error ignored;
    if (yyjson_is_str(solutions))
        solutions = problem_parse(problem, json_get_bytes(solutions), "solutions", &ignored);
    yyjson_arr_iter languages = yyjson_arr_iter_with(json_get(solutions, "language"));
    yyjson_val *list = json_get(solutions, "solution") ?: solutions, *item;
    size_t index, count;
    yyjson_arr_foreach (list, index, count, item) {
        yyjson_val *language = json_get(item, "language") ?: yyjson_arr_iter_next(&languages);
        if (!language || is_in(language, wanted))
            add(problem, json_get(item, "solution") ?: item);
        if (language && problem->known_answer_count)
            name_language(problem, wanted->name);
    }
}

void known_answers_read(struct problem *problem, yyjson_val *row)
{
    static const struct {
        const char *key;
        bool continues_prompt;
    } places[] = {
        {"canonical_solution", true}, {"reference_code", false}, {"gold_standard_solution", false},
        {"solution", false},          {"solution_code", false},  {"code", false},
        {"completion", true},
    };
    if (!problem->known_answer_count)
        add(problem, json_get(json_get(row, "extra_info"), "reference"));
    for (size_t i = 0;
         i < sizeof contest_languages / sizeof *contest_languages && !problem->known_answer_count; i++)
        add_solutions(problem, json_get(row, "solutions"), &contest_languages[i]);
    if (problem->known_answer_count && json_get(row, "input_output") &&
        !problem->language) /* APPS and TACO */
        name_language(problem, "python");
    /* Elsewhere a "response" is any model's answer, but KodCode's chosen one has passed its tests. */
    if (!problem->known_answer_count && json_get(row, "chosen_trial") && !json_get(row, "solution"))
        add(problem, json_get(row, "response"));
    for (size_t i = 0; i < sizeof places / sizeof places[0] && !problem->known_answer_count; i++) {
        add(problem, json_get(row, places[i].key));
        problem->known_answer_continues =
            problem->known_answer_count && places[i].continues_prompt &&
            (problem->prompt.size || (problem->language && problem->in_source.prompt.size));
    }
}
