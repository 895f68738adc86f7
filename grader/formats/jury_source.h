/* The jury is the problem's own code that judges a solution: its checker and its interactor. */
#ifndef GRADER_FORMATS_JURY_SOURCE_H
#define GRADER_FORMATS_JURY_SOURCE_H

#include "common/json.h"

struct problem;

enum jury_protocol {
    JURY_ABSENT,
    JURY_FUNCTION, /* Python that defines `check` or `interact` */
    JURY_TESTLIB,
    JURY_KATTIS,
};

/* Each list of strings ends with NULL, or is NULL. */
struct jury_source {
    enum jury_protocol protocol;
    struct mayfly_bytes code; /* a Kattis checker that has none is Kattis's default validator */
    const char *language, *filename;
    const struct mayfly_file *files;
    size_t file_count;
    const char *const *sources; /* those of the files that are compiled with the code */
    const char *const *flags;   /* for the compiler */
    const char *const *arguments;
};

/* Reads the row's `checker` and `interactor`, if it has them. */
bool jury_source_read(struct problem *problem, yyjson_val *row, struct mayfly_error *error);

/* Reads a member that is a list of strings. The list lasts as long as the problem. */
bool jury_source_read_words(struct problem *problem, yyjson_val *object, const char *key,
                            const char *const **words, struct mayfly_error *error);

static inline bool jury_source_is_default_validator(const struct jury_source *source)
{
    return source->protocol == JURY_KATTIS && !source->code.size;
}

/* What the arguments of Kattis's default validator ask for. */
struct validator_rules {
    bool heeds_case, heeds_space, has_tolerance;
    double absolute_tolerance, relative_tolerance;
};

/* Adds the arguments to the rules, which start as zeros. */
bool validator_rules_read(struct validator_rules *rules, const char *const *arguments,
                          struct mayfly_error *error);

#endif
