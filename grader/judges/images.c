/*
 * An answer that misses a module of the `data` image is judged again there, from the start. The sample's own
 * VM reports the missing module, so any sample can bring that about. It gains nothing by it: the second try
 * has the same tests, limits and seeds, and cannot turn a row that was judged into one that is not.
 *
 * What earlier samples have taught only saves work whose result would be thrown away, so the order of the
 * rows changes no verdict.
 */
#include "grader/judges/images.h"

#include "grader/judges/judge.h"
#include "grader/judges/modules.h"

#define DATA_IMAGE "data"

struct attempt {
    const struct grading *blank; /* has the problem and the program, and is copied for each try */
    const struct grade_pools *pools;
    uint64_t row_index;
    size_t entry;
};

static struct outcome in_usual(const struct attempt *attempt, bool stops_for_data)
{
    struct grade_options options = *attempt->blank->options;
    options.stops_for_data = stops_for_data;
    struct grading grading = *attempt->blank;
    grading.options = &options;
    grading.pool = attempt->pools->usual;
    judge(&grading, attempt->row_index, attempt->entry);
    return grading.outcome;
}

/* What the judges keep in a problem holds for one image, so the other image gets the problem's twin. */
static struct outcome in_other(const struct attempt *attempt, const char *image, struct mayfly_pool *pool)
{
    struct grading grading = *attempt->blank;
    grading.problem = problem_twin(grading.problem);
    grading.pool = pool;
    judge(&grading, attempt->row_index, attempt->entry);
    buffer_append_string(&grading.outcome.image, image);
    return grading.outcome;
}

static struct outcome without_pool(const struct mayfly_error *error)
{
    bool is_rows_fault = error->kind == MAYFLY_ERROR_NOT_FOUND || error->kind == MAYFLY_ERROR_INVALID;
    struct outcome outcome = {0};
    outcome_fail(&outcome, is_rows_fault ? VERDICT_INVALID : VERDICT_GRADER_ERROR, 0, "%s", error->message);
    return outcome;
}

static void warn_of(struct outcome *outcome, const char *what, const char *cause)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s: %s", what, cause);
    outcome_warn(outcome, text.data);
    buffer_free(&text);
}

static struct outcome in_named(const struct attempt *attempt)
{
    const char *asked = attempt->blank->problem->image;
    struct outcome outcome = in_usual(attempt, false);
    if (asked && strcmp(asked, attempt->pools->named) != 0)
        outcome_warn(&outcome, "the row names an image, but was graded in the one that the caller named");
    return outcome;
}

static struct outcome in_chosen(const struct attempt *attempt, const char *image)
{
    if (strcmp(image, attempt->pools->named ?: USUAL_IMAGE) == 0)
        return in_usual(attempt, false);
    struct mayfly_error error;
    struct mayfly_pool *pool = attempt->pools->get(attempt->pools->context, image, &error);
    return pool ? in_other(attempt, image, pool) : without_pool(&error);
}

static struct outcome in_preferred(const struct attempt *attempt)
{
    const char *image = attempt->blank->problem->preferred_image;
    struct mayfly_error error;
    struct mayfly_pool *pool = attempt->pools->get(attempt->pools->context, image, &error);
    if (pool)
        return in_other(attempt, image, pool);
    if (error.kind != MAYFLY_ERROR_NOT_FOUND)
        return without_pool(&error);
    struct outcome outcome = in_usual(attempt, false);
    warn_of(&outcome, "the format's tests need another image", error.message);
    return outcome;
}

/*
 * Even a pass may have missed a module, for which a test skipped itself. Only the problem can make a row
 * invalid, so in that case a module that the sample has claimed to miss does not count.
 */
static struct mayfly_bytes missing_module(const struct outcome *outcome)
{
    if (outcome->verdict == VERDICT_GRADER_ERROR)
        return bytes_of_string("");
    return buffer_bytes(outcome->verdict == VERDICT_INVALID ? &outcome->details[DETAIL_MISSING_MODULE]
                                                            : &outcome->missing_module);
}

/* Returns the pool of `data` if that has the module that the outcome misses. */
static struct mayfly_pool *find_data(const struct attempt *attempt, struct outcome *outcome)
{
    if (!missing_module(outcome).size)
        return NULL;
    struct mayfly_error error;
    struct mayfly_pool *data = attempt->pools->get(attempt->pools->context, DATA_IMAGE, &error);
    if (data && modules_list(attempt->pools->usual, data, attempt->blank->options, &error))
        return modules_in_data(missing_module(outcome)) ? data : NULL;
    if (error.kind != MAYFLY_ERROR_NOT_FOUND)
        warn_of(outcome, "the image \"" DATA_IMAGE "\" cannot be used", error.message);
    return NULL;
}

/* Skips the first try of a program that is sure to fail it. One that does not compile imports nothing. */
static bool goes_straight_to_data(const struct attempt *attempt, struct outcome *outcome)
{
    struct mayfly_error ignored;
    struct mayfly_pool *data = modules_foresee_data(attempt->blank->source)
                                   ? attempt->pools->get(attempt->pools->context, DATA_IMAGE, &ignored)
                                   : NULL;
    if (!data)
        return false;
    *outcome = in_other(attempt, DATA_IMAGE, data);
    if (verdict_is_judged(outcome->verdict) && outcome->verdict != VERDICT_SYNTAX_ERROR)
        return true;
    outcome_free(outcome);
    return false;
}

static struct outcome in_either(const struct attempt *attempt)
{
    struct outcome outcome;
    if (goes_straight_to_data(attempt, &outcome))
        return outcome;
    outcome = in_usual(attempt, true);
    struct mayfly_pool *data = find_data(attempt, &outcome);
    if (!data)
        return outcome;
    bool was_judged = verdict_is_judged(outcome.verdict);
    outcome_free(&outcome);
    outcome = in_other(attempt, DATA_IMAGE, data);
    if (verdict_is_judged(outcome.verdict) || !was_judged)
        return outcome;

    struct outcome whole = in_usual(attempt, false); /* the first try may have stopped early */
    warn_of(&whole, "the row cannot be judged in the image \"" DATA_IMAGE "\"",
            verdict_name(outcome.verdict));
    outcome_free(&outcome);
    return whole;
}

bool images_find_language(struct language *language, const char *name, const struct problem *problem,
                          const struct grade_pools *pools, struct outcome *outcome)
{
    struct language_query query = {.name = name,
                                   .image =
                                       pools->named && !pools->is_default ? pools->named : problem->image,
                                   .default_image = pools->named};
    /* The usual image has bash too, but not the programs that the data sets' answers call, such as bc. */
    if (!pools->named && problem->kind == PROBLEM_ASSERTS)
        query.default_image = "judge";
    struct mayfly_error error;
    if (language_find(language, &query, &error))
        return true;
    *outcome = without_pool(&error);
    return false;
}

void images_judge(struct grading *grading, const struct grade_pools *pools, uint64_t row_index, size_t entry)
{
    grading->pools = pools;
    const struct attempt attempt = {grading, pools, row_index, entry};
    const struct problem *problem = grading->problem;
    bool is_fixed = pools->named && !pools->is_default;
    if (grading->language && !is_fixed)
        grading->outcome = in_chosen(&attempt, grading->language->image);
    else if (problem->image && !is_fixed)
        grading->outcome = in_chosen(&attempt, problem->image);
    else if (pools->named)
        grading->outcome = in_named(&attempt);
    else if (problem->preferred_image)
        grading->outcome = in_preferred(&attempt);
    else if (problem->kind == PROBLEM_REPOSITORY)
        grading->outcome = in_usual(&attempt, false);
    else
        grading->outcome = in_either(&attempt);
}
