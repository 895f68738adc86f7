/* Grades one answer: finds its problem, has it judged, and writes its result row. */
#ifndef GRADER_GRADER_H
#define GRADER_GRADER_H

#include "grader/answers/sample.h"
#include "grader/formats/problem_set.h"
#include "grader/judges/options.h"
#include "grader/judges/outcome.h"
#include "languages/language.h"

/* What all of a run's samples share. */
struct grader {
    struct grade_pools pools;
    struct grade_options options;
    struct problem_set *problems; /* NULL if each row brings its tests */
    const struct format *format;  /* of rows that bring their tests; NULL to detect it */
};

void grader_read(const struct grader *grader, const struct row *row, struct sample *sample);

/*
 * Finds the language that an answer is graded in, which for Python has no name. If there is none that suits
 * both the answer and the tests, records why and returns false.
 */
bool grader_find_language(const struct grader *grader, const struct problem *problem, struct answer answer,
                          struct language *language, struct outcome *outcome);

/*
 * Judges one answer, and returns an outcome that the caller frees. Seeds follow from `row_index` and `entry`.
 * Threads may judge answers to one problem at once.
 */
struct outcome grader_judge(const struct grader *grader, struct problem *problem, struct answer answer,
                            uint64_t row_index, size_t entry);

/* Appends the result row of one entry, without a line end. Threads may grade a sample's entries at once. */
void grader_grade(const struct grader *grader, const struct sample *sample, size_t entry,
                  struct buffer *result);

#endif
