/* Keeps a patch from changing the tests that judge it, or their configuration. */
#ifndef GRADER_JUDGES_PROTECT_H
#define GRADER_JUDGES_PROTECT_H

#include "grader/answers/diff.h"
#include "grader/formats/repository.h"

enum protection {
    PROTECT_NOTHING,
    PROTECT_SETTINGS, /* the file may change, but not pytest's part of it, which only the guest can tell */
    PROTECT_FILE,
};

struct protect_rules {
    const struct diff *test_patch;
    yyjson_val *patterns; /* the row's own, or NULL */
    bool has_usual;       /* the files that are known to be tests or their configuration are protected too */
};

/* Says what to do about one file's change, and sets `path` to the file that is protected from it. */
enum protection protect_decide(const struct protect_rules *rules, const struct diff_file *file,
                               const char **path);

#endif
