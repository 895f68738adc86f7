/*
 * A build is a compiled program that jobs share. The latest are kept, so a client that sends one source with
 * many inputs, or one checker with many answers, waits for the compiler once. Threads may call these at once.
 */
#ifndef LANGUAGES_BUILDS_H
#define LANGUAGES_BUILDS_H

#include "languages/program.h"

struct build;

/*
 * Does what program_build does, unless the same has been built or is being built in that pool. `is_wanted`
 * takes the source's context. Once it is false it must stay so, and the result is then NULL.
 */
struct build *builds_get(const struct language *language, struct mayfly_pool *pool,
                         const struct program_source *source, bool (*is_wanted)(void *context),
                         struct mayfly_error *error);
void builds_release(struct build *build); /* takes NULL */

/* The program, which owns nothing and lasts until the build is released. */
struct program builds_view(const struct build *build);

/* A hash of all that the compiler was given. It is the same in any pool. */
struct mayfly_bytes builds_key(const struct build *build);

/* Call it before a pool is closed, so that nothing of an image outlives it. */
void builds_forget(const struct mayfly_pool *pool);

uint64_t builds_compiled(void); /* how often a compiler has run */
uint64_t builds_shared(void);   /* and how often that was saved */

#endif
