/* The problem's `scoring` is a tree of groups and tests, which kattis_package/scoring.py describes. */
#include "grader/judges/scoring.h"

#include <math.h>

/* Shares such as thirds need not add up exactly. */
#define FULL_SHARE (1 - 1e-9)

struct sheet {
    const struct test_score *scores;
    size_t count;
};

struct mark {
    bool passed;
    double score;
};

static double number_in(yyjson_val *node, const char *key)
{
    double number;
    return json_get_double(json_get(node, key), &number) && isfinite(number) ? number : 0;
}

static struct test_score score_at(struct sheet sheet, yyjson_val *place)
{
    uint64_t index;
    return json_get_uint64(place, &index) && index < sheet.count ? sheet.scores[index]
                                                                 : (struct test_score){0};
}

static struct mark mark_test(struct sheet sheet, yyjson_val *node)
{
    struct test_score test = score_at(sheet, json_get(node, "test"));
    if (!test.passed)
        return (struct mark){false, number_in(node, "rejected")};
    double usual = number_in(node, "accepted");
    return (struct mark){true, !test.is_given ? usual : test.is_share ? test.number * usual : test.number};
}

static struct mark mark_node(struct sheet sheet, yyjson_val *node)
{
    if (json_get(node, "test"))
        return mark_test(sheet, node);
    yyjson_val *item, *rule = json_get(node, "rule"), *verdict = json_get(node, "verdict");
    yyjson_arr_iter required = yyjson_arr_iter_with(json_get(node, "requires"));
    while ((item = yyjson_arr_iter_next(&required))) {
        if (!score_at(sheet, item).passed)
            return (struct mark){false, 0};
    }
    size_t count = 0, passed = 0;
    double sum = 0, least = INFINITY, most = -INFINITY;
    bool stops = yyjson_is_true(json_get(node, "stops"));
    yyjson_arr_iter items = yyjson_arr_iter_with(json_get(node, "items"));
    for (; (!stops || passed == count) && (item = yyjson_arr_iter_next(&items)); count++) {
        struct mark mark = mark_node(sheet, item);
        passed += mark.passed;
        sum += mark.score;
        least = fmin(least, mark.score);
        most = fmax(most, mark.score);
    }
    struct mark mark = {passed == count || yyjson_equals_str(verdict, "always") ||
                            (passed && yyjson_equals_str(verdict, "any")),
                        sum};
    if (count && yyjson_equals_str(rule, "min"))
        mark.score = least;
    else if (count && yyjson_equals_str(rule, "max"))
        mark.score = most;
    else if (count && yyjson_equals_str(rule, "avg"))
        mark.score = sum / count;
    else if (yyjson_equals_str(rule, "pass-fail"))
        mark.score = mark.passed ? number_in(node, "accepted") : 0;
    return mark;
}

void scoring_record(struct outcome *outcome, const struct problem *problem, const struct test_score *scores)
{
    struct mark mark = mark_node((struct sheet){scores, problem->test_count}, problem->scoring);
    outcome->has_score = true;
    outcome->score =
        mark.passed || yyjson_is_true(json_get(problem->scoring, "always_counts")) ? mark.score : 0;
    outcome->full_score = fmax(number_in(problem->scoring, "full"), 0);
    if (outcome->full_score > 0 && outcome->score < outcome->full_score * FULL_SHARE)
        outcome_fail(outcome, VERDICT_WRONG_ANSWER, 0, "the score is %g of %g", outcome->score,
                     outcome->full_score);
}
