/* The list of open pools. Opening one does not hold up the users of the others. */
#include "service/jobs/pools.h"

#include "common/buffer.h"
#include "common/report.h"
#include "common/template_images.h"
#include "common/thread.h"
#include "languages/builds.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define TRIM_S 1

enum {
    WARM_VMS = 2,
    IDLE_VMS_MAX = 64,      /* of a server with several keys, unless twice its cores are more */
    IDLE_TEMPLATES_MAX = 8, /* each pool holds two descriptors for each of its image's layers */
};

struct entry {
    struct entry *_Atomic next; /* stays as it was when the entry is retired, for a reader who is on it */
    struct mayfly_pool *pool;
    const struct owner *owner;
    char *image;
    uint64_t revision;
    _Atomic uint64_t asked; /* its number among the calls of get_entry */
    uint64_t retirement;    /* its number among the retired, from 1 */
    struct entry *next_retired;
    _Atomic bool cannot_preload; /* it has no runner, or one that lacks MAYFLY_CELLS_MODULE */
};

static struct entry *_Atomic entries; /* readers take no lock */
static struct entry *_Atomic retired;
static _Atomic uint64_t retirements, askings;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;         /* held to change either list */
static TAILQ_HEAD(, pools_use) uses = TAILQ_HEAD_INITIALIZER(uses); /* oldest first */
static void (*tell_of_closing)(void);
static bool refilling, trimming, closing;
static struct fiber *volatile trimmer; /* is still asleep at exit, which is no leak */
static struct pools_use refill_use;
static struct fiber_condition work_ended;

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

static struct entry *find_or_open(const struct owner *owner, const char *image, struct mayfly_error *error)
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

static struct entry *get_entry(const struct owner *owner, const char *image, struct mayfly_error *error)
{
    struct entry *entry = find_or_open(owner, image, error);
    if (entry && owners_are_many())
        entry->asked = ++askings;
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
    fiber_broadcast(&work_ended);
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

struct trim {
    struct mayfly_pool *pool;
    uint64_t asked;
    unsigned idle;
    bool is_revoked;
};

static int compare_trims(const void *first, const void *second)
{
    uint64_t one = ((const struct trim *)first)->asked, other = ((const struct trim *)second)->asked;
    return (one < other) - (one > other);
}

static void trim_on_thread(void *argument)
{
    const struct trim *trim = argument;
    mayfly_pool_trim(trim->pool, trim->idle);
}

/* The pools that were asked for last keep theirs. */
static void trim_pools(void)
{
    static struct pools_use use;
    pools_enter(&use);
    SCOPED(buffer_free) struct buffer list = {0};
    for (const struct entry *entry = entries; entry; entry = entry->next) {
        struct mayfly_pool_stats stats;
        mayfly_pool_stats(entry->pool, &stats);
        struct trim trim = {entry->pool, entry->asked, stats.idle, entry->owner->is_revoked};
        if (trim.idle)
            buffer_append(&list, &trim, sizeof trim);
    }
    struct trim *trims = (struct trim *)list.data;
    size_t count = list.size / sizeof *trims;
    if (count)
        qsort(trims, count, sizeof *trims, compare_trims);
    unsigned room = fmax(IDLE_VMS_MAX, 2 * thread_count_cores());
    for (size_t i = 0; i < count; i++) {
        unsigned idle = trims[i].idle;
        trims[i].idle = trims[i].is_revoked ? 0 : fmin(idle, room);
        room -= trims[i].idle;
        if (trims[i].idle < idle)
            work_run(trim_on_thread, &trims[i]);
    }
    pools_leave(&use);
}

static void keep_trimming(void *unused)
{
    (void)unused;
    for (;;) {
        for (double next_s = clock_now_s() + TRIM_S; fiber_sleep(next_s);)
            continue;
        trimming = !closing && owners_are_many();
        if (trimming)
            trim_pools();
        trimming = false;
        fiber_broadcast(&work_ended);
    }
}

void pools_bound_idle(void)
{
    trimmer = allocated(fiber_start(keep_trimming, NULL));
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
    closing = true;
    while (refilling || trimming)
        fiber_wait(&work_ended, FIBER_NEVER);
    for (struct entry *entry; (entry = entries);) {
        entries = entry->next;
        close_entry(entry);
    }
    for (struct entry *entry; (entry = retired);) {
        retired = entry->next_retired;
        close_entry(entry);
    }
}
