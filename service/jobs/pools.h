/* One pool of VMs for each image, opened when the image is first asked for. */
#ifndef SERVICE_JOBS_POOLS_H
#define SERVICE_JOBS_POOLS_H

#include <mayfly.h>

/* May build the image's snapshot, which takes seconds: call it from work, not from a fiber. */
struct mayfly_pool *pools_get(const char *image, struct mayfly_error *error);

/* Has a few VMs started in the background, in place of one that a sandbox has taken for good. */
void pools_refill(struct mayfly_pool *pool);

void pools_visit(void (*visit)(void *context, const char *image, const struct mayfly_pool_stats *stats),
                 void *context);

/* From a fiber, once every VM is released. */
void pools_close(void);

#endif
