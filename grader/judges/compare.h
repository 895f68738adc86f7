/* Compares a sample's answer, which may hold any bytes, with the expected one. */
#ifndef GRADER_JUDGES_COMPARE_H
#define GRADER_JUDGES_COMPARE_H

#include <mayfly.h>

struct comparison {
    double tolerance; /* absolute, or relative where the expected decimal is above 1 */
    bool trim_start;  /* text: blank lines at the start mean nothing */
    bool loose;       /* text: also accept what APPS does */
    bool unwrap;      /* values: [X] as the expected value also accepts X */
};

/* Line by line and token by token. Integers are exact, and decimals are equal by value. */
bool compare_text(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how);

/* Two JSON texts, as Python's == would compare their values. */
bool compare_values(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how);

#endif
