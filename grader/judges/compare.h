/* Compares a sample's answer, which may hold any bytes, with the expected one. */
#ifndef GRADER_JUDGES_COMPARE_H
#define GRADER_JUDGES_COMPARE_H

#include "grader/formats/problem.h"
#include "grader/judges/options.h"

struct comparison {
    double tolerance; /* absolute, and relative too where the expected number is no integer */
    bool absolute;    /* for text: the tolerance is never relative */
    bool any_case;    /* for text: A equals a */
    bool any_lines;   /* for text: a line end is a blank like any other, and 011 equals 11 */
    bool trim_start;  /* for text: blank lines at the start are ignored */
    bool loose;       /* for text: what APPS accepts is accepted too */
    bool unwrap;      /* for values: an expected [X] also accepts X */
    bool bare;        /* for values: a string is also right if it is the expected text itself */
};

struct comparison compare_rule(const struct problem *problem, const struct grade_options *options);

/*
 * Compares line by line and token by token. Integers must be written alike, and decimals be equal in value.
 */
bool compare_text(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how);

bool compare_kattis(struct mayfly_bytes expected, struct mayfly_bytes actual,
                    const struct validator_rules *rules);

/* Compares two JSON texts as Python's == would compare their values. */
bool compare_values(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how);

#endif
