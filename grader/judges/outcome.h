/*
 * An outcome is what became of one answer: its verdict, its counts of tests, and the details of its failure.
 */
#ifndef GRADER_JUDGES_OUTCOME_H
#define GRADER_JUDGES_OUTCOME_H

#include "common/buffer.h"

enum verdict {
    VERDICT_PASSED,
    VERDICT_WRONG_ANSWER,
    VERDICT_RUNTIME_ERROR,
    VERDICT_SYNTAX_ERROR,
    VERDICT_TIMEOUT,
    VERDICT_MEMORY_LIMIT,
    VERDICT_OUTPUT_LIMIT,
    /* These two say nothing about the sample, so no sample may be able to bring them about. */
    VERDICT_INVALID,
    VERDICT_GRADER_ERROR,
    VERDICT_COUNT
};

const char *verdict_name(enum verdict verdict);
enum verdict verdict_named(struct mayfly_bytes name); /* VERDICT_COUNT if there is none */

static inline bool verdict_is_judged(enum verdict verdict)
{
    return verdict < VERDICT_INVALID;
}

enum detail {
    DETAIL_ERROR, /* an exception's name */
    DETAIL_MESSAGE,
    DETAIL_TRACEBACK,
    DETAIL_MISSING_MODULE,
    DETAIL_INPUT,
    DETAIL_EXPECTED,
    DETAIL_ACTUAL,
    DETAIL_STDERR,
    DETAIL_COUNT
};

/* The `error` of a row that is invalid only for --strict, since its test runs in the answer's process. */
#define OUTCOME_SHARES_PROCESS "SharesProcess"

const char *detail_name(enum detail detail);

/* A zeroed outcome has passed so far. */
struct outcome {
    enum verdict verdict;
    size_t tests_passed, tests_total;
    bool has_base, base_passed; /* where the problem scores its base tests apart */
    bool has_score; /* the problem gives one, and then the reward is its share of any full score */
    double score, full_score;
    double cpu_ms;
    size_t failed_test; /* from 1; 0 if the failure was not one test's */
    struct buffer details[DETAIL_COUNT];
    size_t tests_free;            /* how many tests cannot fail */
    struct buffer missing_module; /* the first that any test lacked, whether or not that set the verdict */
    struct buffer warnings;       /* texts that each end in NUL */
    struct buffer image;          /* where it was graded, if the row or the grader chose that; else empty */
    struct buffer log;            /* all that a patch row's command printed, if the row wants that kept */
    bool earns_nothing; /* its reward is 0, though it passed some tests, or is invalid through the answer's
                           text */
};

/*
 * Records a failure if it is the first, or if it leaves the row unjudged and the earlier one did not. Returns
 * whether it was recorded, and only then should the caller add details.
 */
bool outcome_fail(struct outcome *outcome, enum verdict verdict, size_t test, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Replaces a detail, cut to a size that suits a result row. */
void outcome_detail(struct outcome *outcome, enum detail detail, struct mayfly_bytes bytes);

/* Notes that a test lacked a module, unless an earlier one did. An empty name notes nothing. */
void outcome_note_missing(struct outcome *outcome, struct mayfly_bytes module);

/* Adds a warning, unless the outcome has it already. The summary counts warnings by their text. */
void outcome_warn(struct outcome *outcome, const char *text);

void outcome_free(struct outcome *outcome);

#endif
