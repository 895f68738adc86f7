/* Grades one answer: finds its problem, has it judged, and writes its result row. */
#ifndef GRADER_GRADER_H
#define GRADER_GRADER_H

#include "grader/answers/sample.h"
#include "grader/formats/problem_set.h"
#include "grader/judges/options.h"

/* What all of a run's samples share. */
struct grader {
    struct mayfly_pool *pool;
    struct grade_options options;
    struct problem_set *problems; /* NULL if each row brings its tests */
    const struct format *format;  /* of rows that bring their tests; NULL to detect it */
};

/* Appends the result row of one entry, without a line end. Threads may grade a sample's entries at once. */
void grader_grade(const struct grader *grader, const struct sample *sample, size_t entry,
                  struct buffer *result);

#endif
