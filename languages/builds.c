/* The list of builds. Each is known by its pool, and by a BLAKE2b hash of all that its compiler is given. */
#include "languages/builds.h"

#include "common/report.h"
#include "common/result.h"
#include "common/thread.h"

#include <pthread.h>
#include <sodium/crypto_generichash.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#define PATIENCE_S 0.1 /* how often a job that waits for another's compiler asks if it is still wanted */

enum {
    KEPT_MAX = 1024,
    KEPT_BYTES_MAX = 256 << 20,
};

struct build {
    const struct mayfly_pool *pool;
    unsigned char key[crypto_generichash_BYTES];
    struct program program;
    size_t size;
    unsigned users;
    bool is_listed, is_done;
    bool is_sound; /* its outcome comes from its source, and not from the host or from its first job's end */
    TAILQ_ENTRY(build) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, build) builds = TAILQ_HEAD_INITIALIZER(builds); /* the least recently used is first */
static size_t kept_count, kept_bytes;
static _Atomic uint64_t compiled, shared;

/* Every part follows its size, so no two sources give the same bytes. */
static void hash_part(crypto_generichash_state *state, struct mayfly_bytes part)
{
    crypto_generichash_update(state, (const unsigned char *)&part.size, sizeof part.size);
    if (part.size)
        crypto_generichash_update(state, part.data, part.size);
}

static void hash_number(crypto_generichash_state *state, double number)
{
    hash_part(state, (struct mayfly_bytes){&number, sizeof number});
}

static void hash_words(crypto_generichash_state *state, const char *const *words)
{
    for (; words && *words; words++)
        hash_part(state, (struct mayfly_bytes){*words, strlen(*words) + 1});
    hash_part(state, (struct mayfly_bytes){0});
}

static void make_key(struct build *build, const struct language *language,
                     const struct program_source *source)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof build->key);
    const void *rows[] = {language->stock, language->own}; /* which last as long as the process */
    hash_part(&state, (struct mayfly_bytes){rows, sizeof rows});
    hash_words(&state, (const char *[]){language->variant, NULL});
    hash_words(&state, (const char *[]){source->filename, NULL});
    hash_words(&state, source->more_sources);
    hash_words(&state, source->flags);
    hash_words(&state, source->environment);
    const struct mayfly_limits *limits = &source->limits;
    const double numbers[] = {source->checks,     limits->timeout_s, limits->wall_timeout_s,
                              limits->memory_mib, limits->disk_mib,  limits->max_processes};
    hash_part(&state, (struct mayfly_bytes){numbers, sizeof numbers});
    hash_part(&state, source->code);
    for (size_t i = 0; i < source->file_count; i++) {
        hash_part(&state, bytes_of_string(source->files[i].path));
        hash_part(&state, source->files[i].content);
        hash_number(&state, source->files[i].mode);
    }
    crypto_generichash_final(&state, build->key, sizeof build->key);
}

/* The functions from here to `finish` need the lock. */
static void free_if_unused(struct build *build)
{
    if (build->users || build->is_listed)
        return;
    program_free(&build->program);
    free(build);
}

static void drop(struct build *build)
{
    build->users--;
    free_if_unused(build);
}

static void list(struct build *build)
{
    TAILQ_INSERT_TAIL(&builds, build, link);
    build->is_listed = true;
    kept_count++;
}

static void unlist(struct build *build)
{
    TAILQ_REMOVE(&builds, build, link);
    build->is_listed = false;
    kept_count--;
    kept_bytes -= build->size;
}

static struct build *find(const struct build *wanted)
{
    struct build *build;
    TAILQ_FOREACH (build, &builds, link)
        if (build->pool == wanted->pool && memcmp(build->key, wanted->key, sizeof build->key) == 0)
            break;
    return build;
}

static bool await(struct build *build, bool (*is_wanted)(void *), void *context)
{
    TAILQ_REMOVE(&builds, build, link);
    TAILQ_INSERT_TAIL(&builds, build, link);
    build->users++;
    while (!build->is_done && is_wanted(context))
        thread_wait(&finished, &lock, PATIENCE_S);
    if (build->is_sound)
        return true;
    drop(build);
    return false;
}

/* A compiler that passed a limit may do better another time, so only those who waited for it share that. */
static void finish(struct build *build, bool is_sound)
{
    enum mayfly_status status = build->program.compilation.status;
    size_t size = result_size(&build->program.compilation) + build->program.code.size;
    build->is_done = true;
    build->is_sound = is_sound && status != MAYFLY_INTERNAL_ERROR;
    pthread_cond_broadcast(&finished);
    if (!is_sound || (status != MAYFLY_OK && status != MAYFLY_ERROR) || size > KEPT_BYTES_MAX / 4) {
        unlist(build);
        return;
    }
    kept_bytes += build->size = size;
    for (struct build *oldest = TAILQ_FIRST(&builds), *next;
         oldest && (kept_count > KEPT_MAX || kept_bytes > KEPT_BYTES_MAX); oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        if (!oldest->users) {
            unlist(oldest);
            free_if_unused(oldest);
        }
    }
}

/* Returns a finished build like `own`. Or it lists and returns `own`, which the caller must then finish. */
static struct build *share_or_list(struct build *own, bool (*is_wanted)(void *), void *context)
{
    struct build *chosen = NULL;
    pthread_mutex_lock(&lock);
    while (!chosen && is_wanted(context)) {
        struct build *other = find(own);
        if (!other)
            list(chosen = own);
        else if (await(other, is_wanted, context))
            chosen = other;
    }
    pthread_mutex_unlock(&lock);
    return chosen;
}

struct build *builds_get(const struct language *language, struct mayfly_pool *pool,
                         const struct program_source *source, bool (*is_wanted)(void *context),
                         struct mayfly_error *error)
{
    struct build *build = allocated(calloc(1, sizeof *build));
    build->pool = pool;
    build->users = 1;
    make_key(build, language, source);
    if (language_get(language, "compile") || (source->checks && language_get(language, "check"))) {
        struct build *other = share_or_list(build, is_wanted, source->context);
        if (other != build) {
            free(build);
            shared += other != NULL;
            return other;
        }
        compiled++;
    }
    bool is_sound =
        program_build(&build->program, language, pool, source, error) && is_wanted(source->context);
    pthread_mutex_lock(&lock);
    if (build->is_listed)
        finish(build, is_sound);
    if (!is_sound)
        drop(build);
    pthread_mutex_unlock(&lock);
    return is_sound ? build : NULL;
}

void builds_release(struct build *build)
{
    if (!build)
        return;
    pthread_mutex_lock(&lock);
    drop(build);
    pthread_mutex_unlock(&lock);
}

struct program builds_view(const struct build *build)
{
    struct program view = build->program;
    view.compilation.storage = NULL;
    return view;
}

struct mayfly_bytes builds_key(const struct build *build)
{
    return (struct mayfly_bytes){build->key, sizeof build->key};
}

void builds_forget(const struct mayfly_pool *pool)
{
    pthread_mutex_lock(&lock);
    for (struct build *build = TAILQ_FIRST(&builds), *next; build; build = next) {
        next = TAILQ_NEXT(build, link);
        if (build->pool == pool) {
            unlist(build);
            free_if_unused(build);
        }
    }
    pthread_mutex_unlock(&lock);
}

uint64_t builds_compiled(void)
{
    return compiled;
}

uint64_t builds_shared(void)
{
    return shared;
}
