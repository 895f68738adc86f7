/* The list of open pools. Opening one does not hold up the users of the others. */
#include "service/jobs/pools.h"

#include "common/report.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARM_VMS = 2
};

struct entry {
    struct entry *next;
    struct mayfly_pool *pool;
    char *image;
};

static struct entry *_Atomic entries; /* only ever grows at its head, so readers take no lock */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static bool refilling;
static struct fiber_condition refilled;

static struct mayfly_pool *find(const char *image)
{
    for (struct entry *entry = entries; entry; entry = entry->next)
        if (strcmp(entry->image, image) == 0)
            return entry->pool;
    return NULL;
}

static struct mayfly_pool *open_pool(const char *image, struct mayfly_error *error)
{
    struct mayfly_pool_options options = settings.defaults.pool;
    options.image = image;
    struct mayfly_pool *pool = mayfly_pool_open(&options, error);
    if (pool) {
        struct entry *entry = allocated(malloc(sizeof *entry));
        *entry = (struct entry){entries, pool, allocated(strdup(image))};
        entries = entry;
    }
    return pool;
}

struct mayfly_pool *pools_get(const char *image, struct mayfly_error *error)
{
    struct mayfly_pool *pool = find(image);
    if (pool)
        return pool;
    pthread_mutex_lock(&opening);
    pool = find(image);
    if (!pool)
        pool = open_pool(image, error);
    pthread_mutex_unlock(&opening);
    return pool;
}

static void warm(void *pool)
{
    struct mayfly_error error; /* whoever next needs a VM will meet the same error, and report it */
    mayfly_pool_warm(pool, WARM_VMS, &error);
}

static void refill(void *pool)
{
    work_run(warm, pool);
    refilling = false;
    fiber_broadcast(&refilled);
}

void pools_refill(struct mayfly_pool *pool)
{
    if (!refilling)
        refilling = fiber_start(refill, pool);
}

void pools_visit(void (*visit)(void *context, const char *image, const struct mayfly_pool_stats *stats),
                 void *context)
{
    for (struct entry *entry = entries; entry; entry = entry->next) {
        struct mayfly_pool_stats stats;
        mayfly_pool_stats(entry->pool, &stats);
        visit(context, entry->image, &stats);
    }
}

void pools_close(void)
{
    while (refilling)
        fiber_wait(&refilled, FIBER_NEVER);
    for (struct entry *entry; (entry = entries);) {
        entries = entry->next;
        mayfly_pool_close(entry->pool);
        free(entry->image);
        free(entry);
    }
}
