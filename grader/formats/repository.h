/* What a patch row says: the answer is a diff to a repository in the image, and a command tests it. */
#ifndef GRADER_FORMATS_REPOSITORY_H
#define GRADER_FORMATS_REPOSITORY_H

#include "grader/formats/problem.h"

struct repository {
    struct mayfly_bytes test_patch;
    const char *command;
    const char *directory; /* "." is the image's working folder */
    const char *user;      /* NULL for the image's */
    const char *junit;     /* a path or a pattern, from `directory`; empty if there is none */
    yyjson_val *must_pass; /* a list of names, or NULL */
    yyjson_val *protect;   /* a list of patterns beyond the usual ones, or NULL */
    bool keeps_log;
};

#endif
