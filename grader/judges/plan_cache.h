/*
 * Remembers the latest plans, for rows that bring the same test again and again, as a problem's rollouts do.
 * For a repository it keeps, in place of plans, what was learnt with no patch. It is shared by all threads,
 * and its size is bounded.
 */
#ifndef GRADER_JUDGES_PLAN_CACHE_H
#define GRADER_JUDGES_PLAN_CACHE_H

#include "grader/judges/guest.h"

struct plan_key {
    unsigned char bytes[32];
};

/* Covers all that a problem's plans depend on. Nobody can make two keys collide, as a server's clients might.
 */
struct plan_key plan_cache_key(const struct grading *grading);

bool plan_cache_get(const struct plan_key *key, struct buffer *plans); /* appends them, if they are there */
void plan_cache_put(const struct plan_key *key, struct mayfly_bytes plans);

/* A key holds its pool's address, so call this whenever a pool is closed and another may be opened. */
void plan_cache_clear(void);

#endif
