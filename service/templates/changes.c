/* Adds builds, and moves tags. Each change is on disk before it is acknowledged, or else is undone. */
#include "service/runtime/errors.h"
#include "service/templates/records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNFINISHED_MAX = 1024, /* builds of all templates */
    FAILED_KEPT = 100,     /* of each template */
    TAGS_MAX = 1024,
};

void build_end_early(struct build *build)
{
    build->state = BUILD_FAILED;
    build->finished_s = shared_clock_s(0);
    build->template->is_unwritten = true;
}

void builds_expire(void)
{
    struct template *template;
    struct build *build;
    double now_s = clock_epoch_s();
    TAILQ_FOREACH (template, &templates, link) {
        TAILQ_FOREACH (build, &template->builds, link) {
            if (build->state != BUILD_WAITING || !build_is_own(build) ||
                now_s < build->created_s + BUILD_WAIT_S)
                continue;
            build_fail(build, "its client did not start the build within %d s", BUILD_WAIT_S);
            build_end_early(build);
        }
    }
}

static bool check_room(const struct owner *owner, struct mayfly_error *error)
{
    unsigned count = 0, own_count = 0;
    const struct template *template;
    const struct build *build;
    TAILQ_FOREACH (template, &templates, link) {
        TAILQ_FOREACH (build, &template->builds, link) {
            bool is_unfinished = build->state == BUILD_WAITING || build->state == BUILD_BUILDING;
            count += is_unfinished;
            own_count += is_unfinished && template->owner == owner;
        }
    }
    /* Harbor waits and tries again if it reads "maximum number of concurrent". */
    return count < UNFINISHED_MAX || own_count < owner_part(UNFINISHED_MAX) ||
           mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                       "the server has the maximum number of concurrent template builds, which is %d",
                       UNFINISHED_MAX);
}

/*
 * Points the tags at a build, or removes them if that is NULL, and writes the record. A tag keeps its older
 * builds until a newer one is ready.
 */
static bool change_tags(struct template *template, const struct string_list *names, struct build *build,
                        struct mayfly_error *error)
{
    struct tag *old = template->tags,
               *new = allocated(calloc(template->tag_count + names->count, sizeof *new));
    size_t old_count = template->tag_count, count = 0;
    template->updated_s = shared_clock_s(template->updated_s);
    for (; build && count < names->count; count++) {
        new[count] = (struct tag){.build = build, .assigned_s = template->updated_s};
        snprintf(new[count].name, sizeof new[count].name, "%s", names->items[count]);
    }
    for (size_t i = 0; i < old_count; i++) {
        bool is_replaced = string_list_has(names, old[i].name) &&
                           (!build || old[i].build == build || old[i].build->state == BUILD_FAILED);
        for (size_t newer = 0; newer < count && !is_replaced; newer++)
            is_replaced = new[newer].build->state == BUILD_READY &&strcmp(new[newer].name, old[i].name) == 0;
        if (!is_replaced)
            new[count++] = old[i];
    }
    template->tags = new;
    template->tag_count = count;
    bool changed =
        (count <= TAGS_MAX || count <= old_count ||
         mayfly_fail(error, MAYFLY_ERROR_INVALID, "a template may have at most %d tags", TAGS_MAX)) &&
        records_write(template, error);
    if (!changed) {
        template->tags = old;
        template->tag_count = old_count;
    }
    free(changed ? old : new);
    return changed;
}

static bool forget_oldest_failure(struct template *template)
{
    struct build *build, *oldest = NULL;
    unsigned count = 0;
    TAILQ_FOREACH (build, &template->builds, link) {
        count += build->state == BUILD_FAILED;
        oldest = build->state == BUILD_FAILED ? build : oldest;
    }
    if (count <= FAILED_KEPT || !oldest)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < template->tag_count; i++)
        if (template->tags[i].build != oldest)
            template->tags[kept++] = template->tags[i];
    template->tag_count = kept;
    char path[PATH_MAX];
    records_path(path, template->id, oldest->id, ".log");
    TAILQ_REMOVE(&template->builds, oldest, link);
    build_free(oldest);
    records_remove_file(path);
    return true;
}

void template_forget_failures(struct template *template)
{
    while (forget_oldest_failure(template))
        continue;
}

struct build *build_register(const struct build_request *request, struct mayfly_error *error)
{
    builds_expire();
    uploads_sweep();
    FIBER_LOCKED(&templates_lock);
    if (!records_check_open(error) || !check_room(request->owner, error))
        return NULL;
    struct template *known = template_find(request->owner, request->name, error),
                    *template = known ?: template_new(request->owner);
    if (!known)
        memcpy(template->name, request->name, sizeof template->name);
    template_forget_failures(template);
    struct build *build = build_new(template);
    build->asked_cores = request->cores;
    build->memory_mib = request->memory_mib;
    build->disk_mib = request->disk_mib;
    TAILQ_INSERT_HEAD(&template->builds, build, link);
    template->build_count++;
    if (change_tags(template, &request->tags, build, error)) {
        if (!known)
            template_list(template);
        return build;
    }
    template->build_count--;
    TAILQ_REMOVE(&template->builds, build, link);
    build_free(build);
    if (!known)
        template_free(template);
    return NULL;
}

struct build *tags_assign(const struct owner *caller, const char *reference, const struct string_list *tags,
                          struct mayfly_error *error)
{
    FIBER_LOCKED(&templates_lock);
    struct build *build = build_resolve(caller, reference, error);
    return build && change_tags(build->template, tags, build, error) ? build : NULL;
}

bool tags_remove(const struct owner *caller, const char *name, const struct string_list *tags,
                 struct mayfly_error *error)
{
    if (string_list_has(tags, DEFAULT_TAG))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the tag '" DEFAULT_TAG "' cannot be removed");
    FIBER_LOCKED(&templates_lock);
    struct template *template = template_find(caller, name, error);
    for (size_t i = 0; template && i < template->tag_count; i++)
        if (string_list_has(tags, template->tags[i].name) &&
            !tombstone_add(template->id, template->tags[i].name, shared_clock_s(template->updated_s), error))
            return false;
    return template && change_tags(template, tags, NULL, error);
}
