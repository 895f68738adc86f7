/*
 * Checks a problem before anyone trains on it: grades its reference, an empty answer and a stub that returns
 * nothing, and writes a row that says what was found. grader/report/findings.h adds up those rows.
 */
#ifndef GRADER_CHECK_H
#define GRADER_CHECK_H

#include "grader/grader.h"
#include "grader/report/tasks.h"

/* What the rows of a file or request share. Set `grader`, which has no `problems`, and zero the rest. */
struct checker {
    const struct grader *grader;
    struct tasks seen;
};

struct check;

/*
 * Reads a row, of which it keeps a copy. Call it in the rows' order, on one thread at a time, since it
 * notices a task that is given twice. A row that cannot be read gives a check too.
 */
struct check *check_read(struct checker *checker, const struct row *row);

/* Appends the finding's row, without a line end. Threads may run different checks at once. */
void check_run(const struct check *check, struct buffer *row);

void check_free(struct check *check);
void checker_free(struct checker *checker);

#endif
