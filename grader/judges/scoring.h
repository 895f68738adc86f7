/* Adds up the score of a Kattis scoring problem. */
#ifndef GRADER_JUDGES_SCORING_H
#define GRADER_JUDGES_SCORING_H

#include "grader/judges/ruling.h"

/* There is a score for each test. A sample that passes them all for less than the full score fails. */
void scoring_record(struct outcome *outcome, const struct problem *problem, const struct test_score *scores);

#endif
