/* Compiled checkers and interactors, which are kept for all the rows and requests that bring the same. */
#ifndef GRADER_JUDGES_JURY_PROGRAMS_H
#define GRADER_JUDGES_JURY_PROGRAMS_H

#include "grader/judges/compiled.h"

struct jury_program {
    struct program program; /* which may not be ready */
    uint64_t serial;        /* no other program of this process has had the same */
};

/* Compiles the source unless that is done. Returns NULL after a grader_error. Give the program back after. */
const struct jury_program *jury_programs_take(struct grading *grading, const struct jury_source *source,
                                              const struct language *language, struct mayfly_pool *pool);
void jury_programs_give_back(const struct jury_program *program);

/* Whether a file is only for a compiler of C or C++ to read. */
bool jury_programs_is_header(const char *path);

#endif
