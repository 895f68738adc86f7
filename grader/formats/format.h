/* The formats that a problem can be written in. */
#ifndef GRADER_FORMATS_FORMAT_H
#define GRADER_FORMATS_FORMAT_H

#include "grader/formats/problem.h"

struct format {
    const char *name;
    bool (*matches)(yyjson_val *row);
    bool (*read)(struct problem *problem, yyjson_val *row, struct mayfly_error *error);

    /* The harness's limits. Zero is the default. */
    double timeout_s, suite_timeout_s;
    uint32_t memory_mib;
    uint64_t max_output_bytes;
    const char *image;
    bool never_strict;
};

const struct format *format_named(const char *name); /* NULL if there is none */
const char *const *format_names(void);               /* NULL-terminated */
const struct format *format_detect(yyjson_val *row, struct mayfly_error *error);

/*
 * `shared` is for a row of a problems file, as against a sample that brings its own tests. The problem points
 * into `row`, which must outlive it. Free it even after a failure.
 */
bool problem_read(struct problem *problem, const struct format *format, yyjson_val *row, bool shared,
                  struct mayfly_error *error);

extern const struct format format_humaneval, format_mbpp, format_evalplus, format_ds1000, format_bigcodebench,
    format_apps, format_verl, format_codecontests, format_livecodebench, format_mayfly;

#endif
