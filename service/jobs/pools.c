/* The list of open pools. Opening one does not hold up the users of the others. */
#include "service/jobs/pools.h"

#include "common/report.h"
#include "common/template_images.h"
#include "languages/builds.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARM_VMS = 2,
    IDLE_TEMPLATES_MAX = 8, /* each pool holds two descriptors for each of its image's layers */
};

struct entry {
    struct entry *_Atomic next; /* stays as it was when the entry is retired, for a reader who is on it */
    struct mayfly_pool *pool;
    const struct owner *owner;
    char *image;
    uint64_t revision;
    uint64_t retirement; /* its number among the retired, from 1 */
    struct entry *next_retired;
    _Atomic bool cannot_preload; /* it has no runner, or one that lacks MAYFLY_CELLS_MODULE */
};

static struct entry *_Atomic entries; /* readers take no lock */
static struct entry *_Atomic retired;
static _Atomic uint64_t retirements;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;         /* held to change either list */
static TAILQ_HEAD(, pools_use) uses = TAILQ_HEAD_INITIALIZER(uses); /* oldest first */
static void (*tell_of_closing)(void);
static bool refilling;
static struct pools_use refill_use;
static struct fiber_condition refilled;

/* A NULL owner is any. */
static struct entry *find(const struct owner *owner, const char *image)
{
    struct entry *entry = entries;
    while (entry && ((owner && entry->owner != owner) || strcmp(entry->image, image) != 0))
        entry = entry->next;
    return entry;
}

/* The default image cannot be rebuilt, and its calls should not pay for asking. */
static uint64_t revision_of(const char *image)
{
    return tell_of_closing && strcmp(image, "python") != 0 ? mayfly_image_revision(image) : 0;
}

static struct entry *open_entry(const struct owner *owner, const char *image, uint64_t revision,
                                struct mayfly_error *error)
{
    struct mayfly_pool_options options = settings.defaults.pool;
    options.image = image;
    struct mayfly_pool *pool = mayfly_pool_open(&options, error);
    if (!pool)
        return NULL;
    struct entry *entry = allocated(malloc(sizeof *entry));
    *entry = (struct entry){.next = entries,
                            .pool = pool,
                            .owner = owner,
                            .image = allocated(strdup(image)),
                            .revision = revision};
    entries = entry;
    return entry;
}

static void close_entry(struct entry *entry)
{
    builds_forget(entry->pool);
    mayfly_pool_close(entry->pool);
    free(entry->image);
    free(entry);
}

static void retire(struct entry *_Atomic *link)
{
    struct entry *entry = *link;
    *link = entry->next;
    entry->retirement = ++retirements;
    entry->next_retired = retired;
    retired = entry;
}

/* A sandbox keeps its pool busy for as long as it runs. */
static bool is_idle(const struct entry *entry)
{
    struct mayfly_pool_stats stats;
    mayfly_pool_stats(entry->pool, &stats);
    return !stats.busy;
}

/* Each build of a template is an image, so clients can make any number. The list is newest first. */
static void retire_idle_templates(void)
{
    unsigned count = 0;
    for (struct entry *_Atomic *link = &entries, *entry; (entry = *link);) {
        if (image_is_of_a_template(entry->image) && is_idle(entry) && ++count > IDLE_TEMPLATES_MAX)
            retire(link);
        else
            link = &entry->next;
    }
}

static void retire_outdated(const char *image, uint64_t revision)
{
    for (struct entry *_Atomic *link = &entries, *entry; (entry = *link);) {
        if (entry->revision != revision && strcmp(entry->image, image) == 0)
            retire(link);
        else
            link = &entry->next;
    }
}

static struct entry *get_entry(const struct owner *owner, const char *image, struct mayfly_error *error)
{
    struct entry *entry = find(owner, image);
    if (entry && entry->revision == revision_of(image))
        return entry;

    pthread_mutex_lock(&opening);
    uint64_t revision = revision_of(image);
    retire_outdated(image, revision);
    entry = find(owner, image) ?: open_entry(owner, image, revision, error);
    if (tell_of_closing)
        retire_idle_templates();
    pthread_mutex_unlock(&opening);
    return entry;
}

struct mayfly_pool *pools_get_for(const struct owner *owner, const char *image, struct mayfly_error *error)
{
    struct entry *entry = get_entry(owner, image, error);
    return entry ? entry->pool : NULL;
}

struct mayfly_pool *pools_get(const char *image, struct mayfly_error *error)
{
    return pools_get_for(&owner_default, image, error);
}

struct mayfly_pool *pools_get_for_cells(const struct owner *owner, const char *image,
                                        struct mayfly_error *error)
{
    struct entry *entry = get_entry(owner, image, error);
    if (!entry)
        return NULL;
    if (entry->cannot_preload || strcmp(image, "python") == 0)
        return entry->pool;
    struct mayfly_pool *pool = mayfly_pool_preloading(entry->pool, MAYFLY_CELLS_MODULE, error);
    if (pool || error->kind == MAYFLY_ERROR_EXHAUSTED)
        return pool;
    entry->cannot_preload = true;
    return entry->pool;
}

void pools_follow_images(void (*on_close)(void))
{
    tell_of_closing = on_close;
}

void pools_enter(struct pools_use *use)
{
    use->retirements = retirements;
    TAILQ_INSERT_TAIL(&uses, use, link);
}

static bool is_unused(const struct entry *entry)
{
    return is_idle(entry) && (TAILQ_EMPTY(&uses) || TAILQ_FIRST(&uses)->retirements >= entry->retirement);
}

/* The loop must not wait while a template is built, so what cannot be closed now is left for a later call. */
void pools_leave(struct pools_use *use)
{
    TAILQ_REMOVE(&uses, use, link);
    if (!retired || pthread_mutex_trylock(&opening) != 0)
        return;
    struct entry *kept = NULL;
    for (struct entry *entry = retired, *next; entry; entry = next) {
        next = entry->next_retired;
        if (is_unused(entry)) {
            tell_of_closing();
            close_entry(entry);
        } else {
            entry->next_retired = kept;
            kept = entry;
        }
    }
    retired = kept;
    pthread_mutex_unlock(&opening);
}

static void warm(void *pool)
{
    struct mayfly_error error; /* whoever next needs a VM will meet the same error, and report it */
    mayfly_pool_warm(pool, WARM_VMS, &error);
}

static void refill(void *pool)
{
    work_run(warm, pool);
    pools_leave(&refill_use);
    refilling = false;
    fiber_broadcast(&refilled);
}

void pools_refill(struct mayfly_pool *pool, struct pools_use *use)
{
    if (refilling)
        return;
    refill_use.retirements = use->retirements;
    TAILQ_INSERT_AFTER(&uses, use, &refill_use, link);
    refilling = fiber_start(refill, pool);
    if (!refilling)
        pools_leave(&refill_use);
}

void pools_visit(void (*visit)(void *context, const char *image, const struct mayfly_pool_stats *stats),
                 void *context)
{
    for (struct entry *entry = entries; entry; entry = entry->next) {
        if (find(NULL, entry->image) != entry)
            continue;
        struct mayfly_pool_stats sum = {0}, stats;
        for (const struct entry *same = entry; same; same = same->next) {
            if (strcmp(same->image, entry->image) != 0)
                continue;
            mayfly_pool_stats(same->pool, &stats);
            sum = (struct mayfly_pool_stats){sum.idle + stats.idle, sum.busy + stats.busy,
                                             sum.started + stats.started, sum.reused + stats.reused,
                                             sum.discarded + stats.discarded};
        }
        visit(context, entry->image, &sum);
    }
}

void pools_close(void)
{
    while (refilling)
        fiber_wait(&refilled, FIBER_NEVER);
    for (struct entry *entry; (entry = entries);) {
        entries = entry->next;
        close_entry(entry);
    }
    for (struct entry *entry; (entry = retired);) {
        retired = entry->next_retired;
        close_entry(entry);
    }
}
