/* The entries are a ring, in which the newest replaces the oldest. */
#include "grader/judges/plan_cache.h"

#include "grader/formats/repository.h"
#include "grader/judges/compare.h"

#include <sodium/crypto_generichash.h>
#include <string.h>

#define ENTRY_COUNT 256
#define BYTES_MAX (32 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the four below */
static struct plan_key keys[ENTRY_COUNT];
static struct buffer entries[ENTRY_COUNT];
static size_t newest, bytes_kept;

#define ADD_VALUE(state, value) crypto_generichash_update(state, (const void *)&(value), sizeof(value))

static void add_bytes(crypto_generichash_state *state, struct mayfly_bytes bytes)
{
    ADD_VALUE(state, bytes.size);
    crypto_generichash_update(state, bytes.data, bytes.size);
}

static void add_repository(crypto_generichash_state *state, const struct grading *grading)
{
    const struct repository *repository = grading->problem->repository;
    const char *texts[] = {repository->command, repository->directory, repository->user ?: "",
                           repository->junit};
    ADD_VALUE(state, grading->limits.max_output_bytes);
    ADD_VALUE(state, grading->budget_s);
    add_bytes(state, repository->test_patch);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        add_bytes(state, bytes_of_string(texts[i]));
    size_t index, count;
    yyjson_val *name;
    yyjson_arr_foreach (repository->must_pass, index, count, name)
        add_bytes(state, (struct mayfly_bytes){yyjson_get_str(name), yyjson_get_len(name)});
}

struct plan_key plan_cache_key(const struct grading *grading)
{
    const struct problem *problem = grading->problem;
    const struct mayfly_limits *limits = &grading->limits;
    size_t case_count = problem->shape == TEST_SCRIPT_PER_CASE ? problem->test_count : 0;
    struct comparison how = compare_rule(problem, grading->options);
    const uint64_t integers[] = {(uintptr_t)grading->pool, problem->shape,   problem->file_count,  case_count,
                                 limits->memory_mib,       limits->disk_mib, limits->max_processes};
    const bool flags[] = {how.absolute, how.any_case, how.any_lines, how.trim_start, how.loose};
    const double reals[] = {limits->timeout_s, limits->wall_timeout_s, how.tolerance};

    struct plan_key key;
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof key.bytes);
    ADD_VALUE(&state, integers);
    ADD_VALUE(&state, flags);
    ADD_VALUE(&state, reals);
    add_bytes(&state, problem->test);
    add_bytes(&state, problem->helpers);
    add_bytes(&state, problem->entry_point);
    for (size_t i = 0; i < problem->file_count; i++) {
        add_bytes(&state, bytes_of_string(problem->files[i].path));
        add_bytes(&state, problem->files[i].content);
    }
    for (size_t i = 0; i < case_count; i++) {
        const struct problem_test *test = &problem->tests[i];
        add_bytes(&state, test->script);
        add_bytes(&state, test->input);
        add_bytes(&state, test->output);
        ADD_VALUE(&state, test->ignores_output);
    }
    if (problem->repository)
        add_repository(&state, grading);
    crypto_generichash_final(&state, key.bytes, sizeof key.bytes);
    return key;
}

bool plan_cache_get(const struct plan_key *key, struct buffer *plans)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t age = 0; age < ENTRY_COUNT && !found; age++) {
        size_t at = (newest + ENTRY_COUNT - age) % ENTRY_COUNT;
        found = entries[at].size && memcmp(&keys[at], key, sizeof *key) == 0;
        if (found)
            buffer_append(plans, entries[at].data, entries[at].size);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void plan_cache_clear(void)
{
    pthread_mutex_lock(&lock);
    for (size_t at = 0; at < ENTRY_COUNT; at++)
        buffer_free(&entries[at]);
    bytes_kept = 0;
    pthread_mutex_unlock(&lock);
}

void plan_cache_put(const struct plan_key *key, struct mayfly_bytes plans)
{
    if (plans.size > BYTES_MAX)
        return;
    pthread_mutex_lock(&lock);
    newest = (newest + 1) % ENTRY_COUNT;
    size_t at = newest;
    do {
        bytes_kept -= entries[at].size;
        buffer_free(&entries[at]);
        at = (at + 1) % ENTRY_COUNT;
    } while (bytes_kept + plans.size > BYTES_MAX);
    keys[newest] = *key;
    buffer_append(&entries[newest], plans.data, plans.size);
    bytes_kept += entries[newest].size;
    pthread_mutex_unlock(&lock);
}
