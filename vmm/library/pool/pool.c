/*
 * The pool: a stack of idle VMs, so that the one with the warmest caches is used first. A VM that is released
 * while it runs is told to stop and goes on the stack at once; it is passed over until it has stopped. A VM
 * that has a disk is started for its one job, and never goes on the stack.
 *
 * A thread first takes the VMs that it released itself. Linux wakes a process on the core where it last ran,
 * so another thread's VM may wait behind that thread's job while this thread's core is idle.
 */
#include "pool.h"
#include "common/error.h"
#include "vmm/library/vm/vm.h"
#include "working_set.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_IDLE_MAX 64

struct mayfly_pool {
    struct mayfly_pool_options options;
    struct template_recipe recipe; /* without its `program` and `start`, which were the caller's */
    bool has_program;
    pthread_mutex_t opening; /* held while a child is opened, which can take seconds */
    pthread_mutex_t lock;    /* guards the members below */
    struct opened_image *image;
    struct mayfly_vm *idle;
    struct mayfly_pool_stats stats;
    struct mayfly_pool *children, *next_child; /* see pool_child */
    char names[];                              /* holds the image's name and the recipe's suffix */
};

static struct mayfly_pool *open_pool(const struct mayfly_pool_options *options,
                                     const struct template_recipe *recipe, struct mayfly_error *error)
{
    size_t name_size = strlen(options->image) + 1, suffix_size = strlen(recipe->suffix) + 1;
    struct mayfly_pool *pool = calloc(1, sizeof *pool + name_size + suffix_size);
    if (!pool) {
        error_out_of_memory(error);
        return NULL;
    }
    pool->options = *options;
    pool->options.image = memcpy(pool->names, options->image, name_size);
    pool->recipe.suffix = memcpy(pool->names + name_size, recipe->suffix, suffix_size);
    pool->recipe.hash = recipe->hash;
    pool->has_program = recipe->program;
    pool->image = template_open(&pool->options, recipe, BLOB_IF_CHANGED, error);
    if (!pool->image) {
        free(pool);
        return NULL;
    }
    pthread_mutex_init(&pool->opening, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

struct mayfly_pool *mayfly_pool_open(const struct mayfly_pool_options *options, struct mayfly_error *error)
{
    if (!mayfly_kvm_check(error))
        return NULL;
    struct mayfly_pool_options complete = options ? *options : (struct mayfly_pool_options){0};
    complete.image = complete.image ?: "python";
    complete.idle_max = complete.idle_max ?: DEFAULT_IDLE_MAX;
    cgroup_sweep();
    return open_pool(&complete, &(struct template_recipe){.suffix = ""}, error);
}

static void destroy_all(struct mayfly_vm *list)
{
    while (list) {
        struct mayfly_vm *vm = list;
        list = vm->next_idle;
        vm_destroy(vm);
    }
}

void mayfly_pool_close(struct mayfly_pool *pool)
{
    if (!pool)
        return;
    while (pool->children) {
        struct mayfly_pool *child = pool->children;
        pool->children = child->next_child;
        mayfly_pool_close(child);
    }
    destroy_all(pool->idle);
    image_drop(pool->image);
    pthread_mutex_destroy(&pool->opening);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void mayfly_pool_stats(struct mayfly_pool *pool, struct mayfly_pool_stats *stats)
{
    pthread_mutex_lock(&pool->lock);
    *stats = pool->stats;
    for (struct mayfly_pool *child = pool->children; child; child = child->next_child) {
        struct mayfly_pool_stats more;
        mayfly_pool_stats(child, &more);
        stats->idle += more.idle;
        stats->busy += more.busy;
        stats->started += more.started;
        stats->reused += more.reused;
        stats->discarded += more.discarded;
    }
    pthread_mutex_unlock(&pool->lock);
}

/*
 * Returns the pool's image, held; or a new one, if its files have been damaged since it was opened and there
 * is a recipe.
 */
static struct opened_image *sound_image(struct mayfly_pool *pool, const struct template_recipe *recipe,
                                        struct mayfly_error *error)
{
    pthread_mutex_lock(&pool->lock);
    struct opened_image *image = image_hold(pool->image);
    pthread_mutex_unlock(&pool->lock);
    if (image_verify(image, BLOB_IF_CHANGED, error))
        return image;
    image_drop(image);
    image = recipe ? template_open(&pool->options, recipe, BLOB_IF_CHANGED, error) : NULL;
    if (!image)
        return NULL;

    pthread_mutex_lock(&pool->lock);
    struct opened_image *old = pool->image;
    pool->image = image_hold(image);
    pthread_mutex_unlock(&pool->lock);
    image_drop(old);
    return image;
}

static struct mayfly_pool *find_child(struct mayfly_pool *pool, const struct template_recipe *recipe)
{
    pthread_mutex_lock(&pool->lock);
    struct mayfly_pool *child = pool->children;
    while (child && (strcmp(child->recipe.suffix, recipe->suffix) != 0 ||
                     !hash_equal(child->recipe.hash, recipe->hash)))
        child = child->next_child;
    pthread_mutex_unlock(&pool->lock);
    return child;
}

struct mayfly_pool *pool_child(struct mayfly_pool *pool, const struct template_recipe *recipe,
                               struct mayfly_error *error)
{
    struct mayfly_pool *child = find_child(pool, recipe);
    if (child && recipe->program) { /* only now can its template be built again */
        struct opened_image *image = sound_image(child, recipe, error);
        image_drop(image);
        return image ? child : NULL;
    }
    if (child)
        return child;
    pthread_mutex_lock(&pool->opening);
    child = find_child(pool, recipe); /* another thread may have opened it meanwhile */
    if (!child && (child = open_pool(&pool->options, recipe, error))) {
        pthread_mutex_lock(&pool->lock);
        child->next_child = pool->children;
        pool->children = child;
        pthread_mutex_unlock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->opening);
    return child;
}

const char *pool_suffix(const struct mayfly_pool *pool)
{
    return pool->recipe.suffix;
}

bool pool_has_program(const struct mayfly_pool *pool)
{
    return pool->has_program;
}

/* The new VM counts as busy. */
static struct mayfly_vm *start_vm(struct mayfly_pool *pool, uint32_t disk_mib, struct mayfly_error *error)
{
    struct opened_image *image = sound_image(pool, pool->has_program ? NULL : &pool->recipe, error);
    if (!image)
        return NULL;
    struct link_start start = {.mode = LINK_TEMPLATE,
                               .reusable = !pool->options.fresh_vm && !disk_mib,
                               .namespaces = pool->options.namespaces,
                               .disk_mib = disk_mib,
                               .writes_much = pool->has_program};
    struct mayfly_vm *vm = vm_create(image, start, -1, error);
    image_drop(image);
    if (!vm)
        return NULL;
    vm->pool = pool;
    pthread_mutex_lock(&pool->lock);
    pool->stats.started++;
    pool->stats.busy++;
    pthread_mutex_unlock(&pool->lock);
    return vm;
}

/* Moves a busy VM to the idle stack if `keep` is set and there is room. Otherwise destroys it. */
static void put_back(struct mayfly_pool *pool, struct mayfly_vm *vm, bool keep)
{
    pthread_mutex_lock(&pool->lock);
    pool->stats.busy--;
    keep = keep && pool->stats.idle < pool->options.idle_max;
    if (keep) {
        vm->released_by = pthread_self();
        vm->next_idle = pool->idle;
        pool->idle = vm;
        pool->stats.idle++;
    } else {
        pool->stats.discarded++;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!keep)
        vm_destroy(vm);
}

bool mayfly_pool_warm(struct mayfly_pool *pool, unsigned count, struct mayfly_error *error)
{
    pthread_mutex_lock(&pool->lock);
    unsigned idle = pool->stats.idle;
    pthread_mutex_unlock(&pool->lock);
    for (; idle < count && idle < pool->options.idle_max; idle++) {
        struct mayfly_vm *vm = start_vm(pool, 0, error);
        if (!vm)
            return false;
        put_back(pool, vm, true);
    }
    return true;
}

unsigned mayfly_pool_trim(struct mayfly_pool *pool, unsigned count)
{
    pthread_mutex_lock(&pool->lock);
    unsigned kept = 0;
    struct mayfly_vm **place = &pool->idle;
    for (; *place && kept < count; kept++)
        place = &(*place)->next_idle;
    struct mayfly_vm *surplus = *place;
    *place = NULL;
    pool->stats.idle = kept;
    struct mayfly_pool *child = pool->children; /* more may be added, but only before this one */
    pthread_mutex_unlock(&pool->lock);
    destroy_all(surplus);
    for (; child; child = child->next_child)
        kept += mayfly_pool_trim(child, count - kept);
    return kept;
}

static bool has_stopped(struct mayfly_vm *vm)
{
    struct mayfly_event event;
    for (int events = 0; events < 16 && !vm->session.reported && mayfly_vm_next_event(vm, &event, 0);
         events++)
        continue;
    return vm->session.reported;
}

/* Takes the first VM that is ready, and discards on the way those that never will be. */
static struct mayfly_vm *take_first(struct mayfly_pool *pool, bool only_own)
{
    struct mayfly_vm *found = NULL, *unfit = NULL;
    pthread_mutex_lock(&pool->lock);
    for (struct mayfly_vm **place = &pool->idle; *place && !found;) {
        struct mayfly_vm *vm = *place;
        if ((only_own && !pthread_equal(vm->released_by, pthread_self())) || !has_stopped(vm)) {
            place = &vm->next_idle;
            continue;
        }
        *place = vm->next_idle;
        pool->stats.idle--;
        if (vm->session.reusable && !vm->session.spoiled && vm->image == pool->image && link_is_quiet(vm)) {
            found = vm;
            pool->stats.busy++;
            pool->stats.reused += vm->session_count > 0;
        } else {
            vm->next_idle = unfit;
            unfit = vm;
            pool->stats.discarded++;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    destroy_all(unfit);
    return found;
}

static struct mayfly_vm *take_idle(struct mayfly_pool *pool)
{
    return take_first(pool, true) ?: take_first(pool, false);
}

struct mayfly_vm *pool_acquire(struct mayfly_pool *pool, const struct mayfly_limits *limits,
                               enum mayfly_lifetime lifetime, struct mayfly_error *error)
{
    if (!vm_check_limits(limits, error))
        return NULL;
    struct mayfly_vm *vm = limits->disk_mib ? NULL : take_idle(pool);
    if (!vm)
        vm = start_vm(pool, limits->disk_mib, error);
    if (!vm || vm_begin(vm, limits, lifetime, buffer_bytes(&vm->image->state), error))
        return vm;
    put_back(pool, vm, false);
    return NULL;
}

struct mayfly_vm *mayfly_vm_acquire(struct mayfly_pool *pool, const struct mayfly_limits *limits,
                                    enum mayfly_lifetime lifetime, struct mayfly_error *error)
{
    struct mayfly_vm *vm = pool_acquire(pool, limits, lifetime, error);
    if (vm && lifetime == MAYFLY_UNTIL_RELEASE && working_set_is_a_cells(vm->image))
        working_set_offer(vm);
    if (!vm || lifetime == MAYFLY_UNTIL_RELEASE)
        return vm;
    if (mayfly_vm_check_runner(vm, error)) {
        working_set_offer(vm);
        return vm;
    }
    mayfly_vm_release(vm);
    return NULL;
}

void mayfly_vm_release(struct mayfly_vm *vm)
{
    if (!vm)
        return;
    if (!vm->pool) {
        vm_destroy(vm);
        return;
    }
    if (!vm->session.stopped && !vm->session.spoiled) {
        mayfly_vm_stop(vm);
        link_flush(vm);
    }
    bool keep = !vm->session.spoiled && (vm->session.stopped ? vm->session.reusable : !link_has_output(vm));
    vm_forget_session(vm);
    put_back(vm->pool, vm, keep && !vm->has_point);
}
