/* A format is the way that one data set writes its problems. docs/datasets.md lists them. */
#ifndef GRADER_FORMATS_FORMAT_H
#define GRADER_FORMATS_FORMAT_H

#include "grader/formats/problem.h"

struct format {
    const char *name;
    bool (*read)(struct problem *problem, yyjson_val *row, struct mayfly_error *error);

    /* A row is in this format if it has any of the keys, or if there is a function and that says so. */
    const char *keys[4];
    bool (*matches)(yyjson_val *row);

    struct problem_limits limits;
    const char *image; /* has the modules that the tests import; NULL for the default image */
    bool never_strict; /* the tests handle the solution's own objects, so they must share its VM */
    bool any_language; /* a test in source need not be Python */
    bool names_repeat; /* a row's "name" is not unique, so a row without an id goes by its place */

    /* The member that holds the reference solution, if that name is also used for answers. */
    const char *reference_key;
};

extern const struct format format_humaneval, format_mbpp, format_evalplus, format_ds1000, format_bigcodebench,
    format_apps, format_verl, format_codecontests, format_livecodebench, format_mayfly, format_leetcode,
    format_kodcode, format_code_r1, format_open_r1, format_ground_truth, format_fusion, format_kattis,
    format_patch;

const struct format *format_named(const char *name); /* returns NULL if there is none */
const char *const *format_names(void);               /* the list ends with NULL */
const struct format *format_detect(yyjson_val *row, struct mayfly_error *error);

enum problem_use {
    PROBLEM_OF_A_SAMPLE, /* the row is also a sample, so it holds an answer */
    PROBLEM_SHARED,      /* the row is only a problem, and may serve many answers */
    PROBLEM_TO_CHECK,    /* the same, and its known answer is wanted */
};

/* Fills in a problem, which points into `row` and so must not outlive it. Free it even after a failure. */
bool format_read(const struct format *format, yyjson_val *row, enum problem_use use, struct problem *problem,
                 struct mayfly_error *error);

/* Returns the programming language that one of an object's own members names, or NULL. */
const char *format_language_member(yyjson_val *object);

/* Returns such a name, or NULL if it was a number and the tests are not of stdin, as CodeContests' are. */
const char *format_language_for(const struct problem *problem, const char *name);

/* Writes a warning about a misspelt key or a language that cannot be read, unless there is one already. */
void format_warn_of_keys(char warning[MISSPELT_WARNING_BYTES], yyjson_val *object);

/* Gives the problem the language that the row names in any way, unless it has one, and warns of its keys. */
void format_read_language(struct problem *problem, yyjson_val *row);

/* For a format whose row holds another: adds what `row` says to a problem that is being read. */
bool format_fill(const struct format *format, yyjson_val *row, struct problem *problem,
                 struct mayfly_error *error);

#endif
