/*
 * The jury is a problem's checker and interactor. Their own failure must not be the sample's, yet a sample
 * must not escape its zero by making them fail. So they are first tried on every test with nothing of any
 * sample's, and only that trial can make a row invalid. A later failure is a wrong answer.
 */
#ifndef GRADER_JUDGES_JURY_H
#define GRADER_JUDGES_JURY_H

#include "grader/judges/juror.h"

struct jury {
    struct juror checker, interactor;
};

/* Sets the outcome's `tests_free`. Returns false if the row cannot be graded. Close it in either case. */
bool jury_open(struct jury *jury, struct grading *grading);
void jury_close(struct jury *jury);

/* Judges the question's output by the checker, or else by comparing. Does what juror_ask does. */
bool jury_check(const struct jury *jury, struct grading *grading, struct question question,
                struct ruling *ruling);

/* Asks the interactor. If that accepts and has left an output, the output is checked too. */
bool jury_interact(const struct jury *jury, struct grading *grading, struct question question,
                   struct ruling *ruling);

/* Records any ruling but an acceptance as the sample's wrong answer. */
void jury_record(struct grading *grading, size_t test, const struct ruling *ruling);

#endif
