/* Compares a sample's answer, which may hold any bytes, with the expected one. */
#ifndef GRADER_JUDGES_COMPARE_H
#define GRADER_JUDGES_COMPARE_H

#include <mayfly.h>

struct comparison {
    double tolerance; /* absolute, and relative too where the expected number is no integer */
    bool trim_start;  /* for text: blank lines at the start are ignored */
    bool loose;       /* for text: what APPS accepts is accepted too */
    bool unwrap;      /* for values: an expected [X] also accepts X */
};

/*
 * Compares line by line and token by token. Integers must be written alike, and decimals be equal in value.
 */
bool compare_text(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how);

/* Compares two JSON texts as Python's == would compare their values. */
bool compare_values(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how);

#endif
