/* A scaffold is the code around an answer that is not Python: the prompt before it, and the test after. */
#ifndef GRADER_ANSWERS_SCAFFOLD_H
#define GRADER_ANSWERS_SCAFFOLD_H

#include "grader/answers/outline.h"
#include "grader/formats/problem.h"

/* Names are looked for by scanning, so only this many items of a text are looked at. */
#define SCAFFOLD_ITEMS_MAX 200

/* It points into the problem. A problem with tests of stdin has an empty one. */
struct scaffold {
    struct notation notation;
    struct range prompt;
    struct range function; /* the name of the one that the answer must define; empty if it is not known */
    long prompt_depth;     /* how many braces the prompt leaves open */
    struct range test;
    bool test_closes; /* the row's test starts with the brace that ends the function, which `test` leaves out
                       */
    long test_depth;  /* how many other braces it closes */
};

struct scaffold scaffold_of(const struct problem *problem, const struct language *language);

/* Whether an item is the function that the test calls, or a class that has it. */
bool scaffold_wants(const struct scaffold *scaffold, const struct item *item);
bool scaffold_is_answered_by(const struct scaffold *scaffold, struct range code); /* it has such an item */

/* Appends whole code, with the imports and helpers of the prompt that it lacks, ready for the test to follow.
 */
void scaffold_append_whole(struct buffer *program, const struct scaffold *scaffold, struct range code);

/* Appends the prompt and the code that continues it. `is_cut` if that is known to lack its last brace. */
void scaffold_append_continued(struct buffer *program, const struct scaffold *scaffold, struct range code,
                               bool is_cut);

#endif
