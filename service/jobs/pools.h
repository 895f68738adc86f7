/*
 * One pool of VMs for each owner and image, so no VM serves two keys, and neither does anything that is
 * cached by its pool. A pool is opened when it is first asked for, and anew once its image has been rebuilt.
 * Of the idle pools of templates, only the last few to be opened are kept.
 */
#ifndef SERVICE_JOBS_POOLS_H
#define SERVICE_JOBS_POOLS_H

#include "service/runtime/owner.h"

#include <mayfly.h>
#include <sys/queue.h>

/*
 * A fiber of a server keeps one of these, as SCOPED(pools_leave), for as long as its work uses what pools_get
 * gave. The pool of a rebuilt image is closed once every such use that might know of it has ended.
 */
struct pools_use {
    uint64_t retirements; /* how many pools had been replaced when it began */
    TAILQ_ENTRY(pools_use) link;
};
void pools_enter(struct pools_use *use);
void pools_leave(struct pools_use *use);

/* Has pools_get notice rebuilt images. `on_close` is told just before a replaced pool is closed. */
void pools_follow_images(void (*on_close)(void));

/* May build the image's snapshot, which takes seconds: call it from work, not from a fiber. */
struct mayfly_pool *pools_get_for(const struct owner *owner, const char *image, struct mayfly_error *error);
struct mayfly_pool *pools_get(const char *image, struct mayfly_error *error); /* for owner_default */

/* The same for a sandbox. Its pool has a template of its own, in which the image's IPython has started. */
struct mayfly_pool *pools_get_for_cells(const struct owner *owner, const char *image,
                                        struct mayfly_error *error);

/* Has a few VMs started in the background, in place of one that a sandbox has taken for good. */
void pools_refill(struct mayfly_pool *pool, struct pools_use *use);

/* From now on, ends the idle VMs of keys that were removed, and those beyond a limit on all pools together.
 */
void pools_bound_idle(void);

/* Visits each image once, with the totals of its pools. */
void pools_visit(void (*visit)(void *context, const char *image, const struct mayfly_pool_stats *stats),
                 void *context);

/* From a fiber, once every VM is released. */
void pools_close(void);

#endif
