/* Pools whose templates have done more than their image's usual one: imported a module, or started a program.
 */
#include "command.h"
#include "common/error.h"
#include "pool.h"
#include "vmm/library/list.h"

#include <stdio.h>
#include <string.h>

#define SUFFIX_SIZE_MAX 100 /* it is part of the name of the template's file */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"

static bool make_suffix(char suffix[SUFFIX_SIZE_MAX + 1], const char *start, const char *joint,
                        const char *name, const char *subject, struct mayfly_error *error)
{
    if (*name && !name[strspn(name, NAME_CHARACTERS)] &&
        snprintf(suffix, SUFFIX_SIZE_MAX + 1, "%s%s%s", start, joint, name) <= SUFFIX_SIZE_MAX)
        return true;
    return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "the name of %s is fewer than %d letters, digits, '.' and '_'", subject,
                       SUFFIX_SIZE_MAX);
}

struct mayfly_pool *mayfly_pool_preloading(struct mayfly_pool *pool, const char *module,
                                           struct mayfly_error *error)
{
    char suffix[SUFFIX_SIZE_MAX + 1];
    if (pool_has_program(pool)) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "a starting point has no runner to preload a module");
        return NULL;
    }
    if (!make_suffix(suffix, pool_suffix(pool), "+", module, "a module to preload", error))
        return NULL;
    return pool_child(pool, &(struct template_recipe){.suffix = suffix}, error);
}

static void add_list(struct buffer *key, const char *const *strings)
{
    size_t start = key->size;
    list_add_all(key, strings);
    buffer_append(key, &(size_t){key->size - start}, sizeof(size_t));
}

static bool hash_recipe(struct template_recipe *recipe, struct mayfly_error *error)
{
    const struct mayfly_job *start = recipe->start;
    struct buffer key = {0};
    list_add(&key, recipe->program->name ?: "");
    list_add(&key, recipe->program->directory ?: "");
    add_list(&key, start->arguments);
    add_list(&key, start->environment);
    buffer_append(&key, &start->limits.max_processes, sizeof start->limits.max_processes);
    buffer_append(&key, hash_bytes(start->input.data, start->input.size).bytes, sizeof(struct hash));
    for (const struct mayfly_file *file = start->files; file < start->files + start->file_count; file++) {
        list_add(&key, file->path);
        buffer_append(&key, &file->mode, sizeof file->mode);
        buffer_append(&key, hash_bytes(file->content.data, file->content.size).bytes, sizeof(struct hash));
    }
    recipe->hash = hash_bytes(buffer_data(&key), key.size);
    bool ok = !key.failed || error_out_of_memory(error);
    buffer_free(&key);
    return ok;
}

struct mayfly_pool *mayfly_pool_starting(struct mayfly_pool *pool, const char *name,
                                         const struct mayfly_program *program, const struct mayfly_job *start,
                                         struct mayfly_error *error)
{
    char suffix[SUFFIX_SIZE_MAX + 1];
    struct template_recipe recipe = {suffix, program, .start = start};
    if (program->user || program->terminal || program->changes_to_fd || start->input_as_file ||
        start->file_times_ns) {
        mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "a starting point can have no user, terminal, changes_to_fd, input_as_file or file_times_ns");
        return NULL;
    }
    if (!command_check_job(start, error) || !make_suffix(suffix, "", "+=", name, "a starting point", error) ||
        !hash_recipe(&recipe, error))
        return NULL;
    return pool_child(pool, &recipe, error);
}
