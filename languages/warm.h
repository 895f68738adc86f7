/*
 * A warm compiler has started before it is given any code, and is kept as a starting point. A row's `warm`
 * command starts it, and then runs its stdin as a shell script, which is how it gets the `compile` command.
 */
#ifndef LANGUAGES_WARM_H
#define LANGUAGES_WARM_H

#include "languages/program.h"

/*
 * Does what mayfly_exec would do with `name` and `job`, which compile `source`. It returns false, and leaves
 * no result, if the language has no warm compiler that suits the source.
 */
bool warm_compile(const struct language *language, struct mayfly_pool *pool, const char *name,
                  const struct mayfly_job *job, struct mayfly_result *result);

/* Whether the caller has asked for nothing that a compiler which has already started might miss. */
bool warm_suits(const struct program_source *source);

#endif
